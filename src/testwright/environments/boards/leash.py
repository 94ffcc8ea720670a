"""Tells the process that works a board until when it may do so."""

import contextlib
import socket
import struct
import threading
import time

_DEADLINE = struct.Struct("d")


def now() -> float:
    """The same in every process, and it goes on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def extend(line: socket.socket, deadline: float) -> None:
    with contextlib.suppress(OSError):  # it has ended
        line.send(_DEADLINE.pack(deadline), socket.MSG_DONTWAIT)


class Leash:
    """The far end. The first deadline was sent before the process began."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._lock = threading.Lock()
        self._deadline: float = _DEADLINE.unpack(line.recv(_DEADLINE.size))[0]

    def is_slack(self) -> bool:
        with self._lock, contextlib.suppress(OSError):
            while message := self._line.recv(_DEADLINE.size, socket.MSG_DONTWAIT):
                self._deadline = max(self._deadline, *_DEADLINE.unpack(message))
        return now() >= self._deadline
