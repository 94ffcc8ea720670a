"""Looks at a guest's processors from outside, through QEMU's monitor."""

import bisect
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from testwright.environments.machine import Processor

_MOST_FRAMES = 32
_SYMBOL = struct.Struct("<IBxxxQQ")
_FUNCTION = 2


class Processors:
    def __init__(self, facts: Processor, ask: Callable[[str, int], str]) -> None:
        """`ask` runs a command of the human monitor for the processor with that number."""
        self._facts, self._ask = facts, ask

    def registers(self) -> str:
        return self._ask("info registers -a", 0).replace("\r", "")

    def idle(self) -> list[bool]:
        """For each, whether it waits for an interrupt."""
        return [self._is_idle(number, text) for number, text in enumerate(self._each())]

    def stacks(self, vmlinux: Path) -> str:
        """Of those that are busy, by their frame pointers. The guest must be stopped."""
        names, lines = _Symbols(vmlinux), []
        for number, text in enumerate(self._each()):
            if not self._is_idle(number, text):
                lines += [f"testwright: stack of CPU {number}, read from outside", "Call trace:"]
                lines += [f" {names.describe(address)}" for address in self._walk(number, text)]
        return "".join(f"{line}\n" for line in lines)

    def _each(self) -> list[str]:
        return self.registers().split("CPU#")[1:]

    def _is_idle(self, number: int, text: str) -> bool:
        facts = self._facts
        if facts.idle_marker:
            return facts.idle_marker in text
        before = _register(facts.counter, text) - 4
        return self._read(number, before, "1w") == [facts.idle_instruction]

    def _walk(self, number: int, text: str) -> Iterator[int]:
        facts = self._facts
        yield _register(facts.counter, text)
        frame, link = _register(facts.frame_pointer, text), _register(facts.link, text)
        # A function that calls no other may have its caller in this register alone.
        yield link
        for depth in range(_MOST_FRAMES):
            record = self._read(number, frame + facts.frame_record, "2g")
            if len(record) < 2 or not record[1]:
                return
            outer, caller = record
            if not depth and 0 < caller - frame < 2**16:  # RISC-V keeps just that of such a one
                outer = caller
            elif depth or caller != link:
                yield caller
            if outer == frame:
                return
            frame = outer

    def _read(self, number: int, address: int, shape: str) -> list[int]:
        """Nothing, if the address is not mapped."""
        answer = self._ask(f"x /{shape}x {address % 2**64:#x}", number)
        return [int(word, 16) for word in re.findall(r" 0x([0-9a-f]+)", answer)]


class _Symbols:
    def __init__(self, vmlinux: Path) -> None:
        try:
            with vmlinux.open("rb") as stream:
                image = ELFFile(stream)
                sections = map(image.get_section_by_name, (".symtab", ".strtab"))
                table, self._names = (each.data() if each else b"" for each in sections)
        except (OSError, ELFError):
            table = b""
        self._functions = sorted(
            (start, size, name)
            for name, kind, start, size in _SYMBOL.iter_unpack(table)
            if kind & 0xF == _FUNCTION
        )

    def describe(self, address: int) -> str:
        if place := bisect.bisect(self._functions, (address + 1,)):
            start, size, name = self._functions[place - 1]
            if address <= start + size:
                text = self._names[name : self._names.index(0, name)].decode(errors="replace")
                return f"{text}+{address - start:#x}/{size:#x}"
        return f"{address:#x}"


def _register(name: str, text: str) -> int:
    found = re.search(rf"(?<!\S){re.escape(name)}[= ]+([0-9a-f]+)", text)
    return int(found[1], 16) if found else 0
