"""QEMU's command line for a machine, for a guest and for a trial of the machine alike."""

from collections.abc import Sequence

from testwright.environments.devices import backend_name
from testwright.environments.machine import Machine
from testwright.environments.platforms import Hardware, board_of

Option = tuple[str, str]


def hardware_options(
    machine: Machine, hardware: Hardware, accelerator: str, cpus: int, memory_mib: int
) -> list[Option]:
    """The caller adds a drive for each device that has one behind it."""
    board, facts = board_of(machine, hardware), machine.accelerators[accelerator]
    return [
        ("-machine", board.machine),
        ("-accel", facts.options),
        ("-cpu", hardware.platform.cpu or facts.cpu),
        ("-smp", str(cpus)),
        ("-m", f"{memory_mib}M"),
        ("-display", "none"),
        ("-nic", "none"),
        ("-chardev", "null,id=null"),
        *(("-global", default) for default in board.defaults),
        *(("-device", device) for device in (*board.devices, *machine.devices)),
    ]


def device_options(hardware: Hardware) -> list[Option]:
    devices = enumerate(hardware.all_devices)
    return [option for at, device in devices for option in device.options(backend_name(at))]


def command_line(machine: Machine, options: Sequence[Option]) -> list[str]:
    """It starts stopped."""
    words = [word for option in options for word in option]
    return [machine.emulator, "-nodefaults", "-no-user-config", "-S", *words]
