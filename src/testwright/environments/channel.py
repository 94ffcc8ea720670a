"""The host's end of the agent's port: frames in both directions, without ever blocking."""

import contextlib
import enum
import socket
import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

_HEADER = struct.Struct("<IIiI")
_LARGEST_ANSWER = 256 * 1024


class Kind(enum.IntEnum):
    """`agent/agent.h` has the same numbers. Words in a payload each end in a zero byte."""

    # Requests.
    RUN = 1  # words; the value limits each output stream, and 0 does not
    RUN_ON_TERMINAL = 2  # words; the value is as for RESIZE
    READ_FILE = 3  # a path; the value is the largest size allowed
    WRITE_FILE = 4  # a path, then the content
    KERNEL_LOG = 5
    EXCHANGE = 6  # a path; the value counts the INPUT frames to come
    # What follows a request.
    INPUT = 7  # for a command, an empty one is the end of its input
    RESIZE = 8  # the value is rows << 16 | columns
    # Answers.
    OUTPUT = 9  # standard output, a file's content, or records of /dev/kmsg
    ERROR_OUTPUT = 10
    REPLY = 11  # a driver's answer; the value is an errno
    DONE = 12  # ends every request; the value is an exit status or an errno


class Frame(NamedTuple):
    kind: Kind
    value: int = 0
    payload: bytes = b""


class GarbledError(Exception):
    """What arrived is not a frame, so the guest has damaged its agent or the port."""


class Channel:
    def __init__(self) -> None:
        self.socket, self.guest_end = socket.socketpair()
        self.request = 0  # the agent's greeting answers request 0
        self._received = bytearray()
        self._sending = memoryview(b"")
        self._queue: deque[Iterator[Frame]] = deque()

    def begin(self, frames: Iterable[Frame]) -> None:
        """Start a request. Whatever belongs to an earlier one is dropped from now on."""
        self.request += 1
        self._queue.clear()
        self.send(frames)

    def send(self, frames: Iterable[Frame]) -> None:
        self._queue.append(iter(frames))

    def flush(self) -> bool:
        """Send as much as the socket takes, and tell whether that was all."""
        with contextlib.suppress(BlockingIOError):
            while self._sending or self._queue:
                if self._sending:
                    sent = self.socket.send(self._sending, socket.MSG_DONTWAIT)
                    self._sending = self._sending[sent:]
                elif frame := next(self._queue[0], None):
                    header = _HEADER.pack(frame.kind, self.request, frame.value, len(frame.payload))
                    self._sending = memoryview(header + frame.payload)
                else:
                    self._queue.popleft()
            return True
        return False

    def receive(self) -> Frame | None:
        """The next answer to the current request, if a whole one has arrived."""
        while True:
            if len(self._received) >= _HEADER.size:
                kind, request, value, size = _HEADER.unpack_from(self._received)
                if not Kind.OUTPUT <= kind <= Kind.DONE or size > _LARGEST_ANSWER:
                    raise GarbledError
                if len(self._received) >= (end := _HEADER.size + size):
                    payload = bytes(self._received[_HEADER.size : end])
                    del self._received[:end]
                    if request == self.request:
                        return Frame(Kind(kind), value, payload)
                    continue
            try:
                self._received += self.socket.recv(_LARGEST_ANSWER, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return None

    def discard(self) -> None:
        """Forget all that is under way, in both directions. The guest must be stopped."""
        self.begin([])
        self._received.clear()
        self._sending = memoryview(b"")
        for end in (self.guest_end, self.socket):
            with contextlib.suppress(BlockingIOError):
                while end.recv(_LARGEST_ANSWER, socket.MSG_DONTWAIT):
                    pass

    def close(self) -> None:
        self.socket.close()
        self.guest_end.close()


class Port(Protocol):
    """A channel, with whatever watches over the kernel at its other end."""

    @property
    def channel(self) -> Channel: ...

    def poll(self, deadline: float, sources: Sequence[int] = ()) -> Frame | None:
        """The next answer; or None after a moment, or as soon as one of `sources` can be read."""
