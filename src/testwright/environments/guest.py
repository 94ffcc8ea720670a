"""A kernel in QEMU that is booted once, and goes back to that moment between tests."""

import contextlib
import math
import os
import signal
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from testwright.environments import streams
from testwright.environments.boot_plan import BootPlan, Hardware, accelerators, plan_boot
from testwright.environments.channel import Frame, Kind
from testwright.environments.console import parse_records
from testwright.environments.qemu import Qemu
from testwright.environments.snapshot import Snapshot
from testwright.environments.watch import GuestLost, next_frame
from testwright.errors import InfrastructureError, SubjectError, TestwrightError, UsageError
from testwright.tool import Context

__all__ = ["BootFailure", "CommandResult", "Guest", "GuestLost", "Hardware", "Reply"]

OUTPUT_LIMIT = 8 * 2**20
FILE_LIMIT = 64 * 2**20


class BootFailure(SubjectError):
    """The kernel did not get as far as starting the agent."""

    def __init__(self, cause: str, console: str, state: str) -> None:
        super().__init__(cause)
        self.console = console
        self.state = state


class CommandResult(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Reply(NamedTuple):
    data: bytes
    errno: int
    log: list[str]


class Guest:
    """One thread at a time may use it. Its two files are read only during `start`."""

    def __init__(
        self,
        context: Context,
        kernel: Path,
        initramfs: Path,
        *,
        arguments: Sequence[str] = (),
        hardware: Hardware | None = None,
        gdb_port: int | None = None,
    ) -> None:
        self.boot_console = ""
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
        *preferred, last = accelerators(self._context.settings.accel)
        for accelerator in (*preferred, last):
            plan = plan_boot(
                self._context,
                accelerator,
                self._kernel,
                self._initramfs,
                self._arguments,
                self._hardware,
            )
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
        """Make the present state the one that `restore` goes back to.

        What the console printed so far moves to `boot_console`.
        """
        # An answer shows that no input for an earlier request is still on its way.
        self.read_file("/dev/null")
        self._qemu.save()
        self.boot_console += self.console()
        self._qemu.console.clear()
        self._pristine = True

    def console(self) -> str:
        """What the console printed since the last restore."""
        return self._qemu.console.text()

    def wait_for_debugger(self) -> None:
        """Return once a debugger has attached and let the guest continue."""
        while self._pristine and "RESUME" not in self._qemu.events():
            time.sleep(0.05)
        self._pristine = False

    def run(
        self, argv: Sequence[str], *, timeout: float | None, stdin: bytes = b""
    ) -> CommandResult:
        """Run a program, and keep the first OUTPUT_LIMIT bytes of each of its streams."""
        frames = [Frame(Kind.RUN, OUTPUT_LIMIT, _words(argv))]
        for start in range(0, len(stdin), streams.INPUT_CHUNK):
            frames.append(Frame(Kind.INPUT, payload=stdin[start : start + streams.INPUT_CHUNK]))
        return self._ask([*frames, Frame(Kind.INPUT)], timeout)

    def attach(self, argv: Sequence[str], *, timeout: float | None) -> int:
        """Run a program, or else a shell, on this process's own standard streams."""
        size = streams.terminal_size() if not argv and os.isatty(streams.STDIN) else None
        kind = Kind.RUN if size is None else Kind.RUN_ON_TERMINAL
        try:
            with (
                self._request([Frame(kind, size or 0, _words(argv or ["sh"]))]) as qemu,
                contextlib.nullcontext() if size is None else streams.raw_terminal(),
            ):
                return streams.relay(qemu, self._deadline(timeout), size)
        except BrokenPipeError:
            return 128 + signal.SIGPIPE

    def read_file(self, path: str) -> bytes:
        request = Frame(Kind.READ_FILE, FILE_LIMIT, _words([path]))
        answer = self._ask([request], self._context.settings.test_timeout)
        _raise_errno(answer.status, path)
        return answer.stdout

    def write_file(self, path: str, data: bytes) -> None:
        request = Frame(Kind.WRITE_FILE, payload=_words([path]) + data)
        _raise_errno(self._ask([request], self._context.settings.test_timeout).status, path)

    def kernel_log(self) -> list[str]:
        """The kernel's messages since the last restore or the last call."""
        answer = self._ask([Frame(Kind.KERNEL_LOG)], self._context.settings.test_timeout)
        return [line.text for line in parse_records(answer.stdout)]

    def exchange(self, path: str, requests: Sequence[bytes], *, timeout: float) -> Iterator[Reply]:
        """Write each request to a driver's file, and read its reply.

        It ends early after a request during which the kernel reported a fault. The guest works
        ahead of the caller, so requests beyond the last reply taken may have run.
        """
        frames = [Frame(Kind.EXCHANGE, len(requests), _words([path]))]
        frames += [Frame(Kind.INPUT, payload=request) for request in requests]
        with self._request(frames) as qemu:
            request, records, deadline = qemu.channel.request, bytearray(), self._deadline(timeout)
            while (frame := next_frame(qemu, deadline)).kind != Kind.DONE:
                if frame.kind != Kind.REPLY:
                    records += frame.payload[: OUTPUT_LIMIT - len(records)]
                    continue
                log = [line.text for line in parse_records(bytes(records))]
                yield Reply(frame.payload, frame.value, log)
                if qemu is not self._process or qemu.channel.request != request:
                    return  # the caller has moved on, and what comes now is not ours
                records, deadline = bytearray(), self._deadline(timeout)
        _raise_errno(frame.value, path)

    @property
    def _qemu(self) -> Qemu:
        if self._process is None:
            raise InfrastructureError("the guest is not running", "start or restore it first")
        return self._process

    def _boot(self, plan: BootPlan) -> None:
        self._plan = plan
        self._snapshot = Snapshot(plan.memory_mib * 2**20, plan.devices)
        self._resources.callback(self._snapshot.close)
        self._process = qemu = Qemu(plan, self._snapshot, None)
        qemu.execute("cont")
        timeout = self._context.settings.boot_timeout
        try:
            greeting = _collect(qemu, time.monotonic() + timeout)
        except GuestLost as lost:
            raise _boot_failure(lost, timeout) from None
        self.boot_console = "".join(
            f"[{line.seconds:12.6f}] {line.text}\n" for line in parse_records(greeting.stdout)
        )
        if "Initramfs unpacking failed" in self.boot_console:
            cause = "the kernel could not unpack the guest's files"
            raise BootFailure(cause, self.boot_console, qemu.registers())
        qemu.save()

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
    def _request(self, frames: Iterable[Frame]) -> Iterator[Qemu]:
        if self._failure:
            raise self._failure
        try:
            if self._debugger:
                self.wait_for_debugger()
            elif self._pristine:
                self._pristine = False
                self._qemu.execute("cont")
            self._qemu.channel.begin(frames)
            yield self._qemu
        except TestwrightError as error:
            self._failure = error
            raise
        except (OSError, KeyboardInterrupt):
            self._failure = TestwrightError("the guest is still busy", "restore it first")
            raise

    def _ask(self, frames: Iterable[Frame], timeout: float | None) -> CommandResult:
        with self._request(frames) as qemu:
            return _collect(qemu, self._deadline(timeout))


def _collect(qemu: Qemu, deadline: float) -> CommandResult:
    output, errors = bytearray(), bytearray()
    while (frame := next_frame(qemu, deadline)).kind != Kind.DONE:
        stream = output if frame.kind == Kind.OUTPUT else errors
        stream += frame.payload[: FILE_LIMIT - len(stream)]  # a guest may ignore its limits
    return CommandResult(frame.value, bytes(output), bytes(errors))


def _boot_failure(lost: GuestLost, timeout: float) -> BootFailure:
    cause = {
        "panic": "the kernel panicked while it booted",
        "timeout": f"the kernel did not boot within {timeout:g} s",
        "exit": "the kernel reset or halted the machine while it booted",
    }[lost.why]
    # A panic prints the whole log, which repeats all that the console held before.
    banner = max(0, lost.console.rfind("] Linux version "))
    return BootFailure(cause, lost.console[lost.console.rfind("\n", 0, banner) + 1 :], lost.state)


def _words(words: Sequence[str]) -> bytes:
    if not words or any("\0" in word for word in words):
        raise UsageError(f"{list(words)!r} is empty or holds a zero byte", "correct it")
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def _raise_errno(number: int, path: str) -> None:
    if number:
        raise OSError(number, os.strerror(number), path)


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
