"""Asks kmemleak for the memory that nothing points to any more."""

import re
import time

from pydantic import BaseModel

from testwright.errors import SubjectError
from testwright.kernel.execute.machine import Machine
from testwright.kernel.stress.stacks import callers

BOOT_ARGUMENT = "kmemleak=on"
_CONTROL = "/sys/kernel/debug/kmemleak"
# It says nothing about younger objects.
_LEAST_AGE_SECONDS = 5.2


class Leak(BaseModel):
    frames: list[str]
    """From the caller of the allocator outwards."""
    task: str
    report: str

    @property
    def function(self) -> str:
        return self.frames[0] if self.frames else "an unknown function"

    @property
    def signature(self) -> str:
        return f"leak|{self.function}"


class NoLeakScan(SubjectError):
    """kmemleak is not in the kernel, or has turned itself off."""


def scan(machine: Machine) -> list[Leak]:
    guest = machine.guest
    try:
        aged = time.monotonic() + _LEAST_AGE_SECONDS
        # The first scan only notes what each object holds; one that then changes is in use.
        guest.write_file(_CONTROL, b"scan")
        guest.run(["sleep", f"{max(aged - time.monotonic(), 0.1):.1f}"], timeout=120)
        guest.write_file(_CONTROL, b"scan")
        return parse(guest.read_file(_CONTROL).decode(errors="replace"))
    except OSError as error:
        raise NoLeakScan(f"kmemleak does not work in this kernel: {error.strerror}") from None


def parse(text: str) -> list[Leak]:
    leaks = []
    for report in re.split(r"^(?=unreferenced object )", text, flags=re.MULTILINE)[1:]:
        task = re.search(r'comm "(.*)", pid', report)
        frames = callers(report.partition("backtrace")[2])
        leaks.append(Leak(frames=frames, task=task[1] if task else "", report=report.rstrip()))
    return leaks
