"""What the kernel says: on its serial console, and in the records of /dev/kmsg."""

import fcntl
import os
import re
from typing import NamedTuple

_KEPT_AT_EACH_END = 2 * 2**20
_PREFIX = r"^(?:\[[^\]\n]*\])* ?"
PANIC_BEGINS = re.compile(_PREFIX + "Kernel panic - not syncing", re.MULTILINE)
PANIC_ENDS = re.compile(_PREFIX + r"---\[ end Kernel panic.*\n", re.MULTILINE)
HALTED = re.compile(_PREFIX + "reboot: (?:System halted|Power down|Power off).*\n", re.MULTILINE)
LOST_PROCESSOR = re.compile(_PREFIX + r"CPU\d+: failed to come online", re.MULTILINE)

_RECORD = re.compile(rb"^\d+,\d+,(\d+),[^;\n]*;(.*)", re.MULTILINE)
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


class Console:
    """A file in memory that QEMU appends to.

    QEMU writes each byte before the guest goes on, so the file is never behind an answer.
    Unlike a socket, it neither stalls the guest nor wakes the reader for every byte.
    """

    def __init__(self) -> None:
        self.descriptor = os.memfd_create("console")
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_APPEND)

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def text(self, start: int = 0) -> str:
        """From an offset to the end. Of a flood, only the first and the last part."""
        end = self.size
        if end - start > 2 * _KEPT_AT_EACH_END:
            first = os.pread(self.descriptor, _KEPT_AT_EACH_END, start)
            last = os.pread(self.descriptor, _KEPT_AT_EACH_END, end - _KEPT_AT_EACH_END)
            raw = first + b"\n[part of the console is left out]\n" + last
        else:
            raw = os.pread(self.descriptor, end - start, start)
        return raw.decode(errors="replace").replace("\r", "")

    def last_lines(self) -> str:
        return self.text(max(0, self.size - 8192))

    def add(self, text: str) -> None:
        os.write(self.descriptor, f"\n{text}".encode())

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)

    def close(self) -> None:
        os.close(self.descriptor)


class LogLine(NamedTuple):
    seconds: float
    text: str


def parse_records(records: bytes) -> list[LogLine]:
    """Undo the escapes of /dev/kmsg. A message of several lines gives one entry for each."""
    lines = []
    for microseconds, escaped in _RECORD.findall(records):
        message = _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), escaped)
        for text in message.decode(errors="replace").split("\n"):
            lines.append(LogLine(int(microseconds) / 1e6, text))
    return lines


def boot_log(records: bytes) -> str:
    """As a console would have printed them."""
    return "".join(f"[{line.seconds:12.6f}] {line.text}\n" for line in parse_records(records))
