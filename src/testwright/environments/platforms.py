"""Turns a `Platform` into the hardware of a guest. Whatever could reach the host is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from testwright.environments.devices import PLAIN_VALUE, Device
from testwright.environments.machine import Board, Machine, load_machine
from testwright.errors import UsageError
from testwright.records.platform import Platform

MOST_CPUS = 64
MEMORY_MIB = range(64, 65536 + 1)
_MOST_PERIPHERALS = 16
# Every default kernel takes this many.
_USUAL_CPUS = 8
_CPU = re.compile(rf"(?!help\b){PLAIN_VALUE}(,[+-]?{PLAIN_VALUE}(={PLAIN_VALUE})?){{0,64}}")


@dataclass(frozen=True)
class Hardware:
    cpus: int = 1
    extra_memory_mib: int = 0
    devices: Sequence[Device] = ()
    """With any, the kernel needs PCI and VIRTIO_PCI."""
    counts_instructions: bool = False
    """If it is emulated, each takes a nanosecond of its clock, whatever the host is doing."""
    platform: Platform = field(default_factory=Platform)
    """What the user asks for, which wins over the above."""
    device_tree: bytes | None = None

    @property
    def all_devices(self) -> list[Device]:
        """Peripherals come last, so that a scene's devices keep their names in the guest."""
        return [*self.devices, *map(Device.parse, self.platform.peripherals)]

    def on(self, platform: Platform, device_tree: bytes | None) -> "Hardware":
        return replace(self, platform=platform, device_tree=device_tree)


def check_platform(architecture: str, platform: Platform) -> None:
    """Raises `UsageError` for what no emulated guest can be. It does not ask QEMU."""
    machine = load_machine(architecture)
    if platform.dtb and machine.loader:
        raise UsageError(f"{machine.kernel.a('kernel')} takes no device tree", "leave it out")
    if platform.board:
        return
    if len(platform.peripherals) > _MOST_PERIPHERALS:
        raise UsageError(f"a guest has at most {_MOST_PERIPHERALS} peripherals", "name fewer")
    board_of(machine, Hardware(platform=platform))
    if platform.cpu is not None and not _CPU.fullmatch(platform.cpu):
        raise UsageError(
            f"{platform.cpu[:80]!r} names no processor",
            f"write MODEL[,FEATURE=VALUE]..., with a model of `{machine.emulator} -cpu help`",
        )
    for feature in machine.processor.unsaved_features:
        if re.search(rf"(?i),\+?{feature}(?!=(off|false|no?)\b)", platform.cpu or ""):
            raise UsageError(f"QEMU cannot restore a guest that has {feature}", "leave it out")
    if platform.cpus is not None and not 1 <= platform.cpus <= MOST_CPUS:
        raise UsageError(
            f"a guest cannot have {platform.cpus} processors", f"give 1 to {MOST_CPUS}"
        )
    if platform.memory_mib is not None and platform.memory_mib not in MEMORY_MIB:
        raise UsageError(
            f"a guest cannot have {platform.memory_mib} MiB of memory",
            f"give {MEMORY_MIB[0]} to {MEMORY_MIB[-1]}",
        )


def board_of(machine: Machine, hardware: Hardware) -> Board:
    """With the user's name and options in its `machine`."""
    needs_pci = bool(hardware.all_devices)
    if hardware.platform.machine is None:
        return next(each for each in machine.boards if each.pci or not needs_pci)
    name, *settings = hardware.platform.machine.split(",")
    board = next((each for each in machine.boards if re.fullmatch(each.names, name)), None)
    if not board:
        raise UsageError(
            f"a guest for {machine.kernel.title} cannot be the machine {name[:80]!r}",
            f"use {' or '.join(each.name for each in machine.boards)}",
        )
    for setting in settings:
        key, _, value = setting.partition("=")
        if key not in board.properties or not re.fullmatch(PLAIN_VALUE, value):
            allowed = f"give a plain word as the value of one of {', '.join(board.properties)}"
            raise UsageError(
                f"the machine {name} cannot have {setting[:80]!r}",
                allowed if board.properties else "it takes no options",
            )
    own = board.machine.split(",")[1:]
    return board.model_copy(update={"machine": ",".join([name, *own, *settings])})


def config_for(architecture: str, platform: Platform) -> str:
    """The fragment with which a kernel can use all of an emulated platform. It may be empty."""
    if platform.board:
        return ""
    hardware = Hardware(platform=platform)
    options = [*board_of(load_machine(architecture), hardware).options]
    options += ["SMP"] * ((platform.cpus or 1) > 1)
    for device in hardware.all_devices:
        options += ["PCI", "VIRTIO_PCI", *device.drivers]
    lines = [f"CONFIG_{name}=y\n" for name in dict.fromkeys(options)]
    if (platform.cpus or 0) > _USUAL_CPUS:
        lines.append(f"CONFIG_NR_CPUS={MOST_CPUS}\n")
    return "".join(lines)
