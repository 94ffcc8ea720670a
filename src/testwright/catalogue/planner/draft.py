"""A plan in the making, and what words such as "it" and "the result" stand for so far."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from testwright.errors import UsageError
from testwright.records.plan import Step, output_of, with_outputs
from testwright.records.run import Run
from testwright.records.session import SessionMessage

CHANGE_FIELDS = ("patches", "base", "head", "targets")
_VERDICT_TOOLS = ("kernel_check", "kernel_stress", "kernel_fuzz", "validator")
Topic = Literal["number", "todo", "file"]


@dataclass
class Draft:
    steps: list[Step] = field(default_factory=list)
    topic: Topic | None = None
    """What "it" is."""
    number: Any = None
    result: Any = None
    """The last one that fits in a text: a number or a verdict."""
    todo: Any = None
    file: str | None = None
    tree: str | None = None
    change: dict[str, Any] | None = None
    """The last one's fields. Uncommitted work has none."""
    suite: dict[str, Any] | None = None
    """What `python_generate` was given, until another subject comes up."""

    @classmethod
    def after(cls, history: Sequence[SessionMessage]) -> "Draft":
        draft = cls()
        for message in history:
            if message.role == "assistant":
                draft.topic = None  # or after a refusal, "delete it" would take an older todo
            if message.run:
                draft._recall(message.run)
        return draft

    def add(self, tool: str, arguments: dict[str, Any], reasoning: str, **more: Any) -> None:
        number = len(self.steps) + 1
        step = Step(step_number=number, tool=tool, input=arguments, reasoning=reasoning, **more)
        self.steps.append(step)
        self._note(step)

    def _note(self, step: Step) -> None:
        given, number = step.input, step.step_number
        if step.tool == "calculator":
            self.topic, self.number = "number", output_of(number)
            self.result = self.number
        elif step.tool == "todo_store":
            if given.get("action") == "delete":
                self.topic = self.todo = None
            elif given.get("action") != "list":
                self.topic, self.todo = "todo", output_of(number, "todo.id")
        else:
            self.topic = self.number = None
            self.result = output_of(number, "verdict") if step.tool in _VERDICT_TOOLS else None
            if step.tool == "python_generate":
                self.suite = given
            elif step.tool == "filesystem" and given.get("action") != "list":
                self.topic, self.file = "file", given.get("path")
            elif isinstance(given.get("tree"), str):
                self.tree, self.suite = given["tree"], None
                change = {key: given[key] for key in CHANGE_FIELDS if given.get(key)}
                tests_no_change = step.tool == "kernel_run" or given.get("paths")
                self.change = None if tests_no_change and not change else change

    def _recall(self, run: Run) -> None:
        outputs = run.outputs
        for step in run.plan.parts_of(None):
            self._note(step.model_copy(update={"input": _anchored(step.input, run)}))
            if step.step_number not in outputs:
                self.number = self.result = self.todo = None
            try:
                known = with_outputs([self.number, self.result, self.todo], outputs)
            except UsageError:  # a model's step whose action came from another step
                known = [None, None, None]
            self.number, self.result, self.todo = known
        self.file = None  # it was in that run's workspace


def _anchored(given: dict[str, Any], run: Run) -> dict[str, Any]:
    """The session may go on in another folder."""

    def absolute(path: Any) -> Any:
        if isinstance(path, list):
            return list(map(absolute, path))
        return str(run.reach.locate(path)) if isinstance(path, str) else path

    names_a_file = re.search(r"/|\.py$", str(given.get("target", "")))
    keys = ["tree", "patches", "out", *["target"] * bool(names_a_file)]
    return given | {key: absolute(given[key]) for key in keys if key in given}
