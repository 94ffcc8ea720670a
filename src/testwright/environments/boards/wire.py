"""One boot of a board: carries the agent's frames, and finds out what happened when none comes."""

import contextlib
import os
import re
import select
import socket
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from testwright.environments import clock
from testwright.environments.boards.errors import BoardError
from testwright.environments.boards.link import Link, text_of
from testwright.environments.channel import Channel, Frame, GarbledError
from testwright.environments.console import HALTED, PANIC_BEGINS, PANIC_ENDS, Console
from testwright.environments.watch import GuestLost, Why
from testwright.process import raise_if_interrupted

_TICK_SECONDS = 0.05
_REDIAL_SECONDS = 1.0
_BACKLOG = 64 * 1024
_BUSY_SECONDS = 1.0
"""A line that has been silent for longer is not what holds an answer up."""
_SILENCE_SECONDS = 8.0
"""A kernel that does not answer a ping for so long has hung."""
_STALL_SECONDS = 120.0
_PRINTING_SECONDS = 15.0
"""What a request may spend on messages, which a slow console holds the kernel up for."""
_SECOND_CHANCES = 5
_RESTARTED = re.compile(r"reboot: Restarting system")
_RELAY_STARTED = re.compile(r"testwright-relay is ready")
_RELAY_FAILED = re.compile(r"testwright-relay cannot (.*)\n")


class Line(Protocol):
    def fileno(self) -> int: ...

    def read(self, timeout: float) -> bytes:
        """Empty if nothing came. Raises `BoardError` once the connection is gone."""

    def write(self, data: bytes) -> None: ...


