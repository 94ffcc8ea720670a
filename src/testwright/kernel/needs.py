"""What a machine needs to check a kernel, and the Debian package that brings each thing."""

import shutil
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from testwright.environments.abilities import Need as Need
from testwright.environments.abilities import install_command as install_command
from testwright.environments.abilities import (
    missing_for,
    need_of_files,
    need_of_programs,
    needs_of,
    which,
)
from testwright.environments.toolchain import HOST, Toolchain
from testwright.errors import InfrastructureError


def _static_busybox() -> bool:
    path = which("busybox")
    if not path:
        return False
    with Path(path).open("rb") as file:
        try:
            return not any(ELFFile(file).iter_segments("PT_INTERP"))
        except ELFError:
            return False


_FOR_ANY_KERNEL = (
    Need("git", "git", lambda: bool(shutil.which("git"))),
    need_of_programs("make", "make"),
    need_of_programs("gcc", "gcc"),
    need_of_programs("gcov", "gcc"),
    need_of_programs("binutils", "binutils", "as", "ld", "ar", "nm", "objcopy", "objdump"),
    need_of_programs("flex", "flex"),
    need_of_programs("bison", "bison"),
    need_of_programs("bc", "bc"),
    need_of_programs("diff", "diffutils"),
    need_of_programs("perl", "perl"),
    need_of_programs("lz4", "lz4"),
    need_of_files("libelf headers", "libelf-dev", "include/gelf.h"),
    need_of_files("libssl headers", "libssl-dev", "include/openssl/ssl.h"),
)
_BUSYBOX = Need("static busybox", "busybox-static", _static_busybox)
_, _LIBC, _EMULATOR = needs_of(HOST.architecture)
REQUIRED = (*_FOR_ANY_KERNEL, _LIBC, _BUSYBOX, _EMULATOR)
FOR_LLVM = (
    need_of_programs("clang", "clang"),
    need_of_programs("lld", "lld", "ld.lld"),
    need_of_programs("llvm", "llvm", "llvm-ar", "llvm-nm", "llvm-objcopy", "llvm-cov"),
)
# Each formats the disk of a shipped scene, which is left out without it.
FOR_DISKS = (
    need_of_programs("mkfs.ext4", "e2fsprogs", "mkfs.ext4", "mkfs.ext2"),
    need_of_programs("mkfs.fat", "dosfstools"),
    need_of_programs("mkfs.btrfs", "btrfs-progs"),
    need_of_programs("mkfs.xfs", "xfsprogs"),
    need_of_programs("mkfs.f2fs", "f2fs-tools"),
    need_of_programs("mkfs.exfat", "exfatprogs"),
    need_of_programs("mkfs.minix", "util-linux"),
    need_of_programs("mkfs.jfs", "jfsutils"),
    need_of_programs("mkfs.nilfs2", "nilfs-tools"),
    need_of_programs("mkudffs", "udftools"),
    need_of_programs("mksquashfs", "squashfs-tools"),
)
FOR_SCANS = (need_of_programs("spatch", "coccinelle libpython3-dev"),)
FOR_DEBUGGING = (Need("gdb", "gdb", lambda: bool(shutil.which("gdb"))),)


def for_architecture(architecture: str) -> tuple[Need, ...]:
    """Beyond `REQUIRED`."""
    return () if architecture == HOST.architecture else needs_of(architecture)


def require(
    llvm: bool = False,
    toolchain: Toolchain = HOST,
    sandbox_kind: str = "bubblewrap",
    *,
    emulated: bool = True,
) -> None:
    """Name all that is missing at once. The sandbox speaks for itself when it is first used."""
    needs = (*_FOR_ANY_KERNEL, *FOR_LLVM * llvm, *[_BUSYBOX] * (not toolchain.prefix))
    missing = [need for need in needs if not need.present()]
    missing += missing_for(toolchain, sandbox_kind, emulated=emulated)
    if missing:
        raise InfrastructureError(
            f"this machine lacks {', '.join(dict.fromkeys(need.name for need in missing))}",
            f"run `{install_command(missing)}`",
        )
