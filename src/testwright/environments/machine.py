"""The facts of one architecture, which are kept in `machines/`."""

import functools
import tomllib
from pathlib import Path

from pydantic import BaseModel

from testwright.errors import UsageError

MACHINES = Path(__file__).parent / "machines"
HOST_ARCHITECTURE = "x86_64"


class Accelerator(BaseModel, frozen=True, extra="forbid"):
    options: str
    cpu: str
    kernel_arguments: list[str] = []
    clock_probe: str | None = None
    counting_arguments: list[str] | None = None
    """In place of those two, where the clock counts instructions."""

    def counting(self) -> "Accelerator":
        if self.counting_arguments is None:
            return self
        changed = {"kernel_arguments": self.counting_arguments, "clock_probe": None}
        return self.model_copy(update=changed)


class Loader(BaseModel, frozen=True, extra="forbid"):
    source: str
    flags: list[str]
    entry_slot: int


class Board(BaseModel, frozen=True, extra="forbid"):
    machine: str
    devices: list[str]
    defaults: list[str] = []
    kernel_arguments: list[str] = []


class KernelFacts(BaseModel, frozen=True, extra="forbid"):
    title: str
    """Its name in a sentence."""
    aliases: list[str] = []
    """Further names that `--arch` takes, among them the first word of its compilers' prefixes."""
    make_arch: str
    source_arch: str
    """Its folder under `arch/`."""
    boot_image: str = "Image"
    """The make target, in `arch/*/boot`, that a bootloader starts."""
    cross_compile: str
    """The prefix of Debian's compiler for it; empty for the host's own."""
    config: str
    """What a guest cannot do without. It wins over a user's configuration."""
    small_config: str = ""
    """Its part of the default kernel."""

    @property
    def a_kernel(self) -> str:
        return f"{'an' if self.title[0] in 'aeioux' else 'a'} {self.title} kernel"


class Packages(BaseModel, frozen=True, extra="forbid"):
    """Debian's, on the host."""

    compiler: str
    binutils: str
    libc: str
    emulator: str
    debugger: str


class Machine(BaseModel, frozen=True, extra="forbid"):
    kernel: KernelFacts
    emulator: str
    packages: Packages
    small_board: Board
    pci_board: Board
    devices: list[str]
    idle_marker: str
    elf_machine: str
    library_folders: list[str]
    kernel_arguments: list[str]
    loader: Loader | None = None
    accelerators: dict[str, Accelerator]


@functools.cache
def architectures() -> tuple[str, ...]:
    """The host's first."""
    names = {file.stem for file in MACHINES.glob("*.toml")} - {"devices", HOST_ARCHITECTURE}
    return (HOST_ARCHITECTURE, *sorted(names))


def architecture_of(elf_machine: str) -> str | None:
    known = (name for name in architectures() if load_machine(name).elf_machine == elf_machine)
    return next(known, None)


@functools.cache
def load_machine(architecture: str = HOST_ARCHITECTURE) -> Machine:
    if architecture not in architectures():
        raise UsageError(
            f"there is no architecture {architecture[:80]!r}",
            f"use one of {', '.join(architectures())}",
        )
    facts = tomllib.loads((MACHINES / f"{architecture}.toml").read_text(encoding="utf-8"))
    return Machine.model_validate(facts)


def find_architecture(word: str) -> str | None:
    """By its name or an alias."""
    names = {n: (n, *load_machine(n).kernel.aliases) for n in architectures()}
    return next((name for name, known in names.items() if word.lower() in known), None)


def architecture_named(word: str) -> str:
    if name := find_architecture(word):
        return name
    raise UsageError(
        f"there is no architecture {word[:80]!r}", f"use one of {', '.join(architectures())}"
    )
