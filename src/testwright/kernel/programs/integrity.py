"""Programs that write checksummed blocks, sync them, and read them back from the disk."""

import random
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from testwright.kernel.programs.layout import ARENA, lay_out
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import Program

_BLOCK = 4096
_POSIX_FADV_DONTNEED = 4
_CHECKS_A_FOLDER = 3


class Check(NamedTuple):
    program: Program
    expected: dict[int, bytes]
    """What each read must give, by its index, unless a call has admitted to a failure."""
    results: dict[int, int]
    """What the calls give that do not fail."""

    def buffer_of(self, call: int) -> int:
        """Where in a read's own memory its buffer starts: whole sectors are moved to a page."""
        laid = lay_out(self.program)[call]
        return laid.arguments[1] - ARENA - laid.start


def checks(library: Library, seed: int) -> Iterator[Check]:
    chance = random.Random(seed)
    for folder in library.folders:
        for number in range(_CHECKS_A_FOLDER):
            check = _check(library, chance, aligned=not number)
            if library.fits(check.program):
                program = replace(check.program, folder=folder, name="checksummed writes")
                yield check._replace(program=program)


def _check(library: Library, chance: random.Random, *, aligned: bool) -> Check:
    lines, results = ['file = openat(-100, "checked", 0o102, 0o644)'], {}
    content = bytearray()
    for count in range(4):
        offset = count * _BLOCK if aligned else chance.randrange(3 * _BLOCK)
        block = _block(offset, _BLOCK if aligned else chance.randrange(64, _BLOCK))
        content += bytes(max(offset - len(content), 0))
        content[offset : offset + len(block)] = block
        results[len(lines)] = len(block)
        lines.append(f"pwrite64(file, {block!r}, size, {offset})")
        if count in (1, 3):
            results[len(lines)] = 0
            lines += ["fsync(file)", f"fadvise64(file, 0, 0, {_POSIX_FADV_DONTNEED})"]
    expected = {}
    for offset in range(0, len(content), _BLOCK):
        expected[len(lines)] = bytes(content[offset : offset + _BLOCK])
        lines.append(f"pread64(file, out({_BLOCK}), size, {offset})")
    return Check(library.parse("\n".join(lines)), expected, results)


def _block(offset: int, size: int) -> bytes:
    """Lines that each name their place and end in their checksum, so that damage can be read."""
    places = (b"at %d " % place for place in range(offset, offset + size, 512))
    lines = (each + b"crc %08x" % zlib.crc32(each + b"%d" % size) for each in places)
    return b"".join(line.ljust(511, b".") + b"\n" for line in lines)[:size]
