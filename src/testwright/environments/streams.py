"""Connects this process's standard streams to a command in a guest."""

import contextlib
import os
import select
import termios
import tty
from collections.abc import Iterator

from testwright.environments.channel import Frame, Kind, Port

STDIN, STDOUT, STDERR = range(3)
INPUT_CHUNK = 64 * 1024


def terminal_size() -> int:
    """In the form that the agent takes."""
    rows, columns = termios.tcgetwinsize(STDIN)
    return min(rows, 0x7FFF) << 16 | columns


@contextlib.contextmanager
def raw_terminal() -> Iterator[None]:
    before = termios.tcgetattr(STDIN)
    tty.setraw(STDIN, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSADRAIN, before)


def relay(port: Port, deadline: float, size: int | None) -> int:
    """Carry bytes until the command ends, and return its status. `size` is its terminal's."""
    input_open = True
    while True:
        # Input is read no faster than the guest takes it.
        wanted = [STDIN] if input_open and port.channel.flush() else []
        if wanted and select.select(wanted, [], [], 0)[0]:
            data = _read_input()
            input_open = bool(data)
            port.channel.send([Frame(Kind.INPUT, payload=data)])
        if size is not None and size != (size := terminal_size()):
            port.channel.send([Frame(Kind.RESIZE, size)])
        if frame := port.poll(deadline, wanted):
            if frame.kind == Kind.DONE:
                return frame.value
            _write_all(STDOUT if frame.kind == Kind.OUTPUT else STDERR, frame.payload)


def _read_input() -> bytes:
    try:
        return os.read(STDIN, INPUT_CHUNK)
    except OSError:  # nohup, for one, leaves an input that cannot be read
        return b""


def _write_all(stream: int, data: bytes) -> None:
    while data:
        select.select([], [stream], [])  # whoever shares the stream may have made it non-blocking
        data = data[os.write(stream, data) :]
