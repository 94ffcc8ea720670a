"""Decides how a guest is started: its accelerator, its memory and its kernel's arguments."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from testwright.environments import cpio
from testwright.environments.devices import Device
from testwright.environments.file_tree import PAGE
from testwright.environments.machine import MACHINES, Board, Machine, load_machine
from testwright.environments.programs import compiled
from testwright.environments.sandbox import Sandbox
from testwright.environments.userland import AGENT
from testwright.errors import InfrastructureError
from testwright.tool import Context

KVM_DEVICE = Path("/dev/kvm")

# What is left for the kernel's heap and for tests. More makes boots and restores slower.
_WORKING_MEMORY = 96 * 2**20

_KERNEL_ARGUMENTS = (
    f"rdinit={AGENT}",
    # The same addresses in every boot, so that two kernels' reports compare.
    "nokaslr",
    "norandmaps",
    # A panicked kernel spins until it is restored. A warning does not stop it.
    "oops=panic",
    "panic=0",
    "kasan_multi_shot",
    "sysrq_always_enabled",
    # QEMU's time stamp counter never goes back, so to the guest a restore is a leap forward that
    # these watchdogs take for a stall. The host's deadlines find hangs.
    "nosoftlockup",
    "rcupdate.rcu_cpu_stall_suppress=1",
    # The serial port is slow, so a boot prints only warnings, and the whole log if it panics.
    "loglevel=5",
    "panic_print=32",
    "log_buf_len=1M",
    "printk.time=1",
    "printk.devkmsg=on",
    # Slow, and of no use here.
    "mitigations=off",
    "cryptomgr.notests",
    "pty.legacy_count=0",
    # Whoever waits for a grace period would otherwise sleep for several ticks.
    "rcupdate.rcu_expedited=1",
)


@dataclass(frozen=True)
class Hardware:
    cpus: int = 1
    extra_memory_mib: int = 0
    devices: Sequence[Device] = ()
    """With any, the kernel needs PCI and VIRTIO_PCI."""
    counts_instructions: bool = False
    """If it is emulated, each takes a nanosecond of its clock, whatever the host is doing."""


@dataclass(frozen=True)
class BootPlan:
    machine: Machine
    board: Board
    cpus: int
    devices: Sequence[Device]
    accelerator: str
    sandbox: Sandbox
    loader: bytes
    kernel: Path
    kernel_entry: int
    initramfs: Path
    memory_mib: int
    arguments: Sequence[str]
    counts_instructions: bool = False


def accelerators(setting: str) -> list[str]:
    """The accelerators to try, in order."""
    if setting == "tcg":
        return ["tcg"]
    if os.access(KVM_DEVICE, os.R_OK | os.W_OK):
        return ["kvm", "tcg"] if setting == "auto" else ["kvm"]
    if setting == "auto":
        return ["tcg"]
    raise InfrastructureError(
        f"KVM was asked for, but {KVM_DEVICE} is missing or closed to you",
        "join the group `kvm`, or set TESTWRIGHT_ACCEL=tcg",
    )


def plan_boot(
    context: Context,
    accelerator: str,
    kernel: Path,
    initramfs: Path,
    arguments: Sequence[str],
    hardware: Hardware,
) -> BootPlan:
    machine = load_machine()
    kernel, initramfs = kernel.resolve(), initramfs.resolve()
    sandbox = Sandbox(
        context.settings.sandbox,
        readable=[kernel, initramfs],
        devices=[KVM_DEVICE] if accelerator == "kvm" else [],
    )
    facts = machine.accelerators[accelerator]
    counts_instructions = hardware.counts_instructions and accelerator == "tcg"
    if counts_instructions:
        facts = facts.counting()
    board = machine.pci_board if hardware.devices else machine.small_board
    own_arguments = [*machine.kernel_arguments, *board.kernel_arguments, *facts.kernel_arguments]
    if facts.clock_probe:
        own_arguments += _run_probe(context, MACHINES / facts.clock_probe)
    assert machine.loader
    with compiled(context, [MACHINES / machine.loader.source], machine.loader.flags) as program:
        loader = program.read_bytes()
    try:
        kernel_entry, kernel_end = _kernel_addresses(kernel)
        memory_mib = _memory_mib(kernel_end, initramfs, hardware.extra_memory_mib)
    except (OSError, ELFError, ValueError) as error:
        raise InfrastructureError(
            f"cannot boot {kernel} with {initramfs}: {error}", "build them again"
        ) from error
    return BootPlan(
        machine=machine,
        board=board,
        cpus=hardware.cpus,
        devices=hardware.devices,
        accelerator=accelerator,
        sandbox=sandbox,
        loader=loader,
        kernel=kernel,
        kernel_entry=kernel_entry,
        initramfs=initramfs,
        memory_mib=memory_mib,
        arguments=[*own_arguments, *_KERNEL_ARGUMENTS, *arguments],
        counts_instructions=counts_instructions,
    )


def _run_probe(context: Context, source: Path) -> list[str]:
    with compiled(context, [source]) as program:
        result = Sandbox(context.settings.sandbox, readable=[program]).run([program], timeout=60)
    if result.returncode:
        raise InfrastructureError(
            f"cannot measure the host's clock: {result.stderr.decode(errors='replace').strip()}",
            "keep TESTWRIGHT_HOME on a file system that lets programs run",
        )
    return result.stdout.decode().split()


def _kernel_addresses(kernel: Path) -> tuple[int, int]:
    """Where in memory it is entered, and where it ends."""
    with kernel.open("rb") as stream:
        image = ELFFile(stream)
        ends = [part["p_paddr"] + part["p_memsz"] for part in image.iter_segments("PT_LOAD")]
        return image["e_entry"], max(ends)


def _memory_mib(kernel_end: int, initramfs: Path, extra_mib: int) -> int:
    with initramfs.open("rb") as archive:
        unpacked = sum(header.size + PAGE for _, header in cpio.members(archive))
    # The archive is in memory while it is unpacked, into a tmpfs that gets half of the rest.
    needed = kernel_end + _WORKING_MEMORY + initramfs.stat().st_size + 2 * unpacked
    # KASAN's shadow takes an eighth, and the page structures a little more.
    return (needed + extra_mib * 2**20) * 6 // 5 // 2**20
