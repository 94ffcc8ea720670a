"""What a machine needs to check a kernel, and the Debian package that brings each thing."""

import functools
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from testwright.environments.machine import load_machine
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.environments.toolchain import HOST, Toolchain
from testwright.errors import InfrastructureError


@dataclass(frozen=True)
class Need:
    name: str
    package: str
    present: Callable[[], bool]


def _which(program: str) -> str | None:
    # The sandbox shows the system's folders alone, so a copy elsewhere on PATH is of no use.
    return shutil.which(program, path=SYSTEM_PATH)


def _programs(name: str, package: str, *programs: str) -> Need:
    return Need(name, package, lambda: all(map(_which, programs or [name])))


def _in_usr(*patterns: str) -> bool:
    return any(any(Path("/usr").glob(pattern)) for pattern in patterns)


def _static_busybox() -> bool:
    path = _which("busybox")
    if not path:
        return False
    with Path(path).open("rb") as file:
        try:
            return not any(ELFFile(file).iter_segments("PT_INTERP"))
        except ELFError:
            return False


REQUIRED = (
    Need("git", "git", lambda: bool(shutil.which("git"))),
    _programs("make", "make"),
    _programs("gcc", "gcc"),
    _programs("gcov", "gcc"),
    _programs("binutils", "binutils", "as", "ld", "ar", "nm", "objcopy", "objdump"),
    _programs("flex", "flex"),
    _programs("bison", "bison"),
    _programs("bc", "bc"),
    _programs("diff", "diffutils"),
    _programs("perl", "perl"),
    _programs("lz4", "lz4"),
    Need("libelf headers", "libelf-dev", functools.partial(_in_usr, "include/gelf.h")),
    Need("libssl headers", "libssl-dev", functools.partial(_in_usr, "include/openssl/ssl.h")),
    Need(
        "static libc",
        "libc6-dev",
        functools.partial(_in_usr, "lib/x86_64-linux-gnu/libc.a", "lib*/libc.a"),
    ),
    Need("static busybox", "busybox-static", _static_busybox),
    _programs("qemu-system-x86_64", "qemu-system-x86"),
)
FOR_LLVM = (
    _programs("clang", "clang"),
    _programs("lld", "lld", "ld.lld"),
    _programs("llvm", "llvm", "llvm-ar", "llvm-nm", "llvm-objcopy", "llvm-cov"),
)
# Each formats the disk of a shipped scene, which is left out without it.
FOR_DISKS = (
    _programs("mkfs.ext4", "e2fsprogs", "mkfs.ext4", "mkfs.ext2"),
    _programs("mkfs.fat", "dosfstools"),
    _programs("mkfs.btrfs", "btrfs-progs"),
    _programs("mkfs.xfs", "xfsprogs"),
    _programs("mkfs.f2fs", "f2fs-tools"),
    _programs("mkfs.exfat", "exfatprogs"),
    _programs("mkfs.minix", "util-linux"),
    _programs("mkfs.jfs", "jfsutils"),
    _programs("mkfs.nilfs2", "nilfs-tools"),
    _programs("mkudffs", "udftools"),
    _programs("mksquashfs", "squashfs-tools"),
)
FOR_DEBUGGING = (Need("gdb", "gdb", lambda: bool(shutil.which("gdb"))),)


def install_command(needs: Iterable[Need]) -> str:
    return f"sudo apt-get install {' '.join(dict.fromkeys(need.package for need in needs))}"


def for_architecture(architecture: str) -> tuple[Need, ...]:
    """Beyond `REQUIRED`. Debian's compiler builds the guest's programs, even beside an SDK."""
    machine = load_machine(architecture)
    if not (prefix := machine.kernel.cross_compile):
        return ()
    triple = prefix.removesuffix("-")
    return (
        _programs(f"{prefix}gcc", machine.packages.compiler),
        Need(
            f"static libc for {architecture}",
            machine.packages.libc,
            functools.partial(_in_usr, f"{triple}/lib/libc.a", f"lib/{triple}/libc.a"),
        ),
        _programs(machine.emulator, machine.packages.emulator),
    )


def require(llvm: bool = False, toolchain: Toolchain = HOST) -> None:
    """Name all that is missing at once. The sandbox speaks for itself when it is first used."""
    needs = REQUIRED + for_architecture(toolchain.architecture) + (FOR_LLVM if llvm else ())
    if missing := [need for need in needs if not need.present()]:
        raise InfrastructureError(
            f"this machine lacks {', '.join(need.name for need in missing)}",
            f"run `{install_command(missing)}`",
        )
