"""Whose fault it is when a board does not do as it is told."""

from testwright.errors import InfrastructureError, SubjectError
from testwright.records.boards import BoardFacts


class BoardError(InfrastructureError):
    """The board or its lab failed, which says nothing about the kernel."""


class BoardBusy(BoardError):
    """Somebody else has it."""


class Quarantined(BoardError):
    def __init__(self, facts: BoardFacts) -> None:
        super().__init__(
            f"{facts.name} is quarantined: {facts.reason}",
            f"mend it, and run `testwright boards restore {facts.name}`",
        )


class LeaseLost(BoardError):
    """The board may be somebody else's by now."""


class KernelDidNotBoot(SubjectError):
    """The bootloader had the right files, and the kernel never started its first program."""

    def __init__(self, why: str, console: str = "") -> None:
        super().__init__(f"the kernel does not boot: {why}")
        self.why = why
        self.console = console
