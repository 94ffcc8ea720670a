"""What this host lacks to build for an architecture, and to emulate a platform of it."""

import functools
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from testwright import meter
from testwright.config import Settings
from testwright.environments.devices import backend_name
from testwright.environments.machine import load_machine
from testwright.environments.platforms import MEMORY_MIB, Hardware, check_platform
from testwright.environments.programs import library_of
from testwright.environments.qemu_options import command_line, device_options, hardware_options
from testwright.environments.sandbox import SYSTEM_PATH, Sandbox
from testwright.environments.toolchain import Toolchain
from testwright.errors import InfrastructureError, UsageError
from testwright.records.platform import Platform


@dataclass(frozen=True)
class Need:
    name: str
    package: str
    present: Callable[[], bool]


class Obstacle(NamedTuple):
    reason: str
    packages: tuple[str, ...] = ()
    """Debian's, which remove it."""


def which(program: str) -> str | None:
    # The sandbox shows the system's folders alone, so a copy elsewhere on PATH is of no use.
    return shutil.which(program, path=SYSTEM_PATH)


def need_of_programs(name: str, package: str, *programs: str) -> Need:
    return Need(name, package, lambda: all(map(which, programs or [name])))


def need_of_files(name: str, package: str, *patterns: str) -> Need:
    """Any one of them, under /usr."""
    return Need(name, package, lambda: any(any(Path("/usr").glob(each)) for each in patterns))


def install_command(needs: Iterable[Need]) -> str:
    return f"sudo apt-get install {' '.join(dict.fromkeys(need.package for need in needs))}"


def needs_of(architecture: str) -> tuple[Need, Need, Need]:
    """Debian's compiler, C library and emulator."""
    machine = load_machine(architecture)
    prefix, packages = machine.kernel.cross_compile, machine.packages
    folders = [machine.library_folders[0].lstrip("/")]
    folders.append(f"{prefix.removesuffix('-')}/lib" if prefix else "lib*")
    return (
        need_of_programs(f"{prefix}gcc", packages.compiler),
        need_of_files(
            f"static libc for {architecture}" if prefix else "static libc",
            packages.libc,
            *(f"{folder}/libc.a" for folder in folders),
        ),
        need_of_programs(machine.emulator, packages.emulator),
    )


def missing_for(toolchain: Toolchain, sandbox_kind: str, *, emulated: bool = True) -> list[Need]:
    """A vendor's toolchain that has a C library needs nothing of Debian's beside it."""
    *for_programs, emulator = needs_of(toolchain.architecture)
    missing = [need for need in for_programs if not need.present()]
    if missing and toolchain.cross_compile and library_of(sandbox_kind, toolchain, "libc.a"):
        missing = []
    return missing + [emulator] * (emulated and not emulator.present())


def obstacles(settings: Settings, toolchain: Toolchain, platform: Platform) -> list[Obstacle]:
    """None, if this host can build for the platform and, unless it is a board, emulate it."""
    found = [
        Obstacle(f"this machine lacks {need.name}", (need.package,))
        for need in missing_for(toolchain, settings.sandbox, emulated=not platform.board)
    ]
    if toolchain.cross_compile and not toolchain.find("gcc"):
        found.append(Obstacle(f"this machine lacks {toolchain.program('gcc')}"))
    try:
        check_platform(toolchain.architecture, platform)
        if not platform.board and which(toolchain.machine.emulator):
            refusal = _refusal(toolchain.architecture, platform, settings.sandbox)
            found += [Obstacle(refusal)] * bool(refusal)
    except (UsageError, InfrastructureError) as error:
        found.append(Obstacle(str(error)))
    own_mib = meter.installed_memory_mb()
    if not platform.board and (platform.memory_mib or 0) > own_mib:
        found.append(Obstacle(f"this machine has only {own_mib} MiB of memory"))
    return found


@functools.cache
def _refusal(architecture: str, platform: Platform, sandbox_kind: str) -> str:
    """QEMU puts the machine together, and is told to quit before it runs anything."""
    machine, hardware = load_machine(architecture), Hardware(platform=platform)
    options = hardware_options(machine, hardware, "tcg", platform.cpus or 1, 2 * MEMORY_MIB[0])
    for position, device in enumerate(hardware.all_devices):
        if device.backend == "drive":
            options.append(("-blockdev", f"null-co,node-name={backend_name(position)}"))
    options += [*device_options(hardware), ("-monitor", "stdio")]
    done = Sandbox(sandbox_kind).run(command_line(machine, options), timeout=60, stdin=b"quit\n")
    if not done.returncode:
        return ""
    lines = done.stderr.decode(errors="replace").splitlines()
    errors = (each for each in lines if "warning: " not in each)
    said = " ".join(each.removeprefix(f"{machine.emulator}: ") for each in errors)
    return f"{machine.emulator} refuses it: {said or f'status {done.returncode}'}"
