"""A check's step: runs head's test programs on both sides."""

import contextlib
import time
from collections.abc import Sequence

from testwright.environments.guest import BootFailure
from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change
from testwright.kernel.execute.coverage import Counts
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Machine, Userland
from testwright.kernel.execute.meter import Lines, Meter, beyond
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stage import Stage, staged
from testwright.kernel.selftests.comparing import Comparison, compare, confirmed
from testwright.kernel.selftests.gathering import gather
from testwright.kernel.selftests.idle import idle_program
from testwright.kernel.selftests.outcome import Selftests
from testwright.kernel.selftests.program import GuestProgram, ProgramRun, UserTest
from testwright.kernel.selftests.replays import replays_of
from testwright.kernel.selftests.running import run_test, with_tests
from testwright.kernel.sides import Side, on_each
from testwright.kernel.survey.survey import Survey
from testwright.records.check import Reason

# On a slow or busy machine, a test gets this many times as long as doing nothing takes.
_GUESS_SECONDS, _GUESS_IN_IDLE_RUNS = 8, 16
# A test is slow, and not hung, unless it takes this much longer than on the other side.
_PATIENCE, _LEAST_HANG_SECONDS = 5, 15


def run_selftests(
    builder: Builder,
    change: Change,
    survey: Survey,
    built: Instrumented,
    userland: Userland,
    scenes: Sequence[Scene],
    user_tests: Sequence[UserTest],
    seconds: float,
) -> Selftests:
    """`seconds` bounds the running of the kselftests that are only guessed to cover the change."""
    if not built.setups.sides:
        why = "head does not build" if change.edits else "no code of the kernel changed"
        return Selftests(notes=[f"Your tests did not run: {why}."] * bool(user_tests))
    code = {
        (edit.file, edit.name)
        for edit, effect in zip(change.edits, survey.effects, strict=True)
        if not effect.identical
    } | {(user.file, user.name) for effect in survey.effects for user in effect.affected}
    files = sorted({file for file, _ in code} | {f for f in change.files if f.startswith("tools/")})
    functions = sorted({name for _, name in code if name})
    gathered = gather(builder, change.revision.head, files, functions, user_tests)
    result = Selftests(notes=gathered.notes)
    if not gathered.tests:
        return result
    with contextlib.ExitStack() as stack:
        bench = _Bench(builder, change, survey, userland, result)
        try:
            bench.boot(built, scenes, gathered.tests, stack)
        except BootFailure as failure:
            why = f"no test program ran, since {failure.cause}"
            if user_tests:
                result.reasons.append(Reason(code="unmeasurable", detail=why))
            else:
                result.notes.append(f"No selftest ran, since {failure.cause}.")
        else:
            bench.run_all(gathered.tests, seconds)
    return result


class _Bench:
    def __init__(
        self,
        builder: Builder,
        change: Change,
        survey: Survey,
        userland: Userland,
        result: Selftests,
    ) -> None:
        self._builder, self._context, self._change = builder, builder.context, change
        self._userland, self._result = userland, result
        self._files = survey.files(change)
        self._meters = {
            side: Meter(builder, survey.objects(side), self._files) for side in survey.measured
        }

    def boot(
        self,
        built: Instrumented,
        scenes: Sequence[Scene],
        tests: Sequence[GuestProgram],
        stack: contextlib.ExitStack,
    ) -> None:
        idle = idle_program(self._context)
        userland = stack.enter_context(with_tests(self._context, self._userland, [idle, *tests]))
        self._context.progress("Booting for the test programs")

        def start(side: Side) -> Stage:
            kernel = self._builder.kernel(built.recipes[side], side)
            return stack.enter_context(staged(self._context, kernel, userland, scenes))

        stages = on_each(start, built.setups.sides)
        self._scenes = stages["head"].scenes
        self._machines = {side: stage.machine for side, stage in stages.items()}
        longest = self._context.settings.test_timeout
        runs, self._background = self._measured(idle, longest)
        idle_seconds = max(run.seconds for run in runs.values())
        self._guess_timeout = min(longest, max(_GUESS_SECONDS, _GUESS_IN_IDLE_RUNS * idle_seconds))

    def run_all(self, tests: Sequence[GuestProgram], seconds: float) -> None:
        left_out = []
        for test in tests:
            if test.origin != "tree":
                self._run(test, self._context.settings.test_timeout)
            elif seconds > 0:
                started = time.monotonic()
                self._run(test, self._guess_timeout)
                seconds -= time.monotonic() - started
            else:
                left_out.append(test.name)
        if left_out:
            self._result.notes.append(f"No time was left for the selftests {', '.join(left_out)}.")

    def _run(self, test: GuestProgram, timeout: float) -> None:
        self._context.progress(f"Running {test.name}")
        runs, counts = self._measured(test, timeout)
        finished = [run.seconds for run in runs.values() if not run.timed_out]
        patience = max(timeout, _LEAST_HANG_SECONDS, _PATIENCE * max(finished, default=0))
        if finished and len(finished) < len(runs) and patience > timeout:
            runs, counts = self._measured(test, patience)
        ran: Lines = {side: beyond(counts[side], self._background[side]) for side in runs}
        reached = [file for lines in ran.values() for file in lines if lines[file]]
        comparison = compare(test, runs)
        # A change to a table or a constant runs no line, but can still break a test.
        comparison = confirmed(self._machines, comparison, patience)
        if test.origin == "tree" and not reached and not _matters(comparison):
            return
        if comparison.differs:
            comparison.replays = replays_of(self._context, self._userland, self._scenes, comparison)
            source = self._context.artifacts.get(test.source) if test.source else b""
            comparison.source = source.decode(errors="replace")
        subsystems = self._change.subsystems
        file = next((f for f in reached if f in subsystems), self._change.edits[0].file)
        self._result.add(comparison, ran, subsystems[file])

    def _measured(
        self, test: GuestProgram, timeout: float
    ) -> tuple[dict[Side, ProgramRun], dict[Side, Counts]]:
        runs: dict[Side, ProgramRun] = {}

        def measure(side: Side) -> Counts:
            def work(machine: Machine) -> None:
                runs[side] = run_test(machine, test, timeout)

            return self._meters[side].measure(self._machines[side], work)

        counts = on_each(measure, list(self._machines))
        return {side: runs[side] for side in self._machines}, counts


def _matters(comparison: Comparison) -> bool:
    """Though it is not known to have run a changed file. A lost guest takes its counters along."""
    return comparison.differs or any(run.fault for run in comparison.runs.values())
