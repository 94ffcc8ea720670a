"""A vmlinux or a module, and the places in the source that its addresses stand for."""

import platform
import re
import shutil
import struct
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError

from testwright.environments.machine import architecture_of
from testwright.environments.sandbox import SYSTEM_PATH, Sandbox
from testwright.environments.toolchain import Toolchain
from testwright.errors import InfrastructureError, UsageError
from testwright.formats.names import shown
from testwright.kernel.symbols.table import SymbolTable

_UNPACKERS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
_MOST_UNPACKED_BYTES = 4 << 30
# Where x86, arm64, arm and RISC-V mark an image that a boot loader takes.
_BOOT_MARKS = {0x202: b"HdrS", 0x38: b"ARM\x64", 0x24: b"\x18\x28\x6f\x01", 0x30: b"RISCV"}
_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64", "riscv64": "EM_RISCV"}
_ADDRESS = re.compile(r"^0x([0-9a-f]+)\n", re.MULTILINE)
_FILE_AND_LINE = re.compile(r"(?!\?\?)(.+):([1-9]\d{0,8})(?: \(discriminator \d+\))?")
_SECONDS = 300
_WANTED = "give the vmlinux at the top of the build folder, or that of the kernel's debug package"


class Place(NamedTuple):
    function: str
    path: str | None
    line: int | None
    aliases: frozenset[str] = frozenset()


def line_reader() -> str:
    """LLVM's is quicker, relocates any architecture's modules, and is sounder on DWARF 5."""
    for program in ("llvm-addr2line", "addr2line"):
        if shutil.which(program, path=SYSTEM_PATH):
            return program
    raise InfrastructureError("addr2line is missing", "run `sudo apt-get install binutils`")


class Binary:
    def __init__(self, path: Path, sandbox: str, scratch: Path) -> None:
        """Raises `UsageError` for what is no ELF file with symbols."""
        self.name = shown(path)
        self._sandbox = sandbox
        self._scratch = scratch
        self._places: dict[int, tuple[Place, ...]] = {}
        if not path.is_file():
            raise UsageError(f"there is no file {self.name}", "check the path")
        try:
            self._path = self._unpacked(path.resolve())
            self.table = self._read_table()
            if self.table.header_edits:
                self._place_sections()
        except PermissionError:
            raise UsageError(f"{self.name} cannot be read", "check its permissions") from None

    def places(self, addresses: Collection[int]) -> dict[int, tuple[Place, ...]]:
        """For each, the inlined calls from the innermost outwards, and then the function."""
        if unknown := sorted(set(addresses) - self._places.keys()):
            self._places |= dict.fromkeys(unknown, ()) | self._look_up(unknown)
        return {address: self._places[address] for address in addresses}

    def _look_up(self, addresses: list[int]) -> dict[int, tuple[Place, ...]]:
        program = line_reader()
        foreign = self.table.machine != _MACHINES.get(platform.machine())
        if program == "addr2line" and foreign and (name := architecture_of(self.table.machine)):
            own = Toolchain(architecture=name)
            program = own.program("addr2line") if own.find("addr2line") else program
        if program == "addr2line" and foreign and self.table.relocatable:
            # It would skip the relocations, and answer with wrong lines.
            raise UsageError(
                f"{self.name} is for another architecture, whose modules need llvm-addr2line",
                "run `sudo apt-get install llvm`",
            )
        result = Sandbox(self._sandbox, readable=[self._path]).run(
            [program, "-a", "-f", "-i", "-e", self._path],
            stdin="".join(f"{address:#x}\n" for address in addresses).encode(),
            timeout=_SECONDS,
        )
        if result.returncode:
            complaint = shown(result.stderr.decode(errors="replace").strip()[:200])
            raise UsageError(f"{program} cannot read {self.name}: {complaint}", "get a sound copy")
        parts = _ADDRESS.split(result.stdout.decode(errors="replace"))
        found = {}
        for number, answer in zip(parts[1::2], parts[2::2], strict=True):
            address = int(number, 16)
            if places := _parse(answer):
                outermost = places[-1]._replace(aliases=self.table.aliases(address))
                found[address] = (*places[:-1], outermost)
        return found

    def _unpacked(self, path: Path) -> Path:
        with path.open("rb") as file:
            start = file.read(8)
        program = next((p for magic, p in _UNPACKERS.items() if start.startswith(magic)), None)
        if not program:
            return path
        if not shutil.which(program, path=SYSTEM_PATH):
            raise UsageError(f"{self.name} is packed with {program}", "install that, or unpack it")
        copy = self._new_file()
        script = f'ulimit -f {_MOST_UNPACKED_BYTES // 512}; exec "$0" -dc <"$1" >"$2"'
        sandbox = Sandbox(self._sandbox, readable=[path], writable=[copy.parent])
        if sandbox.run(["sh", "-c", script, program, path, copy], timeout=_SECONDS).returncode:
            raise UsageError(
                f"{self.name} is damaged, or unpacks to over {_MOST_UNPACKED_BYTES >> 30} GB",
                f"unpack it with {program}",
            )
        return copy

    def _read_table(self) -> SymbolTable:
        with self._path.open("rb") as file:
            start = file.read(1024)
            if not start.startswith(b"\x7fELF"):
                boots = start.startswith(b"MZ") or any(
                    start.startswith(mark, offset) for offset, mark in _BOOT_MARKS.items()
                )
                what = "a boot image, which has no debug information" if boots else "no ELF file"
                raise UsageError(f"{self.name} is {what}", _WANTED)
            try:
                table = SymbolTable(file)
            except (ELFError, struct.error, ValueError, OverflowError, OSError, MemoryError):
                raise UsageError(f"{self.name} is damaged or cut off", "get a sound copy") from None
        if not table:
            raise UsageError(f"{self.name} is stripped of its symbols", _WANTED)
        return table

    def _place_sections(self) -> None:
        if not self._path.is_relative_to(self._scratch):
            self._path = shutil.copyfile(self._path, self._new_file())
        with self._path.open("r+b") as file:
            for offset, content in self.table.header_edits.items():
                file.seek(offset)
                file.write(content)

    def _new_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), "binary")


def _parse(answer: str) -> tuple[Place, ...]:
    lines = answer.split("\n")
    places: list[Place] = []
    for symbol, position in zip(lines[::2], lines[1::2], strict=False):
        function, found = shown(symbol.partition(".")[0]), _FILE_AND_LINE.fullmatch(position)
        # A part that the compiler has split off a function counts as inlined into that function.
        if not places or places[-1].function != function:
            places.append(Place(function, found and found[1], int(found[2]) if found else None))
    return tuple(places)
