"""Boots both sides, and runs the tree's suites and the generated cases on them."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence

from testwright.environments.guest import BootFailure
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.change.analysis import Change
from testwright.kernel.crashes import Crash, find_crashes
from testwright.kernel.execute import own_suites
from testwright.kernel.execute.confirm import Confirmation
from testwright.kernel.execute.coverage import Counts
from testwright.kernel.execute.explore import CALL_TIMEOUT, Exploration, Explorer, reset_all
from testwright.kernel.execute.in_turns import explorer_for
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import CallRefused, Machine, SuiteRun, Userland, booted
from testwright.kernel.execute.meter import Lines, Meter, beyond
from testwright.kernel.execute.record import Called, Execution
from testwright.kernel.execute.witness import witnesses
from testwright.kernel.generate.slots import Case
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import Fault, Trial
from testwright.kernel.judge.facts import Facts
from testwright.kernel.proposals import inputs
from testwright.kernel.proposals.asking import Proposer
from testwright.kernel.proposals.gaps import gaps_in
from testwright.kernel.setups import Failure
from testwright.kernel.sides import SIDES, Side, on_each
from testwright.kernel.survey.survey import Survey
from testwright.tool import Model


def execute(
    builder: Builder, change: Change, survey: Survey, built: Instrumented, userland: Userland
) -> Execution:
    result = Execution(setups=built.setups.model_copy(deep=True))
    if not result.setups.sides:
        return result
    with contextlib.ExitStack() as stack:
        session = _Session(builder, change, survey, result, userland, stack)
        session.boot(built)
        if not result.setups.sides:
            return result
        for file in survey.test_files:
            session.run_suites_of(file)
        if not built.callable:
            result.obstacle = "the kernel does not link with direct calls to the changed code"
        for target in survey.targets if not result.obstacle else []:
            session.call(target)
        if model := builder.context.model:
            session.call_as_proposed(model)
    return result


class _Session:
    def __init__(
        self,
        builder: Builder,
        change: Change,
        survey: Survey,
        result: Execution,
        userland: Userland,
        stack: contextlib.ExitStack,
    ) -> None:
        self._builder, self._change, self._survey, self._result = builder, change, survey, result
        self._userland, self._stack = userland, stack
        self._progress = builder.context.progress
        self._machines: dict[Side, Machine] = {}
        self._background: dict[Side, Counts] = {}
        self._covering: dict[str, list[Trial]] = {}
        """By target, if some call of it worked and its arguments can vary."""
        self._meters = {
            side: Meter(builder, survey.objects(side), survey.files(change))
            for side in result.setups.sides
        }

    def boot(self, built: Instrumented) -> None:
        setups = self._result.setups
        self._progress(f"Booting {' and '.join(setups.sides)}")

        def start(side: Side) -> None:
            try:
                self._machines[side] = self._start(built.recipes[side], side)
            except BootFailure:
                # Only a kernel with nothing added, on a second try, can put a side at fault.
                try:
                    self._machines[side] = self._start(setups.recipes[side], side)
                    self._result.obstacle = "the kernel does not boot with coverage on this code"
                except BootFailure as failure:
                    output = f"{failure}\n{failure.console}"
                    setups.failures[side] = Failure(
                        stage="boot", output=output, state=failure.state
                    )
                    return
            self._background[side] = self._measure(side, lambda machine: machine.idle(1))

        if self._userland.platform.board:  # the base last, since it is the first to be explored
            for side in reversed(setups.sides):
                start(side)
        else:
            on_each(start, setups.sides)
        if len(self._machines) == 2 and _lone_reports(self._machines):
            plain = on_each(lambda side: self._start(setups.recipes[side], side))
            for side, crash in _lone_reports(plain).items():
                console, state = plain[side].guest.boot_console, plain[side].state()
                self._result.boot_faults[side] = Fault(
                    crash=crash, title=crash.title, console=console, state=state
                )
        self._result.executable = {
            side: {file: set(lines) for file, lines in self._background[side].items()}
            for side in setups.sides
        }

    def run_suites_of(self, file: str) -> None:
        text = self._builder.source(self._change.revision.head).text(file)

        def suites(side: Side) -> list[str]:
            self._machines[side].recover()
            return self._machines[side].suites()

        listed = on_each(suites, list(self._machines))
        # A macro may have made the names; there are then few suites but this file's.
        names = [name for name in listed["head"] if f'"{name}"' in text] or listed["head"]
        for name in [
            name for name in dict.fromkeys(names) if name not in self._result.ran_in_suites
        ]:
            self._progress(f"Running the KUnit suite {name}")
            runs: dict[Side, SuiteRun] = {}

            def run(side: Side, name: str = name, runs: dict[Side, SuiteRun] = runs) -> Counts:
                return self._measure(side, lambda m: runs.update({side: m.run_suite(name)}))

            counts = on_each(run, [side for side in sorted(listed) if name in listed[side]])
            first = own_suites.compare(name, file, dict(sorted(runs.items())))
            self._result.suites.append(own_suites.confirmed(self._machines, first))
            self._result.ran_in_suites[name] = {
                side: beyond(counts[side], self._background[side]) for side in counts
            }

    def call(self, target: Target) -> None:
        self._progress(f"Calling {target.name}()")
        machines = self._machines_for(target)
        explorer = explorer_for(machines, target)
        try:
            called = Called(exploration=explorer.explore())
        except CallRefused as refusal:
            self._result.called[target.key] = Called(
                exploration=Exploration(inputs=0, kept=[], note=refusal.cause)
            )
            return
        called.witnesses, called.unsettled = witnesses(machines, target, explorer)
        trials = [
            *explorer.covering,
            *called.exploration.kept,
            *(w.trial for w in called.witnesses),
        ]
        called.ran = self._lines_run(target, trials)
        self._result.called[target.key] = called
        if explorer.slots and (clean := [t for t in explorer.covering if t.clean]):
            self._covering[target.key] = clean

    def call_as_proposed(self, model: Model) -> None:
        result, change = self._result, self._change
        if not self._covering:
            return
        proposer = Proposer(model, self._progress, result.proposals, result.notes)
        facts = Facts(
            change=change, survey=self._survey, execution=result, confirmation=Confirmation()
        )
        sources = {side: self._builder.source(change.snapshot(side)) for side in SIDES}
        usable = [t for t in self._survey.targets if t.key in self._covering and not t.macro_type]
        for gap in gaps_in(lambda: facts, sources):
            if not proposer.may_ask:
                return
            targets = [t for t in usable if gap.edit in t.for_edits and gap.side in t.interfaces]
            targets.sort(key=lambda target: target.name != gap.function)
            if not (targets := targets[: inputs.MOST_TARGETS]):
                continue
            reset_all(self._machines)  # which also stops them while the model thinks
            calls = proposer.ask(
                f"calls that reach {gap.function}()",
                inputs.question(gap, targets),
                functools.partial(inputs.compile_call, targets),
            )
            for target in targets:
                if proposed := [case for key, case in calls if key == target.key]:
                    self._follow(target, proposed)

    def _follow(self, target: Target, proposed: list[Case]) -> None:
        self._progress(f"Calling {target.name}() as the model proposed")
        result, machines = self._result, self._machines_for(target)
        explorer, known = Explorer(machines, target), self._covering[target.key]
        further = Called(exploration=explorer.follow([each.case for each in known], proposed))
        further.witnesses, further.unsettled = witnesses(machines, target, explorer)
        shown = [each.difference for each in further.witnesses]
        kept = sum(t in explorer.covering or t.difference in shown for t in explorer.proposed)
        if kept:
            # A line without a counter shows only by all its test's branches in one measurement.
            trials = [*known, *explorer.covering, *(each.trial for each in further.witnesses)]
            further.ran = self._lines_run(target, trials)
            known += [each for each in explorer.covering if each.clean]
            result.called[target.key].add(further)
            result.helped.update(target.for_edits)
            result.proposals.kept += kept

    def _machines_for(self, target: Target) -> dict[Side, Machine]:
        return {side: self._machines[side] for side in target.interfaces if side in self._machines}

    def _lines_run(self, target: Target, trials: Sequence[Trial]) -> Lines:
        def lines_run(side: Side) -> dict[str, set[int]]:
            batch = [trial.case for trial in trials if not trial.outcomes[side].fault]
            if not batch:
                return {}
            counts = self._measure(side, lambda m: m.call(target, side, batch, 5 * CALL_TIMEOUT))
            background = self._background[side]
            if not any(any(lines.values()) for lines in background.values()):
                return beyond(counts, background)
            # The driver and the agent use this code too, so count only what they do not explain.
            background = self._measure(side, lambda machine: machine.idle(len(batch)))
            return beyond(counts, background, direct=(target.file, self._span(side, target)))

        return on_each(lines_run, list(self._machines_for(target)))

    def _span(self, side: Side, target: Target) -> range:
        """The target's own lines, if it is one of the edits."""
        spans = [
            e.on(side).span
            for e in self._change.edits
            if (e.file, e.name) == (target.file, target.name)
        ]
        return next((range(span[0], span[1] + 1) for span in spans if span), range(0))

    def _start(self, recipe: Recipe, side: Side) -> Machine:
        kernel = self._builder.kernel(recipe, side)
        return self._stack.enter_context(booted(self._builder.context, kernel, self._userland))

    def _measure(self, side: Side, work: Callable[[Machine], object]) -> Counts:
        self._machines[side].recover()
        return self._meters[side].measure(self._machines[side], work, pristine=False)


def _lone_reports(machines: Mapping[Side, Machine]) -> dict[Side, Crash]:
    """For each side, its first report during the boot that the other side did not make."""
    reports = {side: find_crashes(machine.guest.boot_console) for side, machine in machines.items()}
    shared = set.intersection(
        *({crash.coarse_signature for crash in each} for each in reports.values())
    )
    return {
        side: lone[0]
        for side, each in reports.items()
        if (lone := [crash for crash in each if crash.coarse_signature not in shared])
    }
