"""A guest with its scenes set, which runs batches of programs."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from testwright.environments import clock
from testwright.environments.guest import GuestLost
from testwright.environments.programs import compiled
from testwright.errors import InfrastructureError
from testwright.kernel import build
from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.execute.machine import Machine, Userland, fault_of, reported_fault
from testwright.kernel.generate.trial import Fault
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import Program
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stage import Stage, staged
from testwright.kernel.stress import wire
from testwright.kernel.stress.attempt import Attempt, FaultKind, Run
from testwright.tool import Context

INTERPRETER_FOLDER = Path(__file__).with_name("interpreter")
_BATCH = 128
_INTERPRETER = "/testwright-interpreter"
FEED_HEADER = Path(build.__file__).with_name("driver") / "feed.h"
_DEBUG = "/sys/kernel/debug"
# Only a kernel that spins needs the host's deadline; the interpreter ends all other waits.
_SECONDS_A_BATCH, _SECONDS_A_ROUND = 10, 1
_SLACK = 8
_MOST_BATCH_BYTES = 8 * 2**20


class Rig:
    def __init__(self, context: Context, stage: Stage, library: Library) -> None:
        self.context, self.stage, self.library = context, stage, library
        self.machine = stage.machine
        self.since_reset = 0
        self._pace = 0.1
        """Seconds a program, of late."""

    def reset(self) -> None:
        self.machine.reset()
        self.since_reset = 0

    def run(self, programs: Sequence[Program]) -> list[Run]:
        return self.attempt_all([Attempt(program) for program in programs])

    def attempt_all(self, attempts: Sequence[Attempt]) -> list[Run]:
        runs: list[Run] = []
        while len(runs) < len(attempts):
            *earlier, last = self.attempt(attempts[len(runs) :])
            if last.fault and any(run.status == "lost" for run in earlier):
                earlier = self.attempt_all(attempts[len(runs) : len(runs) + len(earlier)])
            runs += [*earlier, last]
        return runs

    def attempt(self, attempts: Sequence[Attempt]) -> list[Run]:
        """Up to and including the first that ends in a fault, after which the guest is restored."""
        runs: list[Run] = []
        while len(runs) < len(attempts) and not (runs and runs[-1].fault):
            runs += self.one_batch(attempts[len(runs) :], first_tag=len(runs))
            last = runs[-1]
            if last.fault and attempts[-1].thorough and not last.fault.state:
                last.fault.state = self.machine.state(last.fault.console)
            if last.ends_the_stage:
                self.reset()
        return runs

    def afresh(self, attempts: Sequence[Attempt]) -> list[Run]:
        """As `attempt`, in a pristine kernel, and with the last one thorough."""
        self.reset()
        return self.attempt([*attempts[:-1], attempts[-1]._replace(thorough=True)])

    def one_batch(self, attempts: Sequence[Attempt], first_tag: int = 0) -> list[Run]:
        """As many as one start of the interpreter gets through. It restores nothing."""
        requests: list[bytes] = []
        kind: FaultKind | None = None
        size, timeout = 0, float(_SECONDS_A_BATCH)
        for attempt in attempts[:_BATCH]:
            wanted = attempt.injection.kind if attempt.injection else kind
            if (kind and wanted != kind) or size > _MOST_BATCH_BYTES:
                break
            kind = wanted
            requests.append(wire.encode(attempt, self.library, first_tag + len(requests)))
            size += len(requests[-1])
            timeout += _SLACK * self._pace + _SECONDS_A_ROUND * (
                attempt.schedule.rounds if attempt.schedule else 0
            )
        timeout += wire.PATIENCE_SECONDS[any(each.thorough for each in attempts)]
        quiet = all(each.hasty for each in attempts)
        settings = fault_settings(kind, self.stage.disks.values(), quiet=quiet) if kind else {}
        # A race must have the timing that its reproducer will have.
        reported = any(each.thorough or each.schedule for each in attempts)
        settings[f"{_DEBUG}/testwright-skip-stacks"] = "N" if reported else "Y"
        command = [_INTERPRETER, *(word for pair in settings.items() for word in pair)]
        started = clock.now()
        try:
            done = self.machine.guest.run(command, stdin=b"".join(requests), timeout=timeout)
        except GuestLost as lost:
            tags = [int(tag) - first_tag for tag in wire.TAG.findall(lost.console)]
            culprit = next((tag for tag in tags if 0 <= tag < len(requests)), len(requests) - 1)
            return [
                *(Run("lost") for _ in range(culprit)),
                Run("lost", fault=fault_of(lost, timeout)),
            ]
        if done.status == 1 and not self.since_reset:
            complaint = done.stderr.decode(errors="replace").strip()
            raise InterpreterRefused(f"programs cannot run in this kernel: {complaint}")
        # One that killed the interpreter took the batch's replies along.
        runs = list(wire.decode(done.stdout))[: len(requests)] or [Run("lost")]
        for index, run in enumerate(runs):
            run.fault = _fault_in(run, attempts[index])
            if run.fault:
                runs = runs[: index + 1]
                break
        if len(runs) > _BATCH // 16:
            self._pace = max((clock.now() - started) / len(runs), self._pace / 2)
        self.since_reset += len(runs)
        return runs


class InterpreterRefused(InfrastructureError):
    """As when a user's configuration lacks fault injection."""


