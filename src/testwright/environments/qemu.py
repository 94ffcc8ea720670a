"""One QEMU process in the sandbox, with its console, its channel and its snapshot."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from typing import Any

from testwright import process
from testwright.environments.boot_plan import BootPlan
from testwright.environments.channel import Channel
from testwright.environments.clock_register import ClockRegister
from testwright.environments.console import Console
from testwright.environments.device_tree import without_padding
from testwright.environments.monitor import Monitor, MonitorError
from testwright.environments.platforms import board_of
from testwright.environments.processors import Processors
from testwright.environments.qemu_options import command_line, device_options, hardware_options
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.environments.snapshot import Snapshot
from testwright.errors import InfrastructureError

MONITOR_TIMEOUT = 15.0


class Qemu:
    """It starts stopped. It boots if `snapshot` is not yet taken, and can load it if it is."""

    def __init__(self, plan: BootPlan, snapshot: Snapshot, debugger: socket.socket | None) -> None:
        self.plan = plan
        self.processors = Processors(plan.machine.processor, self._human)
        self._snapshot = snapshot
        self._overwritten: list[int] | None = None
        if not shutil.which(plan.machine.emulator, path=SYSTEM_PATH):
            raise InfrastructureError(
                f"{plan.machine.emulator} is not installed",
                f"run `sudo apt-get install {plan.machine.packages.emulator}`",
            )
        with contextlib.ExitStack() as stack:
            self.console = stack.enter_context(contextlib.closing(Console()))
            self._complaints = stack.enter_context(contextlib.closing(Console()))
            self.channel = stack.enter_context(contextlib.closing(Channel()))
            control, their_control = map(stack.enter_context, socket.socketpair())
            self._monitor = stack.enter_context(contextlib.closing(Monitor()))
            sockets = {"control": their_control, "agent": self.channel.guest_end}
            self._clock = None
            if address := board_of(plan.machine, plan.hardware).clock_register:
                ours, sockets["clock"] = map(stack.enter_context, socket.socketpair())
                self._clock = ClockRegister(ours, address, MONITOR_TIMEOUT)
            if debugger:
                sockets["debugger"] = debugger
            descriptors = {name: end.fileno() for name, end in sockets.items()}
            # A QEMU that only restores has no use for an image, and would load it at each reset.
            boots = plan.machine.loader or not snapshot.taken
            tree = without_padding(plan.hardware.device_tree or b"")
            files = {"started": plan.started * bool(boots), "dtb": tree}
            for name, content in files.items():
                if content:
                    file = stack.enter_context(os.fdopen(os.memfd_create(name), "wb"))
                    file.write(content)
                    file.flush()
                    descriptors[name] = file.fileno()
            if plan.hardware.platform.memory_dump:
                self._dump = descriptors["dump"] = os.memfd_create("dump")
                stack.callback(os.close, self._dump)
            descriptors |= {"memory": snapshot.memory, **snapshot.drives}
            self._child = stack.enter_context(
                process.Child(
                    plan.sandbox.wrap(_command(plan, descriptors, snapshot)),
                    env=plan.sandbox.environment,
                    stdin=subprocess.PIPE,
                    stdout=self.console.descriptor,
                    stderr=self._complaints.descriptor,
                    pass_fds=list(descriptors.values()),
                )
            )
            their_control.close()
            if self._clock:
                sockets["clock"].close()
            try:
                self._monitor.connect(control, MONITOR_TIMEOUT)
            except MonitorError as error:
                raise self._failure(str(error)) from error
            shared = {"capability": "x-ignore-shared", "state": True}
            self.execute("migrate-set-capabilities", capabilities=[shared])
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    def execute(self, command: str, **arguments: object) -> Any:
        named = {name.replace("_", "-"): value for name, value in arguments.items()}
        try:
            return self._monitor.execute(command, named, MONITOR_TIMEOUT)
        except MonitorError as error:
            raise self._failure(f"{command}: {error}") from error

    def events(self) -> list[str]:
        """What happened since the last call. Raises InfrastructureError if QEMU has ended."""
        if (status := self._child.process.poll()) is not None:
            raise self._failure(f"it ended with status {status}")
        return self._monitor.events()

    def status(self) -> str:
        return str(self.execute("query-status")["status"])

    def registers(self) -> str:
        return self.processors.registers()

    def falls_idle(self, patience: float) -> bool:
        """One look would not do, since even an idle kernel spends time on its timer."""
        deadline = time.monotonic() + patience
        while not all(self.processors.idle()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True

    def press_sysrq(self, key: str) -> None:
        self.execute("chardev-send-break", id="console")
        assert self._child.process.stdin
        with contextlib.suppress(BrokenPipeError):  # the next command tells why QEMU is gone
            os.write(self._child.process.stdin.fileno(), key.encode())

    def save(self) -> None:
        """Take the snapshot, in place of any earlier one, and stay stopped."""
        # Work that is unfinished at the snapshot would be done again after every restore.
        self.falls_idle(patience=1)
        self.execute("stop")
        self._quietly("savevm pristine")
        self._snapshot.save_memory()
        self._snapshot.clock = self._clock.read() if self._clock else 0
        self._overwritten = None
        self.events()

    def load(self) -> None:
        """Go back to the snapshot, and stay stopped."""
        self.execute("stop")
        self._reset()
        self.channel.discard()
        self._snapshot.load_memory()
        self._quietly("loadvm pristine")
        # That resets the machine, which writes its firmware and device tree to memory again.
        if self._overwritten is None:  # a loader lies where the kernel does not mind
            self._overwritten = [] if self.plan.machine.loader else self._snapshot.changed_blocks()
        self._snapshot.load_blocks(self._overwritten)
        if self._clock:
            self._clock.write(self._snapshot.clock)
        self.console.clear()
        self.events()

    def dump_memory(self) -> int:
        """As an ELF core, in the file that the descriptor stands for. The guest stops meanwhile."""
        protocol = f"file:/proc/self/fd/{self._dump}"
        self.execute("dump-guest-memory", paging=False, detach=True, protocol=protocol)
        patience = MONITOR_TIMEOUT + self.plan.memory_mib / 10
        self._await("dump memory", lambda: self._dump_status() != "active", patience, 0.05)
        if self._dump_status() != "completed":
            raise self._failure("it could not dump the guest's memory")
        return self._dump

    def _dump_status(self) -> str:
        return str(self.execute("query-dump")["status"])

    def _reset(self) -> None:
        """Even in a stopped guest, the port moves bytes and writes to memory until it is reset."""
        self.events()
        self.execute("set-action", reboot="reset")
        self.execute("system_reset")
        self._await("reset the machine", lambda: "RESET" in self.events())
        self.execute("set-action", reboot="shutdown")

    def _await(
        self,
        task: str,
        is_done: Callable[[], bool],
        patience: float = MONITOR_TIMEOUT,
        pause: float = 0.0005,
    ) -> None:
        deadline = time.monotonic() + patience
        while not is_done():
            if time.monotonic() > deadline:
                raise self._failure(f"it did not {task} within {patience:g} s")
            time.sleep(pause)

    def _human(self, line: str, cpu: int = 0) -> str:
        return str(self.execute("human-monitor-command", command_line=line, cpu_index=cpu))

    def _quietly(self, line: str) -> None:
        """Run a command of the human monitor, which has no other sign of failure than to speak."""
        if complaint := self._human(line):
            raise self._failure(f"{line}: {complaint}")

    def _failure(self, reason: str) -> InfrastructureError:
        process.raise_if_interrupted()
        said = " ".join((self._complaints.last_lines() or reason).split())
        return InfrastructureError(f"QEMU failed: {said}", "run `testwright doctor`")


def _command(plan: BootPlan, descriptors: dict[str, int], snapshot: Snapshot) -> list[str]:
    machine, hardware = plan.machine, plan.hardware
    paths = {name: f"/proc/self/fd/{number}" for name, number in descriptors.items()}
    size = f"{plan.memory_mib}M"
    options = [
        *hardware_options(machine, hardware, plan.accelerator, plan.cpus, plan.memory_mib),
        ("-machine", "memory-backend=memory"),
        (
            "-object",
            f"memory-backend-file,id=memory,size={size},mem-path={paths['memory']},share=on",
        ),
        ("-action", "reboot=shutdown,shutdown=pause,watchdog=none"),
        ("-chardev", "stdio,id=console,signal=off"),
        ("-serial", "chardev:console"),
        ("-chardev", f"socket,id=control,fd={descriptors['control']}"),
        ("-mon", "chardev=control,mode=control"),
        ("-chardev", f"socket,id=agent,fd={descriptors['agent']}"),
        ("-device", "virtserialport,chardev=agent,nr=1"),
    ]
    if plan.counts_instructions:
        options = [(flag, text.replace("thread=multi", "thread=single")) for flag, text in options]
        # An idle guest leaps to its next timer, so waiting takes nothing from the host's clock.
        options.append(("-icount", "shift=0,sleep=off"))
    for name in snapshot.drives:
        file = f"file.driver=file,file.filename={paths[name]},file.locking=off"
        options.append(("-blockdev", f"qcow2,node-name={name},{file}"))
    options += device_options(hardware)
    if "started" in paths:
        options.append(("-kernel", paths["started"]))
    if not snapshot.taken:
        options += [("-initrd", str(plan.initramfs)), ("-append", " ".join(plan.arguments))]
        options += [("-dtb", paths["dtb"])] if "dtb" in paths else []
    if not snapshot.taken and machine.loader:
        slot = machine.loader.entry_slot
        options += [
            ("-device", f"loader,file={str(plan.kernel).replace(',', ',,')}"),
            ("-device", f"loader,addr={slot},data={plan.kernel_entry},data-len=8"),
        ]
    if "clock" in descriptors:
        options.append(("-chardev", f"socket,id=clock,fd={descriptors['clock']}"))
        options.append(("-object", "qtest,id=clock,chardev=clock,log=none"))
    if "debugger" in descriptors:
        listener = f"fd={descriptors['debugger']},server=on,wait=off,nodelay=on"
        options += [("-chardev", f"socket,id=debugger,{listener}"), ("-gdb", "chardev:debugger")]
    return command_line(machine, options)