class Wire:
    """Deadlines are in `clock.now`, from which it leaves out the time that the line takes."""

    def __init__(self, serial: Line, printed: str) -> None:
        self.channel, self.console = Channel(), Console()
        self.counts_line_time = False
        """For output without a limit, which would otherwise put its deadline off for ever."""
        self._serial, self._serial_link = serial, Link()
        self._line, self._link = serial, self._serial_link
        self._line_error: BoardError | None = None
        self._heard_at = self._moved_at = time.monotonic()
        self._deadline = self._grace = self._printing_left = 0.0
        self._mishaps = self._chances = 0
        os.write(self.console.descriptor, printed.encode())

    def close(self) -> None:
        self.channel.close()
        self.console.close()

    def await_relay(self, deadline: float) -> None:
        while not (self._link.characters_heard or _RELAY_STARTED.search(self.console.text())):
            self._idle(_TICK_SECONDS)
            if clock.now() > deadline:
                raise self._lost("timeout")

    def connect(self, dial: Callable[[], Line], seconds: float) -> None:
        """Carry the frames over SSH. The console is still read, and asked for signs of life."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._line, self._link, self._line_error = dial(), Link(), None
            while not (self._line_error or self._link.characters_heard or time.monotonic() > end):
                self._idle(_TICK_SECONDS)
            if self._link.characters_heard:
                return
            self._idle(_REDIAL_SECONDS)
        if not self.kernel_is_alive():
            raise self._lost(self._why_down() or "timeout")
        raise self._network_failure(f"SSH does not reach it within {seconds:g} s")

    def kernel_is_alive(self) -> bool:
        """Afterwards `console` holds all that the kernel printed before."""
        return self._answers(self._serial_link)

    def _idle(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._pump()
        self._raise_if_down()

    def poll(self, deadline: float, sources: Sequence[int] = ()) -> Frame | None:
        if deadline != self._deadline:
            self._deadline, self._grace, self._printing_left = deadline, 0, _PRINTING_SECONDS
            self._mishaps, self._chances = self._link.mishaps, _SECOND_CHANCES
            self._moved_at = time.monotonic()
        if clock.now() > max(deadline, self._grace):
            self._look_into_silence()
        try:
            if frame := self.channel.receive():
                return frame
        except GarbledError:
            raise self._lost("exit") from None
        if self._line_error and not self._link.arrived:
            self._look_into_silence()
        started, was_busy, printed = time.monotonic(), self._link.is_busy, self.console.size
        moved = self._pump(sources)
        now = time.monotonic()
        if (was_busy or self._link.is_busy) and now - self._heard_at < _BUSY_SECONDS:
            if now - self._moved_at > _STALL_SECONDS:
                raise _too_damaged()
            clock.leave_out(0 if self.counts_line_time else now - started)
        elif self.console.size > printed and self._printing_left > 0:
            self._printing_left -= now - started
            clock.leave_out(now - started)
        else:
            self._moved_at = now
        if not moved:  # answers sent before a crash come first
            self._raise_if_down()
        return None

    def _pump(self, sources: Sequence[int] = ()) -> bool:
        """Move what can be moved, waiting a moment at most. Tells whether any data got through."""
        raise_if_interrupted()
        link, agent = self._link, self.channel.guest_end
        progress, heard = link.progress, link.characters_heard
        self.channel.flush()
        with contextlib.suppress(BlockingIOError):
            if len(link.unsent) < _BACKLOG:
                link.unsent += agent.recv(_BACKLOG, socket.MSG_DONTWAIT)
        self._speak()
        lines = {self._serial.fileno(), *([] if self._line_error else [self._line.fileno()])}
        select.select([*lines, *sources], [], [], 0 if link.arrived else _TICK_SECONDS)
        characters = self._serial.read(0)
        self._serial_link.hear(characters)
        os.write(self.console.descriptor, text_of(characters))
        if self._line is not self._serial:
            self._on_own_line(lambda: link.hear(self._line.read(0)))
        self._speak()
        if link.characters_heard > heard:
            self._heard_at = time.monotonic()
        if link.progress > progress:
            self._moved_at = time.monotonic()
        handed = 0
        with contextlib.suppress(BlockingIOError):
            handed = agent.send(link.arrived, socket.MSG_DONTWAIT) if link.arrived else 0
            del link.arrived[:handed]
        return bool(handed)

    def _speak(self) -> None:
        now = time.monotonic()
        if characters := self._serial_link.speak(now):
            self._serial.write(characters)
        if self._line is not self._serial and (characters := self._link.speak(now)):
            self._on_own_line(lambda: self._line.write(characters))

    def _on_own_line(self, act: Callable[[], None]) -> None:
        """A connection also ends when the kernel dies, so that is not yet the lab's failure."""
        try:
            if not self._line_error:
                act()
        except BoardError as error:
            self._line_error = error

    def _answers(self, link: Link, *, trace: bool = False) -> bool:
        link.ping(trace=trace)
        heard, printed = link.characters_heard, self.console.size
        started = heard_at = time.monotonic()
        with clock.stopped():
            while not link.is_answered:
                self._pump()
                now = time.monotonic()
                printing = self.console.size > printed and now - started < _PRINTING_SECONDS
                if printing or link.characters_heard > heard:
                    heard, printed, heard_at = link.characters_heard, self.console.size, now
                ended = self._line_error and link is self._link
                if ended or now - heard_at > _SILENCE_SECONDS or self._why_down():
                    return link.is_answered
                if now - started > _STALL_SECONDS:
                    raise _too_damaged()
        return True

    def _look_into_silence(self) -> None:
        """Returns only if the line lost something, so that the answer may still come."""
        works = self._answers(self._link)
        if not works and self._line is not self._serial and self.kernel_is_alive():
            works = self._answers(self._link)  # it may have come back between the two questions
            if not works:
                raise self._network_failure("its SSH connection is lost")
        if works and self._link.mishaps > self._mishaps and self._chances:
            self._mishaps, self._chances = self._link.mishaps, self._chances - 1
            self._grace = clock.now() + _BUSY_SECONDS
            return
        if works and self._answers(self._link, trace=True) and self._line is not self._serial:
            self.kernel_is_alive()
        raise self._lost(self._why_down() or ("exit" if self._line_error else "timeout"), works)

    def _network_failure(self, what: str) -> BoardError:
        return BoardError(
            f"the board's kernel is alive, but {what}"
            + (f" ({self._line_error.cause})" if self._line_error else ""),
            "check the lab's network and the kernel's driver for it, or use --transport serial",
        )

    def _why_down(self) -> Why | None:
        last_lines = self.console.last_lines()
        if PANIC_ENDS.search(last_lines):
            return "panic"
        return "exit" if HALTED.search(last_lines) or _RESTARTED.search(last_lines) else None

    def _raise_if_down(self) -> None:
        if why := self._why_down():
            raise self._lost(why)
        if failure := _RELAY_FAILED.search(self.console.last_lines()):
            raise BoardError(f"the board's relay cannot {failure[1]}", "check the kernel's options")

    def _lost(self, why: Why, alive: bool = False) -> GuestLost:
        text = self.console.text()
        state = f"the board's kernel {'still answers' if alive else 'no longer answers'}"
        return GuestLost("panic" if PANIC_BEGINS.search(text) else why, text, state)


def _too_damaged() -> BoardError:
    return BoardError(
        f"the board sends, but nothing whole has got through for {_STALL_SECONDS:g} s",
        "see that its serial line carries all 8 bits in both directions, or use --transport ssh",
    )
