"""Loads and unloads the modules of both sides, and compares what happens."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from testwright.environments.guest import BootFailure, GuestLost
from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.change.analysis import Change
from testwright.kernel.execute.machine import Machine, Userland
from testwright.kernel.execute.meter import Meter, beyond
from testwright.kernel.modules.building import Modular
from testwright.kernel.modules.order import load_order
from testwright.kernel.modules.outcome import Leaked, Modules
from testwright.kernel.modules.scripts import CYCLE, FOLDER, LEAKS, script
from testwright.kernel.replay import GuestTest
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stage import staged
from testwright.kernel.selftests import GuestProgram, run_test, with_tests
from testwright.kernel.selftests.comparing import Comparison, compare, confirmed
from testwright.kernel.selftests.measuring import measure
from testwright.kernel.selftests.outcome import results_of
from testwright.kernel.selftests.replays import replays_of
from testwright.kernel.setups import Failure
from testwright.kernel.sides import Side, on_each
from testwright.kernel.stress import kmemleak
from testwright.kernel.stress.kmemleak import Leak
from testwright.kernel.survey.survey import Survey
from testwright.records.check import Reason, ReasonCode

_HANG_SECONDS = 20
# For a cycle that ended on neither side, as on a busy machine.
_SLOW_SECONDS = 60
# Each of the three rounds leaks, but a stale pointer can hide the last round's.
_LEAST_LEAKS = 2


class _Unloaded(Kernel):
    """A kernel whose machine leaves the loading of modules to the test."""

    @property
    def modules(self) -> list[Path]:
        return []


class Loading:
    def __init__(
        self,
        builder: Builder,
        change: Change,
        survey: Survey,
        userland: Userland,
        scenes: Sequence[Scene],
        result: Modules,
    ) -> None:
        self._builder, self._context = builder, builder.context
        self._userland, self._result = userland, result
        self._files = survey.files(change)
        self._subsystem = change.subsystems.get(
            result.files[0], change.subsystems[change.edits[0].file]
        )
        # A device makes a driver probe and remove. A setup would keep the module in use.
        self._scenes = [
            Scene(name=each.name, devices=each.devices, kernel_arguments=each.kernel_arguments)
            for each in scenes
            if each.devices or each.kernel_arguments
        ]
        self._machines: dict[Side, Machine] = {}

    def run(self, kernels: Mapping[Side, Modular], *, find_leaks: bool) -> dict[Side, Failure]:
        """Returns the sides that do not boot."""
        built = {side: each.kernel for side, each in kernels.items() if each.kernel}
        self._names = load_order(module for each in built.values() for module in each.modules)
        if not self._names:
            self._result.notes.append(f"{self._result.subject} makes no module.")
            return {}
        self._cycle = script(self._context, CYCLE, self._names)
        self._result.test = self._replay(self._cycle)
        arguments = [kmemleak.BOOT_ARGUMENT] * find_leaks
        with contextlib.ExitStack() as stack:
            self._context.progress(f"Loading and unloading {', '.join(self._names)}")
            failures = on_each(lambda s: self._boot(s, built[s], arguments, stack), list(built))
            self._machines = dict(sorted(self._machines.items()))
            if "head" in self._machines:
                self._compare(kernels, find_leaks=find_leaks)
        return {side: failure for side, failure in failures.items() if failure}

    def _boot(
        self, side: Side, kernel: Kernel, arguments: list[str], stack: contextlib.ExitStack
    ) -> Failure | None:
        copies = [*self._userland.copies, *((m, f"{FOLDER}/{m.name}") for m in kernel.modules)]
        userland = self._userland.model_copy(update={"copies": copies})
        userland = stack.enter_context(
            with_tests(self._context, userland, [self._cycle], self._builder.options.toolchain)
        )
        for _ in range(2):  # one failed boot may be the host's fault
            stage = staged(
                self._context,
                _Unloaded(kernel.folder, kernel.toolchain),
                userland,
                self._scenes,
                kernel_arguments=arguments,
            )
            try:
                self._machines[side] = stack.enter_context(stage).machine
                return None
            except BootFailure as error:
                output, state = f"{error}\n{error.console}", error.state
        return Failure(stage="boot", output=output, state=state)

    def _compare(self, kernels: Mapping[Side, Modular], *, find_leaks: bool) -> None:
        result, sides = self._result, list(self._machines)
        meters = {side: Meter(self._builder, kernels[side].objects, self._files) for side in sides}
        cycled = measure(self._machines, meters, self._cycle, _HANG_SECONDS, _HANG_SECONDS)
        # Only a change to what the cycle runs is worth the wait.
        if find_leaks and all(run.timed_out for run in cycled.runs.values()):
            cycled = measure(self._machines, meters, self._cycle, _SLOW_SECONDS, _SLOW_SECONDS)
        runs, counts, self._patience = cycled.runs, cycled.counts, cycled.patience
        # What a module holds while it is loaded is no leak, and so it has to have been unloaded.
        if find_leaks and runs["head"].passed and not any(run.fault for run in runs.values()):
            self._find_leaks()
        comparison = confirmed(self._machines, compare(self._cycle, runs), self._patience)
        comparison.replays = replays_of(self._builder, self._userland, self._scenes, comparison)
        result.comparison = comparison
        result.executable = {s: {f: set(lines) for f, lines in counts[s].items()} for s in sides}
        if vouches(comparison):
            result.ran = {self._cycle.name: {side: beyond(counts[side], {}) for side in sides}}
        result.results = results_of(comparison, self._cycle.name, self._subsystem)
        self._remark(comparison)

    def _find_leaks(self) -> None:
        """In machines that have just been through the cycle."""

        def again(side: Side) -> list[Leak]:
            self._machines[side].reset()
            run_test(self._machines[side], self._cycle, self._patience)
            return kmemleak.scan(self._machines[side])

        result, sides = self._result, list(self._machines)
        self._context.progress("Looking for what the modules leak")
        try:
            found = on_each(lambda side: kmemleak.scan(self._machines[side]), sides)
            side = _leakier(found)
            repeats = not side or side == _leakier(on_each(again, sides))
        except (kmemleak.NoLeakScan, GuestLost) as error:
            result.notes.append(f"The modules were not checked for leaks: {error.cause}.")
            return
        if not repeats:
            self._doubt("flaky", "leaks only at times")
        elif side and len(sides) == 1:
            self._doubt("unmeasurable", "leaks, and there is no base to compare with")
        elif side:
            other: Side = "base" if side == "head" else "head"
            excess = _signatures(found[side]) - _signatures(found[other])
            arguments = [str(len(found[other]) + _LEAST_LEAKS - 1), *self._names]
            test = self._replay(script(self._context, LEAKS, arguments))
            test.kernel_arguments = [kmemleak.BOOT_ARGUMENT]
            result.leaked = Leaked(
                side=side,
                leaks=[leak for leak in found[side] if leak.signature in excess],
                counts={each: len(leaks) for each, leaks in found.items()},
                arguments=arguments,
                test=test,
            )
        result.leaks_checked = repeats

    def _remark(self, comparison: Comparison) -> None:
        head = comparison.runs["head"]
        failed = [name for name, status in head.statuses.items() if status == "fail"]
        trouble = head.fault.title if head.fault else failed and f'"{failed[0]}" fails'
        if comparison.unstable:
            self._doubt("flaky", "loads and unloads differently only at times")
        elif not trouble or comparison.broken or comparison.new_fault:
            return
        elif head.fault and (comparison.incomparable or not comparison.same_fault):
            self._doubt("unmeasurable", f"ends in {trouble}, and the base is no better")
        elif comparison.incomparable:
            why = f"With {self._result.subject}, {trouble}, which the base does not get to try."
            self._result.notes.append(why)
        else:
            self._result.notes.append(f"With {self._result.subject}, on every side: {trouble}.")

    def _doubt(self, code: ReasonCode, what: str) -> None:
        detail = f"with {self._result.subject}, the module {what}"
        self._result.reasons.append(Reason(code=code, detail=detail, file=self._result.files[0]))

    def _replay(self, program: GuestProgram) -> GuestTest:
        return GuestTest(command=program.command, files=program.files, scenes=self._scenes)


def vouches(cycle: Comparison) -> bool:
    """A module that loads on no side shows nothing, however well the others load."""
    return cycle.vouches and not any(
        step.startswith("load ") and head == "fail" and step not in cycle.broken
        for step, (_, head) in cycle.answers.items()
    )


def _leakier(found: Mapping[Side, list[Leak]]) -> Side | None:
    """By count, since the frames of an unloaded module have no names."""
    more = len(found["head"]) - len(found.get("base", []))
    return "head" if more >= _LEAST_LEAKS else "base" if -more >= _LEAST_LEAKS else None


def _signatures(leaks: list[Leak]) -> Counter[str]:
    return Counter(leak.signature for leak in leaks)
