"""A check's step: runs head's test programs on both sides."""

import contextlib
from collections.abc import Sequence

from testwright.environments import clock
from testwright.environments.guest import BootFailure
from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.execute.meter import Lines, Meter, beyond
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stage import Stage, staged
from testwright.kernel.selftests.comparing import Comparison, compare, confirmed
from testwright.kernel.selftests.gathering import gather
from testwright.kernel.selftests.idle import idle_program
from testwright.kernel.selftests.measuring import measure
from testwright.kernel.selftests.outcome import Selftests
from testwright.kernel.selftests.program import GuestProgram, UserTest
from testwright.kernel.selftests.replays import replays_of
from testwright.kernel.selftests.running import with_tests
from testwright.kernel.sides import SIDES, Side, on_each
from testwright.kernel.survey.survey import Survey
from testwright.records.check import Reason

# On a slow or busy machine, a test gets this many times as long as doing nothing takes.
_GUESS_SECONDS, _GUESS_IN_IDLE_RUNS = 8, 16
_LEAST_HANG_SECONDS = 15
_PATCH_TEST_IN_GUESSES = 4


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
        if not effect.identical and (effect.units or not edit.is_c)
    } | {(user.file, user.name) for effect in survey.effects for user in effect.affected}
    notes = []
    if code and not seconds:
        code, notes = set(), ["The budget allows no search for selftests."]
    files = sorted({file for file, _ in code} | {f for f in change.files if f.startswith("tools/")})
    functions = sorted({name for _, name in code if name})
    gathered = gather(builder, change.revision.head, files, functions, user_tests)
    result = Selftests(notes=notes + gathered.notes)
    if not gathered.tests:
        return result
    with contextlib.ExitStack() as stack:
        bench = _Bench(builder, change, survey, userland, result)
        try:
            obstacle = bench.boot(built, scenes, gathered.tests, stack)
        except BootFailure as failure:
            obstacle = failure.cause
        if not obstacle:
            bench.run_all(gathered.tests, seconds)
        elif user_tests:
            why = f"no test program ran, since {obstacle}"
            result.reasons.append(Reason(code="unmeasurable", detail=why))
        else:
            result.notes.append(f"No selftest ran, since {obstacle}.")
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
    ) -> str:
        """Returns why the sides cannot be compared, if so. Raises `BootFailure`."""
        toolchain = self._builder.options.toolchain
        idle = idle_program(self._context, toolchain)
        userland = stack.enter_context(
            with_tests(self._context, self._userland, [idle, *tests], toolchain)
        )
        self._context.progress("Booting for the test programs")

        def start(side: Side) -> Stage:
            kernel = self._builder.kernel(built.recipes[side], side)
            return stack.enter_context(staged(self._context, kernel, userland, scenes))

        stages = on_each(start, built.setups.sides)
        for side, stage in stages.items():
            for name, why in stage.failed.items():
                if not all(name in each.failed for each in stages.values()):
                    return f"the scene {name} was not set on {side} alone: {why}"
        if (unset := stages["head"].failed) and any(test.origin == "user" for test in tests):
            self._result.notes += [
                f"Your tests ran without the scene {name}: {why}." for name, why in unset.items()
            ]
        self._scenes = stages["head"].scenes
        self._machines = {side: stage.machine for side, stage in stages.items()}
        longest = self._context.settings.test_timeout
        idling = measure(self._machines, self._meters, idle, longest, longest)
        self._background = idling.counts
        idle_seconds = max(run.seconds for run in idling.runs.values())
        self._guess_timeout = min(longest, max(_GUESS_SECONDS, _GUESS_IN_IDLE_RUNS * idle_seconds))
        return ""

    def run_all(self, tests: Sequence[GuestProgram], seconds: float) -> None:
        longest, left_out = self._context.settings.test_timeout, []
        for_patch = min(longest, max(seconds, _PATCH_TEST_IN_GUESSES * self._guess_timeout))
        for test in tests:
            if test.origin != "tree":
                self._run(test, longest if test.origin == "user" else for_patch)
            elif any(each.broken or each.new_fault for each in self._result.comparisons):
                break  # no guess can change the verdict any more
            elif seconds > 0:
                started = clock.now()
                self._run(test, self._guess_timeout)
                seconds -= clock.now() - started
            else:
                left_out.append(test.name)
        if left_out:
            self._result.notes.append(f"No time was left for the selftests {', '.join(left_out)}.")

    def _run(self, test: GuestProgram, timeout: float) -> None:
        self._context.progress(f"Running {test.name}")
        least_patience = max(_LEAST_HANG_SECONDS, self._guess_timeout)
        first = measure(self._machines, self._meters, test, timeout, least_patience)
        ran: Lines = {s: beyond(counts, self._background[s]) for s, counts in first.counts.items()}
        reached = [file for lines in ran.values() for file in lines if lines[file]]
        # A change to a table or a constant runs no line, but can still break a test.
        comparison = confirmed(self._machines, compare(test, first.runs), first.patience)
        if test.origin == "tree" and not reached and not _matters(comparison):
            return
        if comparison.differs:
            comparison.replays = replays_of(self._builder, self._userland, self._scenes, comparison)
            source = self._context.artifacts.get(test.source) if test.source else b""
            comparison.source = source.decode(errors="replace")
        elif reached and test.origin == "patch" and self._is_rewritten(test.source_file):
            ran = {}
            self._result.notes.append(
                f"The patch rewrites the selftest {test.name}, so it counts for no changed line."
            )
        subsystems = self._change.subsystems
        edited = (self._change.edits or self._change.foreign_edits)[0].file
        file = next((f for f in reached if f in subsystems), edited)
        self._result.add(comparison, ran, subsystems[file])

    def _is_rewritten(self, file: str) -> bool:
        base, head = (self._builder.source(self._change.snapshot(side)) for side in SIDES)
        old = self._change.path_on("base", file)
        return old in base and drops_lines(base.text(old), head.text(file))


def drops_lines(old: str, new: str) -> bool:
    """A test that does may have lost the very check that the change would fail."""
    remaining = iter(new.splitlines())
    return not all(line in remaining for line in old.splitlines() if line.strip())


def _matters(comparison: Comparison) -> bool:
    """Though it is not known to have run a changed file. A lost guest takes its counters along."""
    return comparison.differs or any(run.fault for run in comparison.runs.values())
