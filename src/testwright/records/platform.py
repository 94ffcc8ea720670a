"""What a kernel runs on. What is left out is the architecture's default, under emulation."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Transport = Literal["ssh", "serial"]


class LabBoard(BaseModel, frozen=True, extra="forbid"):
    environment: Path
    """A labgrid environment file."""
    target: str = "main"
    transport: Transport | None = None
    """Else SSH where the file has it."""


class Platform(BaseModel, frozen=True, extra="forbid"):
    machine: str | None = None
    """QEMU's name for it, with any options."""
    cpu: str | None = None
    cpus: int | None = None
    memory_mib: int | None = None
    peripherals: tuple[str, ...] = ()
    dtb: str | None = None
    """The artifact key of a device tree blob, or the path of a `.dts` in the kernel's tree."""
    memory_dump: bool = False
    board: LabBoard | None = None

    def for_replay(self) -> "Platform":
        """A dump or a board is asked for anew each time."""
        return self.model_copy(update={"memory_dump": False, "board": None})
