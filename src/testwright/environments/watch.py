"""Waits for a guest's answers, and finds out what happened when none comes."""

import select
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from testwright.environments.channel import Channel, Frame, GarbledError
from testwright.environments.console import HALTED, PANIC_BEGINS, PANIC_ENDS
from testwright.environments.qemu import Qemu
from testwright.errors import InfrastructureError, SubjectError

Why = Literal["panic", "timeout", "exit"]

_TICK_MS = 20
_FIRST_WORD_SECONDS = 2.0
_SILENCE_SECONDS = 0.5
_REPORT_SECONDS = 15.0
_CAUSES = {
    "panic": "the guest's kernel panicked",
    "timeout": "the guest did not answer in time",
    "exit": "the guest rebooted, powered off or broke its agent",
}


class GuestLost(SubjectError):
    """The guest cannot answer until it is restored."""

    def __init__(self, why: Why, console: str, state: str) -> None:
        super().__init__(_CAUSES[why])
        self.why = why
        self.console = console
        self.state = state


class QemuPort(NamedTuple):
    qemu: Qemu

    @property
    def channel(self) -> Channel:
        return self.qemu.channel

    def poll(self, deadline: float, sources: Sequence[int] = ()) -> Frame | None:
        try:
            return _poll_frame(self.qemu, deadline, sources)
        except InfrastructureError:
            # RISC-V's power switch ends QEMU itself.
            if not HALTED.search(self.qemu.console.last_lines()):
                raise
            raise GuestLost("exit", self.qemu.console.text(), "run state: shutdown") from None


def _poll_frame(qemu: Qemu, deadline: float, sources: Sequence[int]) -> Frame | None:
    channel = qemu.channel
    waiting = select.poll()
    waiting.register(channel.socket, select.POLLIN | (0 if channel.flush() else select.POLLOUT))
    for source in sources:
        waiting.register(source, select.POLLIN)
    if time.monotonic() > deadline:
        raise _lost(qemu, "timeout")
    try:
        if frame := channel.receive():
            return frame
    except GarbledError:
        raise _lost(qemu, "exit") from None
    # Only a silent channel is cause to look: answers sent before a crash come first.
    if not waiting.poll(_TICK_MS):
        events, last_lines = qemu.events(), qemu.console.last_lines()
        if PANIC_ENDS.search(last_lines):
            raise _lost(qemu, "panic")
        if "SHUTDOWN" in events or HALTED.search(last_lines):
            raise _lost(qemu, "exit")
        if "STOP" in events and qemu.status() == "internal-error":
            raise InfrastructureError("KVM cannot run this guest", "set TESTWRIGHT_ACCEL=tcg")
    return None


def _lost(qemu: Qemu, why: Why) -> GuestLost:
    state = f"run state: {qemu.status()}\n{qemu.registers()}"
    if PANIC_BEGINS.search(qemu.console.text()):
        if why == "timeout":
            _await_report(qemu, 0)
        why = "panic"
    elif why == "timeout":
        _trace_stacks(qemu)
    qemu.execute("stop")  # a panicked kernel spins
    return GuestLost(why, qemu.console.text(), state)


def _trace_stacks(qemu: Qemu) -> None:
    """Have the kernel print where it is stuck, by the mildest means that works."""
    # The running task; or else the blocked tasks, or else every task.
    for key in "wt" if qemu.falls_idle(patience=0.5) else "l":
        start = qemu.console.size
        qemu.press_sysrq(key)
        report = _await_report(qemu, start)
        if "call trace:" in report.lower() and "sysrq: " in report:
            return
        if "sysrq: " not in report:
            break
    # Interrupts are off, or the serial port is not yet open.
    if not qemu.plan.machine.processor.takes_nmi:
        qemu.execute("stop")
        qemu.console.add(qemu.processors.stacks(qemu.plan.kernel))
        return
    # This makes the kernel panic.
    start = qemu.console.size
    qemu.execute("inject-nmi")
    _await_report(qemu, start)


def _await_report(qemu: Qemu, start: int) -> str:
    """What the console prints from `start` on, until it falls silent."""
    now = time.monotonic()
    size, silent_at, deadline = start, now + _FIRST_WORD_SECONDS, now + _REPORT_SECONDS
    while time.monotonic() < min(silent_at, deadline):
        time.sleep(_TICK_MS / 1000)
        if PANIC_ENDS.search(qemu.console.last_lines()):
            break
        if qemu.console.size != size:
            size, silent_at = qemu.console.size, time.monotonic() + _SILENCE_SECONDS
    return qemu.console.text(start)
