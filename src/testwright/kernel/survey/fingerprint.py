"""Digests of an object file's functions and data that do not depend on where they lie."""

import bisect
import hashlib
import io
import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from testwright.environments.machine import (
    HOST_ARCHITECTURE,
    architecture_of,
    architectures,
    load_machine,
)

SYMBOL = struct.Struct("<IBBHQQ")
RELOCATION = struct.Struct("<QIIq")
_OBJECT, _FUNCTION, _SECTION = 1, 2, 3
# Numbers that the compiler hands out in the order of the file.
_SERIAL = re.compile(r"\.\d+|(?<=\w)\d+(?=$|_)")
_NUMBERED = ("__UNIQUE_ID", "__initcall", "__addressable", "__compiletime")
# What describes the module and changes no behaviour, and what Testwright itself added.
_DESCRIPTIVE = re.compile(
    r"\.modinfo|\.export_symbol|_+ksymtab|_+kcrctab|\.discard|\.note|.*testwright_anchor"
)
# Tables that the compiler and objtool derive from the code, and its nameless constants.
_COMPANION = re.compile(
    r"__bug_table|__ex_table|__jump_table|\.altinstr|\.smp_locks|\.parainstructions|\.orc_"
    r"|\.static_call|\.retpoline|\.return_sites|\.call_sites|\.ibt|__mcount|__patchable|\.rodata"
    r"|\.s?data$|\.text|\.srodata|\.alternative|\.eh_frame"
)


class _Symbol(NamedTuple):
    name: str
    type: int
    section: int
    start: int
    size: int


@dataclass(frozen=True)
class Fingerprint:
    functions: dict[str, str]
    """By their names in the source."""
    data: dict[str, str]
    """Variables, and sections such as the initcall tables, whose entries have no name."""
    companions: dict[str, str]
    """What belongs to some function, and changes when that does."""

    def same_code(self, other: "Fingerprint") -> bool:
        """Equal but for the tables that record line numbers."""
        return self.functions == other.functions and self.data == other.data


def differing(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def fingerprint(content: bytes) -> Fingerprint:
    reader = _Reader(content)
    functions: dict[str, list[str]] = {}
    data: dict[str, list[str]] = {}
    companions: dict[str, list[str]] = {}
    for index, section in reader.sections.items():
        if _DESCRIPTIVE.match(section.name):
            continue
        for symbol in reader.named.get(index, []):
            if not symbol.name.startswith("__pfx_"):
                local = "." in symbol.name or symbol.name.startswith("__UNIQUE_ID")
                table = functions if symbol.type == _FUNCTION else companions if local else data
                table.setdefault(source_name(symbol.name), []).append(reader.digest(symbol))
        if index not in reader.named:
            whole = _Symbol(section.name, _SECTION, index, 0, section["sh_size"])
            table = companions if _COMPANION.match(section.name) else data
            table.setdefault(_SERIAL.sub("", section.name), []).append(reader.digest(whole))
        elif section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            # arm64 keeps the replacements of its alternatives behind the last function.
            end = max(symbol.start + symbol.size for symbol in reader.named[index])
            if end < section["sh_size"]:
                tail = _Symbol(section.name, _SECTION, index, end, section["sh_size"] - end)
                owner, *others = reader.named[index]
                table, name = (companions, section.name) if others else (functions, owner.name)
                table.setdefault(source_name(name), []).append(reader.digest(tail))
    return Fingerprint(
        *(
            {name: "".join(sorted(digests)) for name, digests in table.items()}
            for table in (functions, data, companions)
        )
    )


def source_name(symbol: str) -> str:
    if symbol.startswith(_NUMBERED):
        return _SERIAL.sub("", symbol)
    name = symbol.partition(".")[0] or symbol
    folders = "|".join(load_machine(each).kernel.source_arch for each in architectures())
    return re.sub(rf"^__(x64|ia32|x32|se|do|{folders})_(?=(compat_)?sys_)", "", name)


class _Reader:
    """Unpacks symbols and relocations itself: pyelftools takes seconds over a large object's."""

    def __init__(self, content: bytes) -> None:
        elf = ELFFile(io.BytesIO(content))
        everything = list(elf.iter_sections())
        machine = load_machine(architecture_of(elf["e_machine"]) or HOST_ARCHITECTURE)
        self._from_field_end = machine.kernel.relocations_from_field_end
        self.sections = {
            index: section
            for index, section in enumerate(everything)
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
        }
        self.bytes = {index: section.data() for index, section in self.sections.items()}
        self.symbols: list[_Symbol] = []
        self.relocations: dict[int, list[tuple[int, int, int, int]]] = {}
        for section in everything:
            if section["sh_type"] == "SHT_SYMTAB":
                names = everything[section["sh_link"]].data()
                for name, info, _, *place in SYMBOL.iter_unpack(section.data()):
                    text = names[name : names.index(0, name)].decode(errors="replace")
                    self.symbols.append(_Symbol(text, info & 15, *place))
            elif section["sh_type"] == "SHT_RELA" and section["sh_info"] in self.sections:
                self.relocations[section["sh_info"]] = sorted(
                    RELOCATION.iter_unpack(section.data())
                )
        self.named: dict[int, list[_Symbol]] = {}
        for symbol in self.symbols:
            if symbol.type in (_OBJECT, _FUNCTION) and symbol.size and symbol.name[:1] != ".":
                self.named.setdefault(symbol.section, []).append(symbol)

    def digest(self, symbol: _Symbol, *, follow: bool = True) -> str:
        end = symbol.start + symbol.size
        result = hashlib.sha1(self.bytes[symbol.section][symbol.start : end])
        # Where it lies decides whether it is freed, or may be written.
        place = self.sections[symbol.section].name.removesuffix(symbol.name)
        result.update(place.encode() if symbol.type != _SECTION else b"")
        relocations = self.relocations.get(symbol.section, [])
        first, last = (bisect.bisect_left(relocations, (at,)) for at in (symbol.start, end))
        for offset, kind, target, addend in relocations[first:last]:
            meaning = self._meaning(self.symbols[target], addend, kind, follow)
            result.update(f"{offset - symbol.start} {kind} {meaning}".encode())
        return result.hexdigest()

    def _meaning(self, target: _Symbol, addend: int, kind: int, follow: bool) -> str:
        """What a relocation points at, in words that survive a change elsewhere in the file."""
        section = self.sections.get(target.section)
        if not section:
            return f"{target.name}+{addend}"
        offset = target.start + addend + 4 * (kind in self._from_field_end)
        if section["sh_flags"] & SH_FLAGS.SHF_STRINGS:
            strings = self.bytes[target.section]
            return repr(strings[offset : strings.find(0, max(offset, 0))])
        neighbours = self.named.get(target.section, [])
        if target not in neighbours:
            holders = [each for each in neighbours if 0 <= offset - each.start < each.size]
            target = next(iter(holders or neighbours * (len(neighbours) == 1)), target)
        if target in neighbours:
            place = f"{source_name(target.name)}+{offset - target.start}"
            # A function's own static variables count as part of it.
            local = follow and target.type == _OBJECT and "." in target.name
            return place + (self.digest(target, follow=False) if local else "")
        if section["sh_flags"] & SH_FLAGS.SHF_WRITE or not follow:
            return str(_SERIAL.sub("", section.name))
        whole = _Symbol("", _SECTION, target.section, 0, section["sh_size"])
        return f"{self.digest(whole, follow=False)}+{offset}"
