"""Starts and resumes runs, and keeps their record."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import structlog
from pydantic import ValidationError

from testwright import logs, process
from testwright.config import Settings
from testwright.errors import UsageError
from testwright.records.plan import Plan, Step
from testwright.records.run import Failure, Run
from testwright.runtime import durable
from testwright.store import ownership
from testwright.store.runs import RunStore
from testwright.tool import Context, Registry

log = structlog.get_logger()

# How long an interrupted tool gets to tidy up. The next prune sweeps what it leaves.
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Runner:
    """Both methods return the completed run, or raise its failure in that failure's family."""

    store: RunStore
    registry: Registry
    settings: Settings
    progress: Callable[[str], None]

    def start(self, run_id: str, plan: Plan, prompt: str, delivery: dict[str, Any]) -> Run:
        for step in plan.steps:
            self.registry[step.tool]  # refuses an unknown tool before any work
        with ownership.own(self.store.home.run_folder(run_id)):
            self.store.create(run_id, plan, prompt, self.settings, delivery)
            return self._execute(self.store.get(run_id), self.settings)

    def resume(self, run_id: str) -> Run:
        with ownership.own(self.store.home.run_folder(run_id)):
            run = self.store.get(run_id)
            if run.status == "completed":
                return run
            if run.failure and run.failure.family != "infrastructure":
                raise run.failure.as_error()  # the same input would fail in the same way
            # What is set today may cure a fault, but never changes how the subject is confined.
            today = self.settings.model_dump(exclude_unset=True, exclude={"home", "sandbox"})
            settings = Settings(home=self.settings.home, **run.settings | today)
            self.store.reopen(run_id)
            return self._execute(run, settings)

    def _execute(self, run: Run, settings: Settings) -> Run:
        home = self.store.home
        context = Context(run.run_id, settings, home.artifacts, home.cache, self.progress)
        steps = _Steps(self.store, self.registry, context)
        with logs.to_file(home.run_log(run.run_id)):
            log.info("run started", run_id=run.run_id, prompt=run.prompt, sandbox=settings.sandbox)
            try:
                result = durable.run_steps(self.store.engine, run.run_id, run.plan, steps.perform)
                self.store.complete(run.run_id, result)
            except process.Interrupted:
                log.info("run interrupted")
                steps.idle.wait(_GRACE_SECONDS)
                raise
            except Exception as error:
                # On a resumed run, DBOS hands back only a likeness of what the step raised.
                failure = steps.failure or logs.log_failure(error)
                self.store.fail(run.run_id, failure)
                raise failure.as_error() from None
            log.info("run completed")
        return self.store.get(run.run_id)


class _Steps:
    """Performs the steps of one run, on a thread of DBOS's."""

    def __init__(self, store: RunStore, registry: Registry, context: Context) -> None:
        self._store = store
        self._registry = registry
        self._context = context
        self.failure: Failure | None = None
        self.idle = threading.Event()
        self.idle.set()

    def perform(self, step: Step, arguments: dict[str, Any]) -> Any:
        key = self._context.run_id, step.step_number
        log.info("step started", step=step.step_number, tool=step.tool)
        self._store.record_step(*key, "running")
        began = time.monotonic()
        try:
            output = self._call(step, arguments)
        except Exception as error:
            self.failure = logs.log_failure(error)
            message = str(self.failure.as_error())
            self._store.record_step(*key, "failed", error=message, seconds=time.monotonic() - began)
            raise
        seconds = time.monotonic() - began
        self._store.record_step(*key, "completed", output=output, seconds=seconds)
        log.info("step completed", step=step.step_number, tool=step.tool, seconds=round(seconds, 3))
        return output

    def _call(self, step: Step, arguments: dict[str, Any]) -> Any:
        tool = self._registry[step.tool]
        try:
            parsed = tool.input_type.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(
                f"step {step.step_number} gives {tool.name} a bad "
                f"{'.'.join(map(str, first['loc'])) or 'input'}",
                first["msg"],
            ) from error
        self.idle.clear()
        try:
            return tool.function(parsed, self._context).model_dump(mode="json")
        finally:
            self.idle.set()
            # A tool whose children were killed may return or raise anything. Neither is its result.
            process.raise_if_interrupted()
