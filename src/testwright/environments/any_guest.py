"""What tests need of a booted kernel, in QEMU or on a board: the requests that its agent serves."""

import abc
import contextlib
import os
import signal
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from testwright.environments import streams
from testwright.environments.channel import Frame, Kind, Port
from testwright.environments.console import parse_records
from testwright.errors import UsageError
from testwright.tool import Context

OUTPUT_LIMIT = 8 * 2**20
FILE_LIMIT = 64 * 2**20


class CommandResult(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Reply(NamedTuple):
    data: bytes
    errno: int
    log: list[str]


class AnyGuest(abc.ABC):
    """One thread at a time may use it. A request that gets no answer raises `GuestLost`."""

    boot_console = ""
    on_board = False
    _context: Context
    _works_ahead = True
    """Whether an answer is safe from a crash once the agent has written it."""

    @property
    def counts_instructions(self) -> bool:
        """Whether its clock does, in place of telling the time."""
        return False

    @abc.abstractmethod
    def restore(self) -> None:
        """Go back to the state after the boot, or else at the last checkpoint."""

    @abc.abstractmethod
    def checkpoint(self) -> None:
        """Make the present state the one that `restore` goes back to.

        What the console printed so far moves to `boot_console`.
        """

    @abc.abstractmethod
    def console(self) -> str:
        """What the console printed since the last restore."""

    @abc.abstractmethod
    def _request(self, frames: Sequence[Frame]) -> contextlib.AbstractContextManager[Port]:
        """Begin a request, and yield where its answers arrive."""

    @abc.abstractmethod
    def _deadline(self, timeout: float | None) -> float:
        """In the form that the port takes."""

    def may_run_on(self) -> bool:
        """Whether a restore would be a reboot, and the kernel still answers and is untainted."""
        return False

    def memory_dump(self, log: str = "") -> str:
        """Keep one if that was asked for and the kernel has crashed, and give lines that say so."""
        return ""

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
                self._request([Frame(kind, size or 0, _words(argv or ["sh"]))]) as port,
                contextlib.nullcontext() if size is None else streams.raw_terminal(),
            ):
                return streams.relay(port, self._deadline(timeout), size)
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

        It ends early after a request during which the kernel reported a fault. The guest may work
        ahead of the caller, so requests beyond the last reply taken may have run.
        """
        inputs = [Frame(Kind.INPUT, payload=request) for request in requests]
        sent = len(inputs) if self._works_ahead else 1
        opening = Frame(Kind.EXCHANGE, len(inputs), _words([path]))
        with self._request([opening, *inputs[:sent]]) as port:
            request, records, deadline = port.channel.request, bytearray(), self._deadline(timeout)
            while (frame := _next_frame(port, deadline)).kind != Kind.DONE:
                if frame.kind != Kind.REPLY:
                    records += frame.payload[: OUTPUT_LIMIT - len(records)]
                    continue
                log = [line.text for line in parse_records(bytes(records))]
                yield Reply(frame.payload, frame.value, log)
                if not self._is_current(port) or port.channel.request != request:
                    return  # the caller has moved on, and what comes now is not ours
                if sent < len(inputs):
                    port.channel.send([inputs[sent]])
                    sent += 1
                records, deadline = bytearray(), self._deadline(timeout)
        _raise_errno(frame.value, path)

    @abc.abstractmethod
    def _is_current(self, port: Port) -> bool: ...

    def _ask(self, frames: Sequence[Frame], timeout: float | None) -> CommandResult:
        with self._request(frames) as port:
            return collect(port, self._deadline(timeout))


def collect(port: Port, deadline: float) -> CommandResult:
    """All answers to the current request."""
    output, errors = bytearray(), bytearray()
    while (frame := _next_frame(port, deadline)).kind != Kind.DONE:
        stream = output if frame.kind == Kind.OUTPUT else errors
        stream += frame.payload[: FILE_LIMIT - len(stream)]  # a guest may ignore its limits
    return CommandResult(frame.value, bytes(output), bytes(errors))


def _next_frame(port: Port, deadline: float) -> Frame:
    while not (frame := port.poll(deadline)):
        pass
    return frame


def _words(words: Sequence[str]) -> bytes:
    if not words or any("\0" in word for word in words):
        raise UsageError(f"{list(words)!r} is empty or holds a zero byte", "correct it")
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def _raise_errno(number: int, path: str) -> None:
    if number:
        raise OSError(number, os.strerror(number), path)
