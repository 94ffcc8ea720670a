"""What the dialogues with all bootloaders share."""

import abc
import re
from pathlib import Path

from testwright.environments.boards.delivery import Delivery
from testwright.environments.boards.errors import BoardError
from testwright.environments.boards.leash import now
from testwright.environments.boards.terminal import Terminal
from testwright.environments.boards.wiring import Wiring
from testwright.errors import UsageError

_KEY_SECONDS = 0.25
_NO_ROOM = re.compile("overwrite reserved memory|out of memory|can(?:not|'t) allocate")


class Dialogue(abc.ABC):
    title: str
    prompt: str
    countdown: str
    """What it shows before it boots by itself."""
    interrupt: str
    erase = "\x15"

    def __init__(
        self, terminal: Terminal, wiring: Wiring, delivery: Delivery, seconds: float
    ) -> None:
        self.terminal, self.wiring, self.delivery = terminal, wiring, delivery
        self.seconds = seconds

    @abc.abstractmethod
    def prepare(self, files: dict[str, Path], command_line: str, nonce: str) -> None:
        """While the board is off, since it may read a shared folder only as it starts."""

    @abc.abstractmethod
    def load(self) -> None:
        """At the prompt. Raises `BoardError` unless the files that were prepared are reached."""

    @abc.abstractmethod
    def start(self) -> None:
        """Hand over to the kernel."""

    def questions(self) -> dict[str, str]:
        """What else it may ask on the way to its prompt, and the answers."""
        return {}

    def reach_prompt(self) -> None:
        terminal, end, counting = self.terminal, now() + self.seconds, False
        questions = self.questions()
        patterns = [self.prompt, self.countdown, *questions, r"Linux version \d", r"login: \Z"]
        while now() < end:
            match = terminal.expect(patterns, _KEY_SECONDS)
            seen = match.re.pattern if match else None
            if seen == self.prompt:
                terminal.settle(_KEY_SECONDS)
                if self.interrupt.isprintable():  # one too many would begin the next command
                    terminal.send(self.erase * 3)
                    terminal.settle(_KEY_SECONDS)
                return
            if seen in questions:
                counting = False
                terminal.send(questions[seen])
            elif seen not in (None, self.countdown):
                raise BoardError(f"it booted its own kernel, and did not stop in {self.title}")
            elif seen or (counting and not questions):  # the key may get lost
                counting = True
                terminal.send(self.interrupt)
        last = terminal.last_line()
        ending = f"the console ends in {last!r}" if last else "the console is silent"
        raise BoardError(f"no prompt of {self.title} came within {self.seconds:g} s; {ending}")

    def failure(self, complaint: str) -> BoardError | UsageError:
        """No board may be quarantined for what is too large for it."""
        if _NO_ROOM.search(complaint):
            return UsageError(
                f"the files do not fit in the board's memory: {complaint}",
                "copy less, or turn KASAN off with --fragment",
            )
        return BoardError(complaint)

    def enter(self, command: str) -> None:
        self.terminal.enter(command, self.erase)

    def run_script(self, command: str, nonce: str) -> str:
        """One that `prepare` made, which ends by saying so. Returns what it printed."""
        terminal = self.terminal
        self.enter(command)
        start = terminal.seen
        terminal.require(self.prompt, self.seconds, f"{self.title} did not finish `{command}`")
        said = terminal.text[start : terminal.seen]
        if f"testwright-done-{nonce}" not in said:
            words = " ".join(said.strip().splitlines()[:-1])[-200:].strip()
            raise BoardError(f"{self.title} did not get the files of this boot: {words}")
        return said
