"""A scene, as its TOML file gives it. Findings store it, so later releases must still read it."""

from pydantic import BaseModel, ConfigDict, Field

SCRATCH = "/scratch"
DEFAULT_FOLDER = f"{SCRATCH}/default"
"""An empty tmpfs that every stage has."""


class Disk(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    size_mib: int = Field(gt=0, le=512)
    make: list[str] = []
    """Formats an image on the host, in the sandbox. `{image}` stands for its path."""
    package: str = ""
    """The Debian package that has that program."""


class Scene(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    """Its file's name, less `.toml`."""
    description: str = ""
    files: list[str] = []
    """It is set for a change to a file that matches one of these, and none that starts with `!`.

    With none, it always is.
    """
    include: list[str] = []
    """Scenes that are set with it, and before it."""
    options: list[str] = []
    """What the kernel needs, as conditions in Kconfig's syntax."""
    devices: list[str] = []
    """For QEMU's `-device`."""
    kernel_arguments: list[str] = []
    disk: Disk | None = None
    mounts: bool = False
    """`setup` mounts a file system on `$FOLDER`, and programs that use files run there."""
    setup: str = ""
    """For the guest's `sh -e`, with `$DISK` and `$FOLDER` set."""
    headers: list[str] = []
    """Where its programs' constants are defined, such as `linux/fs.h`."""
    programs: str = ""

    @property
    def folder(self) -> str:
        return f"{SCRATCH}/{self.name}" if self.mounts else DEFAULT_FOLDER
