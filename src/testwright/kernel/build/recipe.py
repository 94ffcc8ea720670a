"""Everything that decides what a kernel build produces."""

import hashlib
import re
from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from testwright.environments.machine import HOST_ARCHITECTURE, Machine, load_machine
from testwright.environments.toolchain import Toolchain
from testwright.errors import UsageError
from testwright.kernel.source import Snapshot, SourceTree

DRIVER_FOLDER = "testwright"
RULES_FILE = "scripts/Makefile.lib"
_OWN_VARIABLES = {"O", "M", "KBUILD_OUTPUT", "KBUILD_EXTMOD", "KCONFIG_CONFIG", "ARCH", "SRCARCH"}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class BuildOptions(BaseModel):
    """The user's say in the build. Configuration files are held as their text."""

    model_config = ConfigDict(frozen=True)

    architecture: str = HOST_ARCHITECTURE
    cross_compile: str | None = None
    """In place of the prefix of Debian's compiler."""
    defconfig: str | None = None
    config: str | None = None
    fragments: tuple[str, ...] = ()
    llvm: bool = False
    make_arguments: tuple[str, ...] = ()
    detectors: tuple[Literal["kcsan", "lockdep"], ...] = ()
    boot_image: bool = False
    """Whether to make what a board's bootloader starts, too."""
    sanitizers: bool = True
    """Without them, the kernel is one to benchmark."""

    device_tree: str | None = None
    """The path of a blob that must compile too, as for a finding about it."""

    def check(self) -> None:
        if self.defconfig and self.config is not None:
            raise UsageError("--defconfig and --config both name a starting point", "give one")
        for argument in self.make_arguments:
            assignment = re.match(r"(\w+)\+?=", argument)
            if not assignment:
                raise UsageError(f"--make-arg {argument!r} is no assignment", "write NAME=VALUE")
            if assignment[1] in _OWN_VARIABLES:
                raise UsageError(
                    f"--make-arg cannot set {assignment[1]}",
                    "leave it out: the kernel is built in the cache, and --arch says for what",
                )

    @property
    def machine(self) -> Machine:
        return load_machine(self.architecture)

    @property
    def toolchain(self) -> Toolchain:
        return Toolchain(architecture=self.architecture, cross_compile=self.cross_compile)

    @property
    def source_arch(self) -> str:
        return self.machine.kernel.source_arch

    @property
    def variables(self) -> list[str]:
        facts = self.machine.kernel
        prefix = self.toolchain.prefix
        cross = [f"CROSS_COMPILE={prefix}"] if prefix else []
        return [f"ARCH={facts.make_arch}", *cross, *["LLVM=1"] * self.llvm, *self.make_arguments]

    @property
    def toolchain_folders(self) -> list[Path]:
        """What the prefix and make arguments point into, which the sandbox has to show."""
        named = re.findall(r"^\w+\+?=(/\S+)", "\n".join(self.make_arguments), re.MULTILINE)
        folders = [Path(path) if Path(path).is_dir() else Path(path).parent for path in named]
        roots = [folder.parent if folder.name == "bin" else folder for folder in folders]
        roots += self.toolchain.folders
        return [root for root in roots if root.is_dir() and root != Path("/")]


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: Snapshot
    config: str
    """The artifact key of a settled .config."""
    appendices: dict[str, str] = {}
    """Text to add to the end of a source file, or the text of a new file."""
    bare: bool = False
    """The source as it is, without the call driver, which not every configuration can build."""

    def plus(self, appendices: dict[str, str]) -> "Recipe":
        return self.model_copy(update={"appendices": self.appendices | appendices})


def overlay(
    source: SourceTree, appendices: dict[str, str], options: BuildOptions
) -> dict[str, bytes]:
    """The files that a build sees in place of the source's: the appendices, and the driver."""
    package = resources.files(__package__)
    driver = package.joinpath("driver")
    additions = {f"{DRIVER_FOLDER}/{file.name}": file.read_text() for file in driver.iterdir()}
    additions["Kbuild"] = f"obj-y += {DRIVER_FOLDER}/\n"
    if flags := options.machine.kernel.driver_flags:
        additions[f"{DRIVER_FOLDER}/Kbuild"] += f"ccflags-y += {flags}\n"
    additions |= appendices
    rules = package.joinpath("kcsan.mk" if "kcsan" in options.detectors else "stacks.mk")
    additions[RULES_FILE] = additions.get(RULES_FILE, "") + rules.read_text()
    return {
        path: (source.read(path) + b"\n" if path in source else b"") + text.encode()
        for path, text in additions.items()
    }
