"""A booted kernel with its scenes set, and a snapshot of that."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from testwright.environments.devices import Device
from testwright.environments.guest import BootFailure, GuestLost, Hardware
from testwright.environments.userland import has_shell, require_shell
from testwright.errors import InfrastructureError
from testwright.formats.text import safe_line
from testwright.kernel.build.builder import Kernel
from testwright.kernel.execute.machine import (
    RAM_DISK_MIB,
    Machine,
    Userland,
    booted,
    fault_of,
    reported_fault,
)
from testwright.kernel.generate.trial import Fault
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.standalone import has_work, setup_script
from testwright.tool import Context

_EXTRA_MEMORY_MIB = 96
# It counts the lines of the whole script, of which a scene's are only some.
_SHELL_PLACE = re.compile(r"^sh: (eval: )?(line )?\d+: ")


@dataclass
class Stage:
    machine: Machine
    scenes: list[Scene] = field(default_factory=list)
    """Those that were set."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each of the others was not."""
    faults: dict[str, Fault] = field(default_factory=dict)
    """For those of `failed` whose setup crashed or hung the kernel."""
    disks: dict[str, str] = field(default_factory=dict)
    """Each scene's block device, such as `ram0`."""


@contextlib.contextmanager
def staged(
    context: Context,
    kernel: Kernel,
    userland: Userland,
    scenes: Sequence[Scene],
    *,
    cpus: int = 1,
    kernel_arguments: Sequence[str] = (),
    prepare: Callable[[Machine], None] | None = None,
    gdb_port: int | None = None,
) -> Iterator[Stage]:
    """`scenes` come after those that they include. Raises `BootFailure`."""
    failed: dict[str, str] = {}
    scripts = {}
    shell = has_shell(context.settings, kernel.toolchain, userland.rootfs)
    for scene in _remaining(scenes, failed):
        try:
            if has_work(scene):
                require_shell(context.settings, kernel.toolchain, userland.rootfs, "its setup")
            scripts[scene.name] = setup_script(context, [scene])
        except InfrastructureError as error:
            failed[scene.name] = str(error)
    with contextlib.ExitStack() as stack:
        while True:
            possible = list(_remaining(scenes, failed))
            boot = booted(
                context,
                kernel,
                userland,
                gdb_port,
                hardware=_hardware_of(possible, cpus),
                kernel_arguments=[*_arguments_of(possible), *kernel_arguments],
            )
            try:
                machine = stack.enter_context(boot)
                break
            except InfrastructureError as error:
                if not (refused := _with_refused_device(possible, error.cause)):
                    raise
                failed[refused.name] = safe_line(error.cause)
        stage = Stage(machine, failed=failed)
        # Half a setup must leave nothing behind, so after a failure it all starts again.
        while not _set_all(context, stage, possible, scripts, shell=shell):
            pass
        if prepare:
            prepare(machine)
        machine.checkpoint()
        yield stage


def _remaining(scenes: Sequence[Scene], failed: dict[str, str]) -> Iterator[Scene]:
    """Leaves out the failed ones, and adds to them those that include one."""
    for scene in scenes:
        for name in scene.include:
            if name in failed:
                failed.setdefault(scene.name, f"it includes {name}: {failed[name]}")
        if scene.name not in failed:
            yield scene


def _hardware_of(scenes: Sequence[Scene], cpus: int) -> Hardware:
    return Hardware(
        cpus=cpus,
        extra_memory_mib=_EXTRA_MEMORY_MIB + sum(s.disk.size_mib for s in scenes if s.disk),
        devices=[Device.parse(device) for scene in scenes for device in scene.devices],
    )


def _with_refused_device(scenes: Sequence[Scene], complaint: str) -> Scene | None:
    """QEMU repeats the option that it cannot follow. Of two that clash, that is the later."""
    for scene in reversed(scenes):
        if any(f"-device {device}{end}" in complaint for device in scene.devices for end in ",:"):
            return scene
    return None


def _arguments_of(scenes: Sequence[Scene]) -> list[str]:
    sizes = [scene.disk.size_mib for scene in scenes if scene.disk]
    disks = [f"brd.rd_nr={len(sizes)}", f"brd.rd_size={max([RAM_DISK_MIB, *sizes]) * 1024}"]
    own = [argument for scene in scenes for argument in scene.kernel_arguments]
    return list(dict.fromkeys([*disks, *own] if sizes else own))


def _set_all(
    context: Context, stage: Stage, scenes: Sequence[Scene], scripts: dict[str, str], *, shell: bool
) -> bool:
    """From a fresh kernel, up to the first scene that fails. Tells whether none did."""
    timeout = context.settings.test_timeout
    stage.scenes, stage.disks = [], {}
    try:
        stage.machine.reset()
        command, script = ("sh", setup_script(context, [])) if shell else ("mount-scratch", "")
        trouble = _run(stage.machine, script, timeout, command)
    except GuestLost as lost:
        cause = f"{lost.cause} while its modules were loaded or a tmpfs was mounted"
        raise BootFailure(cause, lost.console, lost.state) from None
    for scene in _remaining(scenes, stage.failed):
        if trouble:
            stage.failed[scene.name] = f"the guest cannot mount a tmpfs: {trouble}"
        elif has_work(scene) and not _set(stage, scene, scripts[scene.name], timeout):
            return False
        else:
            stage.scenes.append(scene)
            if scene.disk:
                stage.disks[scene.name] = f"ram{len(stage.disks)}"
    return True


def _set(stage: Stage, scene: Scene, script: str, timeout: float) -> bool:
    machine = stage.machine
    earlier = machine.guest.console()
    try:
        trouble = _run(machine, script, timeout)
        if fault := reported_fault(machine.guest.console().removeprefix(earlier)):
            fault.state = machine.state()
    except GuestLost as lost:
        since = GuestLost(lost.why, lost.console.removeprefix(earlier), lost.state)
        fault = fault_of(since, timeout)
    if fault:
        stage.faults[scene.name] = fault
        stage.failed[scene.name] = f"its setup ended in: {fault.title}"
    elif trouble:
        stage.failed[scene.name] = f"its setup failed: {trouble}"
    return scene.name not in stage.failed


def _run(machine: Machine, script: str, timeout: float, command: str = "sh") -> str:
    """What went wrong, if anything."""
    result = machine.guest.run([command], stdin=script.encode(), timeout=timeout)
    if not result.status:
        return ""
    last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return (
        safe_line(_SHELL_PLACE.sub("", last_line)[:300])
        or f"a command ended with status {result.status}"
    )
