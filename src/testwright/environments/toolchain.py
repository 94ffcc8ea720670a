"""The compiler and binutils for an architecture: Debian's, or a vendor's."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from testwright.environments.machine import HOST_ARCHITECTURE, Machine, load_machine
from testwright.environments.sandbox import SYSTEM_FOLDERS, SYSTEM_PATH


class Toolchain(BaseModel, frozen=True, extra="forbid"):
    architecture: str = HOST_ARCHITECTURE
    cross_compile: str | None = None
    """A vendor's prefix: absolute, unless its programs are among the system's."""

    @property
    def machine(self) -> Machine:
        return load_machine(self.architecture)

    @property
    def prefix(self) -> str:
        return self.cross_compile or self.machine.kernel.cross_compile

    def program(self, name: str) -> str:
        """What to run for `gcc`, `objcopy` and their like, in a sandbox that shows `folders`."""
        return self.prefix + name

    def find(self, name: str) -> Path | None:
        found = shutil.which(self.program(name), path=SYSTEM_PATH)
        return Path(found) if found else None

    @property
    def folders(self) -> list[Path]:
        """A vendor's installation, which the sandbox has to show."""
        named = Path(self.program("gcc"))
        if not named.is_absolute():
            return []
        roots = dict.fromkeys(map(_installation_of, (named, named.resolve())))
        return [
            root
            for root in roots
            if root.is_dir() and not any(map(root.is_relative_to, SYSTEM_FOLDERS))
        ]

    @property
    def sysroots(self) -> list[Path]:
        """Where a vendor's installation keeps the target's libraries, as the common ones do."""
        triple = Path(self.prefix).name.removesuffix("-")
        places = (f"{triple}/sysroot", f"{triple}/libc", "sysroot")
        return [root / each for root in self.folders for each in places if (root / each).is_dir()]

    @property
    def identity(self) -> str:
        """Differs between compilers, and after an upgrade of one."""
        compiler = self.find("gcc")
        facts = compiler.stat() if compiler else None
        return f"{self.prefix} {facts and (facts.st_size, facts.st_mtime_ns)}"

    @property
    def for_programs(self) -> list["Toolchain"]:
        """Those to try in turn, since a vendor's compiler for kernels may have no C library."""
        return list(dict.fromkeys([self, Toolchain(architecture=self.architecture)]))

    @property
    def install_command(self) -> str:
        """For the architecture's compiler and C library in Debian."""
        packages = self.machine.packages
        return f"sudo apt-get install {packages.compiler} {packages.libc}"


HOST = Toolchain()


def _installation_of(compiler: Path) -> Path:
    """The folder above `bin`; Yocto has the compiler in `usr/bin/TRIPLET`, and needs all of it."""
    folder = compiler.parent
    programs = next((each for each in (folder, folder.parent) if each.name == "bin"), None)
    if not programs:
        return folder
    root = programs.parent.parent if programs.parent.name == "usr" else programs.parent
    # A home folder holds much besides.
    return programs if Path.home().is_relative_to(root) else root
