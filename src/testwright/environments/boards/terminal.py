"""Talks to a bootloader as a careful person would: reads past escapes, and checks each echo."""

import re
from collections.abc import Sequence
from typing import Protocol

from testwright import process
from testwright.environments.boards.errors import BoardError
from testwright.environments.boards.leash import now

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,32}[ -/]?[@-~]|[()][0-~]|[0-Z\\-~])|[\r\0\a]")
_UNFINISHED_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,32}[ -/]?|[()])?\Z")
# Half of the usual UART's buffer.
_BURST = 8
_ECHO_SECONDS = 1.0
_LONGEST_SETTLING = 10.0
_TRIES = 5
_KEPT_AT_EACH_END = 2**20
_OVERLAP = 4096


class Line(Protocol):
    def read(self, timeout: float) -> bytes: ...

    def write(self, data: bytes) -> None: ...


class Terminal:
    def __init__(self, line: Line, echo_seconds: float = _ECHO_SECONDS) -> None:
        self._line = line
        self._echo_seconds = echo_seconds
        self._burst = _BURST
        self._held = self._latest = b""
        self.text = ""
        """All that was shown. One character is one byte, so that offsets carry over."""
        self.seen = 0

    def shown_since(self, start: int) -> str:
        return self.text[start:].encode("latin-1").decode(errors="replace")

    def last_line(self) -> str:
        return "".join(self.shown_since(max(0, len(self.text) - 200)).strip().splitlines()[-1:])

    def hand_over(self, start: int) -> tuple[str, bytes]:
        """What was seen from `start` on, and the bytes that came after it, as they came."""
        lines = self.text.count("\n", self.seen)
        rest = b"\n".join(self._latest.split(b"\n")[-lines - 1 :])
        self.text = self.text[: self.seen]
        return self.shown_since(start), rest

    def send(self, keys: str) -> None:
        self._line.write(keys.encode())

    def listen(self, seconds: float) -> bool:
        """Until anything comes."""
        end = now() + seconds
        while not (data := self._line.read(min(0.1, max(0, end - now())))):
            process.raise_if_interrupted()
            if now() >= end:
                return False
        process.raise_if_interrupted()
        self._latest = self._latest[-_OVERLAP:] + data
        data = self._held + data
        unfinished = _UNFINISHED_ESCAPE.search(data)
        cut = unfinished.start() if unfinished else len(data)
        self._held = data[cut:]
        self.text += _ESCAPE.sub(b"", data[:cut]).decode("latin-1")
        if (excess := self.seen - 3 * _KEPT_AT_EACH_END) > 0:
            gap = excess + _KEPT_AT_EACH_END
            self.text = self.text[:_KEPT_AT_EACH_END] + self.text[_KEPT_AT_EACH_END + gap :]
            self.seen -= gap
        return True

    def settle(self, seconds: float) -> None:
        """Pass over all that comes before a silence."""
        end = now() + _LONGEST_SETTLING
        while self.listen(seconds) and now() < end:
            self.seen = len(self.text)
        self.seen = len(self.text)

    def expect(self, patterns: Sequence[str], seconds: float) -> re.Match[str] | None:
        """The earliest match of any, of which `.re.pattern` tells."""
        end = now() + seconds
        while True:
            found = (re.compile(pattern).search(self.text, self.seen) for pattern in patterns)
            if match := min(filter(None, found), key=re.Match.start, default=None):
                self.seen = match.end()
                return match
            self.seen = max(self.seen, len(self.text) - _OVERLAP)
            if now() > end or not self.listen(end - now()):
                return None

    def require(self, pattern: str, seconds: float, what: str) -> re.Match[str]:
        if match := self.expect([pattern], seconds):
            return match
        raise BoardError(f"{what} within {seconds:g} s; the console ends in {self.last_line()!r}")

    def enter(self, command: str, erase: str) -> None:
        """Type it at a prompt, and press Enter only once the board has shown all of it."""
        for attempt in range(_TRIES):
            # A wrong echo may come of taking a slow character for a lost one.
            if self._type(command, self._echo_seconds * 2**attempt / 8):
                if self._press_enter():
                    return
                break
            # A character at a time can overrun nothing, and shows which one was lost.
            self._burst = 1
            self.send(erase * 3)
            self.settle(self._echo_seconds)
        raise BoardError("its console does not take what is typed")

    def _type(self, command: str, patience: float) -> bool:
        self.settle(0)
        start, repeated = self.seen, False
        waits = [patience * 2**n for n in range(4)] if self._burst == 1 else [self._echo_seconds]
        for at in range(0, len(command), self._burst):
            wanted = command[: at + self._burst]
            for wait in waits:
                self.send(wanted[at:])
                end = now() + wait
                while len(self._echo(start)) < len(wanted) and now() < end:
                    self.listen(end - now())
                if len(self._echo(start)) >= len(wanted):
                    break
                repeated = True
            if self._echo(start) != wanted:
                return False
        self.settle(self._echo_seconds * repeated)
        return self._echo(start) == command

    def _echo(self, start: int) -> str:
        return self.shown_since(start).replace("\n", "")

    def _press_enter(self) -> bool:
        for _ in range(_TRIES):
            self.send("\r")
            if self.expect(["(?=\n)"], 3 * self._echo_seconds):
                return True
        return False
