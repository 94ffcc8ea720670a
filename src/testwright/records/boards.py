"""What is known of a lab board."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

Bootloader = Literal["uboot", "grub", "uefi"]
BoardState = Literal["free", "busy", "offline", "quarantined", "unusable"]


class BoardFacts(BaseModel):
    name: str
    state: BoardState = "free"
    reason: str = ""
    """Why it is not free."""
    architecture: str | None = None
    """None if its environment file does not say."""
    bootloader: Bootloader | None = None
    transports: list[Literal["ssh", "serial"]] = []
    power: str | None = None
    """The labgrid driver that switches it."""
    features: list[str] = []
    config: str = ""
    """The options that a kernel needs on it, as a fragment."""
    failures: int = 0
    """Failed provisionings since the last that worked."""
    last_used: datetime | None = None

    @property
    def usable(self) -> bool:
        """Now, or after a wait."""
        return self.state in ("free", "busy")


class BoardHealth(BaseModel):
    name: str
    healthy: bool | None
    """None if it was in use."""
    reason: str = ""
    console: str = ""
    """The end of it, if the check failed."""