@contextlib.contextmanager
def rigged(
    builder: Builder,
    kernel: Kernel,
    userland: Userland,
    scenes: Sequence[Scene],
    library: Library,
    *,
    cpus: int = 1,
    kernel_arguments: Sequence[str] = (),
    first: Sequence[str] = (),
) -> Iterator[Rig]:
    """`first` is a command to run before the snapshot. Raises `BootFailure`."""
    context = builder.context
    sources = [*sorted(INTERPRETER_FOLDER.glob("*.[ch]")), FEED_HEADER]

    def prepare(machine: Machine) -> None:
        for command in filter(None, [first, [_INTERPRETER]]):
            machine.guest.run(command, timeout=context.settings.test_timeout)

    with (
        compiled(
            context, sources, [f"-I{FEED_HEADER.parent}"], toolchain=kernel.toolchain
        ) as interpreter,
        staged(
            context,
            kernel,
            userland.model_copy(update={"copies": [*userland.copies, (interpreter, _INTERPRETER)]}),
            scenes,
            cpus=cpus,
            kernel_arguments=kernel_arguments,
            prepare=prepare,
        ) as stage,
    ):
        yield Rig(context, stage, library)


def fault_settings(kind: FaultKind, disks: Iterable[str], *, quiet: bool = False) -> dict[str, str]:
    """fail-nth counts all chances, so those of the other kinds are filtered out first."""
    return {
        # Printing the stack takes longer than all the rest.
        f"{_DEBUG}/failslab/verbose": "0" if quiet else "2",
        f"{_DEBUG}/fail_page_alloc/verbose": "0" if quiet else "2",
        f"{_DEBUG}/failslab/ignore-gfp-wait": "N",
        f"{_DEBUG}/failslab/cache-filter": "N" if kind == "slab" else "Y",
        f"{_DEBUG}/fail_page_alloc/ignore-gfp-wait": "N",
        f"{_DEBUG}/fail_page_alloc/ignore-gfp-highmem": "N",
        f"{_DEBUG}/fail_page_alloc/min-order": "0" if kind == "page" else "99",
    } | {f"/sys/block/{disk}/make-it-fail": str(int(kind == "io")) for disk in disks}


def _fault_in(run: Run, attempt: Attempt) -> Fault | None:
    if fault := run.log and reported_fault(run.log):
        return fault
    if run.status == "stuck" or (run.status == "slow" and attempt.thorough):
        title = f"a call does not return within {wire.PATIENCE_SECONDS[attempt.thorough]:g} s"
        return Fault(hang=True, title=title, console=run.log, state="")
    return None
