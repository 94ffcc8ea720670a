"""Runs what has become slower under perf, and names the function that it is owed to."""

import contextlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from testwright.environments.guest import GuestLost
from testwright.environments.sandbox import Sandbox
from testwright.environments.toolchain import HOST
from testwright.errors import SubjectError
from testwright.kernel.bench import stacks, timing
from testwright.kernel.bench.catalogue import Packed, Timed, on_host
from testwright.kernel.bench.culprit import Cause
from testwright.kernel.bench.sampling import Tally, workload_of
from testwright.kernel.bench.station import ROUNDS_OF_A_PROGRAM, Station
from testwright.kernel.bench.workload import Workload
from testwright.kernel.build.builder import Kernel
from testwright.kernel.change.edits import Edit
from testwright.kernel.execute.machine import Machine
from testwright.kernel.sides import Side
from testwright.records.benchmarks import Clock, Profile

_DATA = "/tmp/testwright-perf.data"
# Primes, so that no loop keeps in step with them.
_PERIOD_NS: dict[Clock, int] = {"instructions": 20_011, "time": 100_003}
_SAMPLES_WANTED = 6000
_BURST = 100
_MOST_ROUNDS, _MOST_REPEATS = 200_000, 8
_PATIENCE = 4
# The functions that SYSCALL_DEFINE makes of one definition.
_ENTRY = re.compile(r"(?:__(?:do|se|x64|arm64|riscv)_)?(sys_\w+)")

Command = tuple[list[str], bytes]


class NoProfile(Exception):
    """It completes "There is no profile, since ..."."""


def profile(station: Station, kernels: Mapping[Side, Kernel], metric: str, head: Tally) -> Profile:
    """Both sides do the same work. Raises `NoProfile`."""
    context = station.builder.context
    if not on_host("perf", context, HOST):
        raise NoProfile("the host has no perf (linux-perf)")
    packed = next(each for each in station.suite.workloads if each.name == workload_of(metric))
    perf = on_host("perf", context, station.builder.options.toolchain)
    for_perf = Packed(
        workload=Workload(name="perf", programs="-"), from_host={"perf": perf} if perf else {}
    )
    suite = station.suite.model_copy(update={"workloads": [packed, for_perf]})
    station, chains = Station(station.builder, suite), dict.fromkeys(kernels, stacks.Chains())
    try:
        with contextlib.ExitStack() as stack:
            machines = {side: stack.enter_context(station.booted(k)) for side, k in kernels.items()}
            command = _command(station, machines, packed, metric, head)
            for side, machine in machines.items():
                chains[side] = _sampled(station, machine, command)
                machine.recover()
    except (SubjectError, GuestLost) as obstacle:
        raise NoProfile(obstacle.cause) from None
    return stacks.profile_of(chains.get("base", Counter()), chains["head"])


def blame(cause: Cause, edits: list[Edit], ran: Mapping[str, set[int]]) -> None:
    """Sets its function: the changed one under which the time grew.

    One that was inlined has no samples of its own, so the one that ran will do.
    """
    changed = {_plain(e.name): e for e in edits if e.kind == "function" and e.head.span}
    found = cause.profile
    growth: Mapping[str, int] = {}
    if found:
        plain = [s.model_copy(update={"frames": list(map(_plain, s.frames))}) for s in found.stacks]
        growth = stacks.growth_under(Profile(hot_spots=[], stacks=plain), list(changed))
    grown = [spot for spot in found.hot_spots if stacks.stands_out(spot)] if found else []
    hidden = [name for name, edit in changed.items() if name not in growth and _ran(edit, ran)]
    best = max(growth, key=growth.__getitem__, default=None)
    if best and growth[best] > sum(spot.head - spot.base for spot in grown) / 2:
        edit = changed[best]
    elif len(hidden) == 1:
        edit = changed[hidden[0]]
    else:
        cause.function = next((s.function for s in grown if s.function != stacks.USER_SPACE), None)
        return
    cause.function, cause.file, cause.line = edit.name, edit.file, edit.line


def _plain(function: str) -> str:
    entry = _ENTRY.fullmatch(function)
    return entry[1] if entry else function


def _ran(edit: Edit, ran: Mapping[str, set[int]]) -> bool:
    first, last = edit.head.span or (0, 0)
    return not ran or any(first <= line <= last for line in ran.get(edit.file, ()))


