"""The signatures of functions, as the compiler understood them."""

import functools
import io
from dataclasses import replace

from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile

from testwright.kernel.generate.ctype import CType, Member, Signature
from testwright.kernel.survey.fingerprint import RELOCATION, SYMBOL

_BOOLEAN, _SIGNED, _SIGNED_CHAR, _UNSIGNED, _UNSIGNED_CHAR = 2, 5, 6, 7, 8
_VALUE = 4
_QUALIFIERS = ("DW_TAG_volatile_type", "DW_TAG_restrict_type", "DW_TAG_atomic_type")
_KERNEL_SPELLING = {
    "long int": "long",
    "long unsigned int": "unsigned long",
    "long long int": "long long",
    "long long unsigned int": "unsigned long long",
    "short int": "short",
    "short unsigned int": "unsigned short",
    "_Bool": "bool",
}
_VOID = CType("void", "void")


class DebugInfo:
    """Reads an object compiled with -gdwarf-4."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def signature(self, name: str) -> Signature | None:
        die = self._definitions.get(("DW_TAG_subprogram", name))
        if not die:
            return None
        children = list(die.iter_children())
        return Signature(
            result=_type_of(die, pointers=2),
            parameters=[
                (_name(child), _type_of(child, pointers=2))
                for child in children
                if child.tag == "DW_TAG_formal_parameter"
            ],
            variadic=any(child.tag == "DW_TAG_unspecified_parameters" for child in children),
            returns="DW_AT_noreturn" not in die.attributes,
        )

    def variable(self, name: str) -> CType | None:
        die = self._definitions.get(("DW_TAG_variable", name))
        return _type_of(die, pointers=0) if die else None

    def tagged(self, tag: str) -> CType | None:
        """A struct or union that the unit uses."""
        kinds = ("DW_TAG_structure_type", "DW_TAG_union_type")
        die = next(filter(None, (self._definitions.get((kind, tag)) for kind in kinds)), None)
        return _described(die, pointers=0) if die else None

    @functools.cached_property
    def _definitions(self) -> dict[tuple[object, str], DIE]:
        # pyelftools applies relocations too slowly. Those that matter here are offsets into
        # other debug sections. RISC-V counts them from labels, and the others from the start.
        image = bytearray(self._content)
        elf = ELFFile(io.BytesIO(self._content))
        for section in elf.iter_sections("SHT_RELA"):
            if section.name == ".rela.debug_info":
                start = elf.get_section(section["sh_info"])["sh_offset"]
                symbols = list(SYMBOL.iter_unpack(elf.get_section(section["sh_link"]).data()))
                for offset, _, symbol, addend in RELOCATION.iter_unpack(section.data()):
                    value = (symbols[symbol][_VALUE] + addend) % 2**32
                    image[start + offset : start + offset + 4] = value.to_bytes(4, "little")
        dwarf = ELFFile(io.BytesIO(image)).get_dwarf_info(relocate_dwarf_sections=False)
        return {
            (die.tag, _name(die)): die
            for unit in dwarf.iter_CUs()
            for die in unit.get_top_DIE().iter_children()
            if die.tag == "DW_TAG_variable" or "DW_AT_declaration" not in die.attributes
        }


def _name(die: DIE) -> str:
    attribute = die.attributes.get("DW_AT_name")
    return attribute.value.decode() if attribute else ""


def _number(die: DIE, name: str) -> int:
    attribute = die.attributes.get(f"DW_AT_{name}")
    return attribute.value if attribute and isinstance(attribute.value, int) else 0


def _type_of(owner: DIE, *, pointers: int) -> CType:
    """The type of a parameter, member or other type, following so many pointers."""
    if "DW_AT_type" not in owner.attributes:
        return _VOID
    return _described(owner.get_DIE_from_attribute("DW_AT_type"), pointers=pointers)


def _described(die: DIE, *, pointers: int) -> CType:
    name, size = _name(die), _number(die, "byte_size")
    match die.tag:
        case "DW_TAG_const_type":
            return replace(_type_of(die, pointers=pointers), const=True)
        case "DW_TAG_typedef":
            return replace(_type_of(die, pointers=pointers), spelling=name)
        case tag if tag in _QUALIFIERS:
            return _type_of(die, pointers=pointers)
        case "DW_TAG_base_type" if size <= 8:
            encoding = _number(die, "encoding")
            if encoding in (_BOOLEAN, _SIGNED, _SIGNED_CHAR, _UNSIGNED, _UNSIGNED_CHAR):
                return CType(
                    "integer",
                    _KERNEL_SPELLING.get(name, name),
                    size,
                    signed=encoding in (_SIGNED, _SIGNED_CHAR),
                    boolean=encoding == _BOOLEAN,
                )
        case "DW_TAG_enumeration_type":
            values = {_name(each): _number(each, "const_value") for each in die.iter_children()}
            spelling = f"enum {name}" if name else "int"
            signed = any(value < 0 for value in values.values())
            return CType("integer", spelling, size, signed=signed, enumerators=values)
        case "DW_TAG_pointer_type":
            if not pointers:
                return CType("pointer", "void *", 8)
            target = _type_of(die, pointers=pointers - 1)
            return CType("pointer", target.pointer_spelling, 8, target=target)
        case "DW_TAG_array_type":
            count = 1
            for dimension in die.iter_children():
                bounded = "DW_AT_upper_bound" in dimension.attributes
                count *= (
                    _number(dimension, "upper_bound") + 1
                    if bounded
                    else _number(dimension, "count")
                )
            element = _type_of(die, pointers=0)
            flat = len(list(die.iter_children())) == 1
            kind = "array" if flat and count > 0 else "other"
            return CType(kind, element.spelling, element.size * count, target=element)
        case "DW_TAG_structure_type" | "DW_TAG_union_type" if size:
            keyword = "struct" if die.tag == "DW_TAG_structure_type" else "union"
            members = [_member(each) for each in die.iter_children() if each.tag == "DW_TAG_member"]
            return CType(keyword, f"{keyword} {name}", size, members=members)
        case "DW_TAG_subroutine_type":
            return CType("other", "function")
    return CType("other", f"struct {name}" if die.tag == "DW_TAG_structure_type" else name, size)


def _member(die: DIE) -> Member:
    ctype = _type_of(die, pointers=0)
    offset = 8 * _number(die, "data_member_location") + _number(die, "data_bit_offset")
    bits = _number(die, "bit_size")
    if "DW_AT_bit_offset" in die.attributes:
        # Counted from the most significant bit of a storage unit.
        offset += 8 * _number(die, "byte_size") - _number(die, "bit_offset") - bits
    return Member(_name(die), offset, bits, ctype)
