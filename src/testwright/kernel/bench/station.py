"""Boots a kernel with the workloads in it, and runs each of them once."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from testwright.environments.any_guest import CommandResult
from testwright.environments.guest import GuestLost
from testwright.environments.programs import compiled
from testwright.errors import InfrastructureError
from testwright.formats.text import safe_line
from testwright.kernel.bench import timing
from testwright.kernel.bench.catalogue import Packed, Timed
from testwright.kernel.bench.readings import Unreadable, read_metrics
from testwright.kernel.bench.workload import Benchmark
from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.build.recipe import digest
from testwright.kernel.execute.machine import Machine, Userland, fault_of, reported_fault
from testwright.kernel.guest_test import staged_for
from testwright.kernel.replay import GuestTest
from testwright.kernel.scenes.scene import DEFAULT_FOLDER, Scene
from testwright.records.benchmarks import Clock, Series

HOME = "/testwright-bench"
_TIMER, _USAGE = f"{HOME}/timer", f"{HOME}/usage"
# An emulator is some hundred times slower, and a count needs no long run to be steady.
_SCALES: dict[Clock, int] = {"instructions": 1, "time": 30}
ROUNDS_OF_A_PROGRAM = 200
_USED = re.compile(rb"\n(\d{1,15}) (\d{1,15}) (\d{1,15})\n\Z")


class Suite(BaseModel):
    """What is in the guest. It stays the same for all samples that are to be compared."""

    workloads: list[Packed]
    scenes: list[Scene] = []
    userland: Userland
    clock: Clock


class Trouble(BaseModel):
    kind: Literal["crash", "hang", "test", "missing"]
    why: str
    """It completes "The benchmark ..."."""
    output: str = ""


class Round(BaseModel):
    series: dict[str, Series] = {}
    troubles: dict[str, Trouble] = {}
    """By workload, or by workload and benchmark."""


class Station:
    def __init__(self, builder: Builder, suite: Suite) -> None:
        self.builder, self.suite = builder, suite
        self.timeout = builder.context.settings.test_timeout
        self.scale = _SCALES[suite.clock]

    @contextlib.contextmanager
    def booted(self, kernel: Kernel, *, measuring: bool = True) -> Iterator[Machine]:
        """Raises `BootFailure`."""
        context, suite = self.builder.context, self.suite
        counting = measuring and suite.clock == "instructions"
        files = {path: key for each in suite.workloads for path, key in each.files.items()}
        programs = {name: path for e in suite.workloads for name, path in e.from_host.items()}
        usage_source = Path(__file__).with_name("usage.c")
        with (
            timing.timer(context, kernel.toolchain) as timer,
            compiled(context, [usage_source], toolchain=kernel.toolchain) as usage,
        ):
            copies = [*suite.userland.copies, (timer, _TIMER), (usage, _USAGE)]
            copies += [(path, f"{HOME}/bin/{name}") for name, path in programs.items()]
            userland = suite.userland.model_copy(
                update={"copies": copies, "counts_instructions": measuring}
            )
            test = GuestTest(command=[], files=files, scenes=suite.scenes)
            with staged_for(self.builder, kernel, userland, test) as stage:
                if measuring and stage.machine.guest.counts_instructions != counting:
                    raise InfrastructureError(
                        "the run was planned for another accelerator than the guest got",
                        "set TESTWRIGHT_ACCEL=tcg",
                    )
                yield stage.machine

    def round(self, kernel: Kernel, workloads: Sequence[Packed]) -> Round:
        """In a boot of its own. Raises `BootFailure`."""
        result = Round()
        with self.booted(kernel) as machine:
            for each in workloads:
                machine.recover()
                one = self.run(machine, each)
                result.series |= one.series
                result.troubles |= one.troubles
        return result

    def run(self, machine: Machine, packed: Packed) -> Round:
        result, earlier = Round(), machine.guest.console()
        try:
            if missing := self._missing(machine, packed):
                why = f"needs {missing}, which neither the guest nor the host has"
                return Round(troubles={packed.name: Trouble(kind="missing", why=why)})
            self._time_programs(machine, packed, result)
            self._run_benchmarks(machine, packed, result)
            fault = reported_fault(machine.guest.console().removeprefix(earlier))
        except GuestLost as lost:
            fault = fault_of(lost, self.timeout)
        if fault:
            trouble = Trouble(
                kind="hang" if fault.hang else "crash",
                why=f"ends in: {fault.title}",
                output=fault.crash.report if fault.crash else fault.console[-20_000:],
            )
            return Round(troubles={packed.name: trouble})
        for series in result.series.values():
            series.method += packed.method
        return result

    def command(self, script: str) -> list[str]:
        setting = f'export SCALE={self.scale} PATH="$PATH:{HOME}/bin"; cd {DEFAULT_FOLDER}'
        return ["sh", "-ec", f"{setting}\n{script}"]

    def timer_command(self, programs: Sequence[Timed], *numbers: int) -> tuple[list[str], bytes]:
        """With its input."""
        artifacts = self.builder.context.artifacts
        return [_TIMER, *map(str, numbers)], b"".join(artifacts.get(p.wire) for p in programs)

    def _missing(self, machine: Machine, packed: Packed) -> str | None:
        for name in (name for name in packed.workload.needs if name not in packed.from_host):
            if machine.guest.run(self.command(f"command -v {name}"), timeout=self.timeout).status:
                return name
        return None

    def _time_programs(self, machine: Machine, packed: Packed, result: Round) -> None:
        if not packed.timed:
            return
        command, stdin = self.timer_command(packed.timed, ROUNDS_OF_A_PROGRAM * self.scale)
        done = machine.guest.run(command, stdin=stdin, timeout=self.timeout)
        times = timing.read_times(packed.timed, done.stdout)
        for program in packed.timed:
            subject = f"{packed.name}/{program.name}"
            result.series |= {f"{subject}/{n}": s for n, s in times.get(program.name, {}).items()}
            if program.name not in times:
                stuck = Trouble(kind="hang", why="has a call that does not return")
                result.troubles[subject] = _failure(done) if done.status else stuck

    def _run_benchmarks(self, machine: Machine, packed: Packed, result: Round) -> None:
        used = [self._run_one(machine, packed, each, result) for each in packed.workload.benchmarks]
        if not used or not all(used):
            return
        times, peaks, held = zip(*filter(None, used), strict=True)
        # The kernel also holds memory for each file that the guest was given.
        contents = digest([each.name for each in self.suite.workloads])[:8]
        if packed.workload.fixed_work:
            spent = Series(unit="cpu-ms", values=[sum(times) / 1000])
            result.series[f"{packed.name}/cpu-time"] = spent
        result.series |= {
            f"{packed.name}/peak-memory": Series(unit="KiB", values=[max(peaks)]),
            f"{packed.name}/kernel-memory": Series(unit="KiB", values=[held[-1]], method=contents),
        }

    def _run_one(
        self, machine: Machine, packed: Packed, benchmark: Benchmark, result: Round
    ) -> list[int] | None:
        """Returns what usage.c says of it."""
        subject = f"{packed.name}/{benchmark.name}"
        done = machine.guest.run([_USAGE, *self.command(benchmark.command)], timeout=self.timeout)
        used = _USED.search(done.stderr)
        done = done._replace(stderr=done.stderr[: used.start()]) if used else done
        try:
            if done.status:
                result.troubles[subject] = _failure(done)
                return None
            found = read_metrics(benchmark, done.stdout, done.stderr)
        except Unreadable as why:
            result.troubles[subject] = Trouble(kind="test", why=str(why), output=_output(done))
            return None
        result.series |= {f"{subject}/{name}": series for name, series in found.items()}
        return used and list(map(int, used.groups()))


def _failure(done: CommandResult) -> Trouble:
    last = safe_line(_output(done).strip().rpartition("\n")[2][:200])
    why = f"ends with status {done.status}" + f": {last}" * bool(last)
    return Trouble(kind="test", why=why, output=_output(done))


def _output(done: CommandResult) -> str:
    return (done.stdout + done.stderr)[-4000:].decode(errors="replace")