def _command(
    station: Station, machines: Mapping[Side, Machine], packed: Packed, metric: str, head: Tally
) -> Command:
    _, part, *rest = metric.split("/")
    wanted_ns = _SAMPLES_WANTED * _PERIOD_NS[station.suite.clock]
    for program in (each for each in packed.timed if rest and each.name == part):
        focus = timing.call_index(program, rest[0]) or 0
        burst, round_ns = _burst(station, machines, program, rest[0])
        rounds = min(round(wanted_ns / round_ns) + 1, _MOST_ROUNDS)
        return station.timer_command([program], rounds, focus, burst)
    benchmarks = [each for each in packed.workload.benchmarks if not rest or each.name == part]
    used = head.series.get(f"{packed.name}/cpu-time")
    each_ns = 1e6 * fmean(used.values) / len(packed.workload.benchmarks) if used else wanted_ns
    repeats = min(max(round(wanted_ns / len(benchmarks) / (each_ns + 1)), 1), _MOST_REPEATS)
    return station.command("".join(f"(\n{b.command}\n)\n" for b in benchmarks) * repeats), b""


def _burst(
    station: Station, machines: Mapping[Side, Machine], program: Timed, call: str
) -> tuple[int, float]:
    """How often to repeat the call in a row, and how long a round then takes.

    That makes a short call most of the profile, but is of use only if repeats are slower too.
    """
    focus = timing.call_index(program, call)
    bursts = [0, _BURST] if focus is not None and program.repeatable[focus] else [0]
    times: dict[tuple[Side, int], dict[str, float]] = {}
    for side, machine in machines.items():
        for burst in bursts:
            numbers = (ROUNDS_OF_A_PROGRAM // 10 * station.scale, focus or 0, burst)
            command, stdin = station.timer_command([program], *numbers)
            done = machine.guest.run(command, stdin=stdin, timeout=station.timeout)
            found = timing.read_times([program], done.stdout).get(program.name, {})
            times[side, burst] = {name: series.values[0] for name, series in found.items()}
        machine.recover()

    def gap(burst: int) -> float:
        return times["head", burst][call] - times.get(("base", burst), {}).get(call, 0)

    works = [b for b in bursts if all(call in times[side, b] for side in machines)]
    if not works:
        raise NoProfile("the program did not run again")
    burst = _BURST if works == [0, _BURST] and gap(_BURST) > gap(0) / 2 else works[0]
    return burst, times["head", burst][timing.WHOLE] + 1


def _sampled(station: Station, machine: Machine, work: Command) -> stacks.Chains:
    context = station.builder.context
    record = f"perf record -q -B -N -e cpu-clock -c {_PERIOD_NS[station.suite.clock]} -g"
    record += f" --kernel-callchains --synth=no --no-bpf-event -o {_DATA}"
    command = [*station.command(f'exec {record} -- "$@" >/dev/null'), "sh", *work[0]]
    done = machine.guest.run(command, stdin=work[1], timeout=_PATIENCE * station.timeout)
    if done.status:
        said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
        raise NoProfile(f"perf ends with status {done.status} in the guest: {said}")
    # Reading them takes the guest many times as long, and they are not to be trusted.
    with context.cache.scratch() as scratch:
        data, symbols = scratch / "perf.data", scratch / "kallsyms"
        try:
            data.write_bytes(machine.guest.read_file(_DATA))
            symbols.write_bytes(machine.guest.read_file("/proc/kallsyms"))
        except OSError as error:
            raise NoProfile(f"{error.filename} cannot be read: {error.strerror}") from None
        perf = on_host("perf", context, HOST)
        assert perf
        script: list[str | Path] = [
            perf,
            "script",
            "-f",
            "-i",
            data,
            "--kallsyms",
            symbols,
            "-F",
            "ip,sym",
        ]
        sandbox = Sandbox(context.settings.sandbox, readable=[scratch, perf])
        read = sandbox.run(script, timeout=station.timeout)
    if not (chains := stacks.fold(read.stdout.decode(errors="replace"))):
        said = " ".join(read.stderr.decode(errors="replace").split())[-200:]
        raise NoProfile(f"perf took no samples. {said}".strip(". "))
    return chains
