"""A kernel in QEMU that is booted once, and goes back to that moment between tests."""

import contextlib
import math
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

from testwright.environments.any_guest import OUTPUT_LIMIT, AnyGuest, CommandResult, Reply, collect
from testwright.environments.boot_plan import (
    BootPlan,
    UnfitDeviceTree,
    accelerators,
    machine_of,
    plan_boot,
)
from testwright.environments.channel import Frame, Port
from testwright.environments.console import LOST_PROCESSOR, boot_log
from testwright.environments.memory_dumps import MemoryDumps
from testwright.environments.platforms import Hardware
from testwright.environments.qemu import Qemu
from testwright.environments.snapshot import Snapshot
from testwright.environments.watch import GuestLost, QemuPort
from testwright.errors import InfrastructureError, SubjectError, TestwrightError, UsageError
from testwright.tool import Context

__all__ = [
    "OUTPUT_LIMIT",
    "BootFailure",
    "CommandResult",
    "Guest",
    "GuestLost",
    "Hardware",
    "Reply",
]

_MOST_BOOTS = 3


class BootFailure(SubjectError):
    """The kernel did not get as far as starting the agent."""

    def __init__(self, cause: str, console: str, state: str) -> None:
        super().__init__(cause)
        self.console = console
        self.state = state


class Guest(AnyGuest):
    """It needs its two files only during `start`, but for the names in a stack that it reads."""

    def __init__(
        self,
        context: Context,
        kernel: Path,
        initramfs: Path,
        *,
        arguments: Sequence[str] = (),
        hardware: Hardware | None = None,
        gdb_port: int | None = None,
        crash_in: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """`crash_in` tells crashes apart, for `MemoryDumps`."""
        self._dumps = MemoryDumps(context, crash_in)
        self._context = context
        self._kernel = kernel
        self._initramfs = initramfs
        self._arguments = arguments
        self._hardware = hardware or Hardware()
        self._gdb_port = gdb_port
        self._resources = contextlib.ExitStack()
        self._debugger: socket.socket | None = None
        self._process: Qemu | None = None
        self._pristine = False  # and therefore stopped: it runs from the first request on
        self._failure: TestwrightError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._end_qemu()
        self._resources.close()

    def start(self) -> None:
        """Boot and take the snapshot."""
        if self._gdb_port is not None:
            self._debugger = self._resources.enter_context(_reserve_port(self._gdb_port))
        *preferred, last = accelerators(self._context.settings.accel, machine_of(self._kernel))
        for accelerator in (*preferred, last):
            plan = self._planned(accelerator)
            try:
                self._boot(plan)
                break
            except TestwrightError as error:
                self._end_qemu()
                if accelerator == last or not isinstance(error, InfrastructureError):
                    raise
                self._context.progress(
                    f"KVM does not work, so the guest is emulated: {error.cause}"
                )
        if self._debugger:  # only now, since a debugger that came during the boot would stop it
            self._debugger.listen()
        # The QEMU that booted would write the kernel's image to memory again in every restore.
        self._replace_qemu()
        self._pristine = True

    def restore(self) -> None:
        """Go back to the snapshot, in a new QEMU if the old one is of no more use."""
        try:
            if self._pristine:
                self._qemu.status()  # only to see that it answers
            elif isinstance(self._failure, InfrastructureError):
                self._replace_qemu()
            else:
                self._qemu.load()
        except InfrastructureError:
            self._replace_qemu()
        self._pristine, self._failure = True, None

    def checkpoint(self) -> None:
        # An answer shows that no input for an earlier request is still on its way.
        self.read_file("/dev/null")
        self._qemu.save()
        self.boot_console += self.console()
        self._qemu.console.clear()
        self._pristine = True

    @property
    def counts_instructions(self) -> bool:
        return self._plan.counts_instructions

    def console(self) -> str:
        return self._qemu.console.text()

    def memory_dump(self, log: str = "") -> str:
        if not self._hardware.platform.memory_dump:
            return ""
        return self._dumped(log or self.console() or self.boot_console, lost=False)

    def wait_for_debugger(self) -> None:
        """Return once a debugger has attached and let the guest continue."""
        while self._pristine and "RESUME" not in self._qemu.events():
            time.sleep(0.05)
        self._pristine = False

    @property
    def _qemu(self) -> Qemu:
        if self._process is None:
            raise InfrastructureError("the guest is not running", "start or restore it first")
        return self._process

    def _planned(self, accelerator: str) -> BootPlan:
        files = self._kernel, self._initramfs
        try:
            return plan_boot(self._context, accelerator, *files, self._arguments, self._hardware)
        except UnfitDeviceTree as error:
            raise BootFailure(str(error), "", "") from None

    def _boot(self, plan: BootPlan) -> None:
        """On a busy host, firmware may lose a processor that it is starting."""
        for _ in range(_MOST_BOOTS):
            self._end_qemu()
            self._boot_once(plan)
            if not LOST_PROCESSOR.search(self.boot_console):
                break
        self._qemu.save()

    def _boot_once(self, plan: BootPlan) -> None:
        self._plan = plan
        self._snapshot = Snapshot(plan.memory_mib * 2**20, plan.hardware.all_devices)
        self._resources.callback(self._snapshot.close)
        self._process = qemu = Qemu(plan, self._snapshot, None)
        qemu.execute("cont")
        timeout = self._context.settings.boot_timeout
        try:
            greeting = collect(QemuPort(qemu), time.monotonic() + timeout)
        except GuestLost as lost:
            lost.state = self._dumped(lost.console, lost=True) + lost.state
            raise boot_failure(lost, timeout) from None
        self.boot_console = boot_log(greeting.stdout)
        if "Initramfs unpacking failed" in self.boot_console:
            cause = "the kernel could not unpack the guest's files"
            raise BootFailure(cause, self.boot_console, qemu.registers())

    def _dumped(self, console: str, *, lost: bool) -> str:
        wanted = self._hardware.platform.memory_dump
        return self._dumps.take(self._qemu, console, lost=lost) if wanted else ""

    def _replace_qemu(self) -> None:
        self._end_qemu()
        self._process = Qemu(self._plan, self._snapshot, self._debugger)
        self._process.load()

    def _end_qemu(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _deadline(self, timeout: float | None) -> float:
        return math.inf if timeout is None or self._debugger else time.monotonic() + timeout

    @contextlib.contextmanager
    def _request(self, frames: Sequence[Frame]) -> Iterator[Port]:
        if self._failure:
            raise self._failure
        try:
            if self._debugger:
                self.wait_for_debugger()
            elif self._pristine:
                self._pristine = False
                self._qemu.execute("cont")
            self._qemu.channel.begin(frames)
            yield QemuPort(self._qemu)
        except TestwrightError as error:
            self._failure = error
            if isinstance(error, GuestLost):
                error.state = self._dumped(error.console, lost=True) + error.state
            raise
        except (OSError, KeyboardInterrupt):
            self._failure = TestwrightError("the guest is still busy", "restore it first")
            raise

    def _is_current(self, port: Port) -> bool:
        return isinstance(port, QemuPort) and port.qemu is self._process


def boot_failure(lost: GuestLost, timeout: float) -> BootFailure:
    cause = {
        "panic": "the kernel panicked while it booted",
        "timeout": f"the kernel did not boot within {timeout:g} s",
        "exit": "the kernel reset or halted the machine while it booted",
    }[lost.why]
    # A panic prints the whole log, which repeats all that the console held before.
    banner = max(0, lost.console.rfind("] Linux version "))
    return BootFailure(cause, lost.console[lost.console.rfind("\n", 0, banner) + 1 :], lost.state)


def _reserve_port(port: int) -> socket.socket:
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise UsageError(
            f"cannot wait for a debugger on port {port}: {error}", "choose another port"
        ) from error
    return listener
