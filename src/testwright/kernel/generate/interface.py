"""What a function takes and gives, in terms of the values that a test can make and compare."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel

from testwright.kernel.generate.ctype import CType, Signature

MOST_PARAMETERS = 12
_MOST_ARGUMENT_WORDS = 16
_LARGEST_STRUCT = 16384
_MOST_FIELDS = 300
_LENGTH_NAME = re.compile(
    r"\w*(len|length|size|sz|count|cnt|bytes|bits|words)\d?|n|nr|num|max|n(r_|um_)?(elem|item|ent|memb)\w*"
)
_BY_TYPE = {"gfp_t": "GFP_KERNEL"}


class NotCallable(Exception):
    """The message completes a sentence that begins with the function's name."""


class Scalar(BaseModel):
    spelling: str
    bits: int
    signed: bool = False
    enumerators: dict[str, int] = {}
    pointer: bool = False
    bit_field: bool = False

    @classmethod
    def of(cls, ctype: CType, bits: int = 0) -> "Scalar":
        return cls(
            spelling=ctype.spelling,
            bits=1 if ctype.boolean else bits or 8 * ctype.size,
            signed=ctype.signed,
            enumerators=ctype.enumerators,
            pointer=ctype.kind == "pointer",
            bit_field=bool(bits),
        )

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return (1 << self.bits - self.signed) - 1

    def wrap(self, value: int) -> int:
        return (value - self.lowest) % (1 << self.bits) + self.lowest


class Field(BaseModel):
    path: str
    """Such as `.size[2]`; empty where the object is one scalar."""
    bit_offset: int
    scalar: Scalar

    @property
    def member(self) -> str:
        """The outermost name in its path."""
        return "".join(re.findall(r"\w+", self.path)[:1])


class Parameter(BaseModel):
    name: str
    role: Literal["integer", "constant", "text", "buffer", "cursor", "object", "value"]
    """A cursor is a `char **`. An object is behind a pointer; a value is a struct itself."""
    spelling: str
    """The type that is passed; for an object, the type that is pointed at."""
    writable: bool = False
    scalar: Scalar | None = None
    expression: str = ""
    size: int = 0
    """In bytes: of a buffer's element, or of a whole object."""
    lengths: list[str] = []
    """The parameters that give a buffer's or a text's length."""
    fields: list[Field] = []
    partial: bool = False
    """It holds more than its fields, such as pointers and locks, and that is left zero."""

    @property
    def is_pointer(self) -> bool:
        return self.role in ("text", "buffer", "cursor", "object")


class Interface(BaseModel):
    parameters: list[Parameter]
    result: Scalar | None = None
    returns_text: bool = False
    returned_struct: Parameter | None = None
    variables: list[Parameter] = []
    """Plain variables of its file that it writes, and which are read after each call."""

    @property
    def has_output(self) -> bool:
        written = any(parameter.writable for parameter in self.parameters)
        return bool(self.result or self.returned_struct or self.variables or written)

    def accepts_cases_of(self, other: "Interface") -> bool:
        """Whether the same inputs mean the same to both, so that outcomes can be compared."""
        mine, theirs = ([each.name for each in side.parameters] for side in (self, other))
        reordered = any(name in theirs and theirs.index(name) != i for i, name in enumerate(mine))
        return not reordered and self._shape() == other._shape()

    def _shape(self) -> list[object]:
        result = self.result and (self.result.pointer, bool(self.result.enumerators))
        roles = [(each.role, each.role == "buffer" and each.size) for each in self.parameters]
        return [result, bool(self.returned_struct), roles]


def interface_of(signature: Signature, code: str, variables: Mapping[str, CType]) -> Interface:
    """`code` is the source of the function and of the helpers that it calls."""
    if signature.variadic:
        raise NotCallable("takes a variable number of arguments")
    if not signature.returns:
        raise NotCallable("never returns")
    if len(signature.parameters) > MOST_PARAMETERS:
        raise NotCallable(f"takes more than {MOST_PARAMETERS} arguments")
    named = [(name or f"arg{i}", ctype) for i, (name, ctype) in enumerate(signature.parameters)]
    interface = Interface(
        parameters=[
            _parameter(name, ctype, _lengths_for(name, named), code) for name, ctype in named
        ]
    )
    result = signature.result
    if result.kind in ("integer", "pointer"):
        interface.result = Scalar.of(result)
        interface.returns_text = result.is_text
    elif result.kind in ("struct", "union"):
        interface.returned_struct = _aggregate("result", "value", result, code)
    elif result.kind != "void":
        raise NotCallable(f"returns a {result.spelling}")
    for name, ctype in variables.items():
        leaves = list(_leaves(ctype, "", 0))
        fields = [leaf for leaf in leaves if leaf and not leaf.scalar.pointer]
        if len(fields) == len(leaves) <= _MOST_FIELDS and name not in dict(named):
            interface.variables.append(
                Parameter(
                    name=name,
                    role="value",
                    spelling=ctype.spelling,
                    size=ctype.size,
                    fields=fields,
                    writable=True,
                )
            )
    interface.variables = interface.variables[: _MOST_ARGUMENT_WORDS - 1 - len(named)]
    return interface


def keep_common(base: Interface, head: Interface) -> None:
    """Drop the fields and enumerators that only one side has, which no case could share."""
    scalars = [(base.result, head.result)]
    pairs = list(zip(base.parameters, head.parameters, strict=True))
    pairs += [(b, h) for b in base.variables for h in head.variables if b.name == h.name]
    if base.returned_struct and head.returned_struct:
        pairs.append((base.returned_struct, head.returned_struct))
    for before, after in pairs:
        theirs = {each.path: each for each in after.fields}
        before.fields = [each for each in before.fields if each.path in theirs]
        after.fields = [theirs[each.path] for each in before.fields]
        scalars.append((before.scalar, after.scalar))
        scalars += [(b.scalar, h.scalar) for b, h in zip(before.fields, after.fields, strict=True)]
    for one, other in scalars:
        if one and other:
            names = [name for name in one.enumerators if name in other.enumerators]
            for each in (one, other):
                each.enumerators = {name: each.enumerators[name] for name in names}


def _lengths_for(name: str, parameters: list[tuple[str, CType]]) -> list[str]:
    counts = [f"{prefix}{name}" for prefix in ("n", "n_", "nr_", "num_")]
    if counted := [
        other for other, ctype in parameters if other in counts and ctype.kind == "integer"
    ]:
        return counted
    lengths = [
        other
        for other, ctype in parameters
        if ctype.kind == "integer"
        and not (ctype.boolean or ctype.enumerators)
        and (_LENGTH_NAME.fullmatch(other) or ctype.spelling in ("size_t", "__kernel_size_t"))
    ]
    order = [other for other, _ in parameters]
    following = order[order.index(name) + 1 : order.index(name) + 2]
    pointers = [other for other, ctype in parameters if ctype.kind == "pointer"]
    own = [length for length in lengths if len(name) > 1 and length.startswith(name)]
    free = [
        length
        for length in lengths
        if not any(len(other) > 1 and length.startswith(other) for other in pointers)
    ]
    return own or (following if set(following) & set(free) else free)


def _parameter(name: str, ctype: CType, lengths: list[str], code: str) -> Parameter:
    spelling, target = ctype.spelling, ctype.target
    if spelling in _BY_TYPE:
        return Parameter(
            name=name, role="constant", spelling=spelling, expression=_BY_TYPE[spelling]
        )
    if ctype.kind == "integer":
        return Parameter(name=name, role="integer", spelling=spelling, scalar=Scalar.of(ctype))
    if ctype.kind in ("struct", "union"):
        return _aggregate(name, "value", ctype, code)
    if ctype.kind != "pointer" or not target or target.kind in ("other", "array"):
        raise NotCallable(f"takes {name}, a {spelling}, which no test can make")
    writable = not target.const
    if target.is_text:
        return Parameter(name=name, role="cursor", spelling=target.spelling, writable=writable)
    indexed = re.search(rf"\b{name}\s*(\[|\+)|\+\+\s*{name}\b", code)
    # An output such as `u8 *res` is written through, and never indexed or passed on.
    single = re.search(rf"\*\s*{name}\s*[-+|&]?=[^=]", code) and not indexed
    if target.kind == "void" or (
        target.kind == "integer"
        and not single
        and (target.size == 1 or target.const or indexed or lengths)
    ):
        return Parameter(
            name=name,
            role="text" if ctype.is_text else "buffer",
            spelling=target.pointer_spelling,
            writable=writable,
            size=target.size or 1,
            lengths=lengths,
        )
    parameter = _aggregate(name, "object", target, code)
    parameter.writable = writable
    return parameter


def _aggregate(name: str, role: Literal["object", "value"], ctype: CType, code: str) -> Parameter:
    if ctype.size > _LARGEST_STRUCT or ctype.spelling in ("struct ", "union ", "struct kunit"):
        raise NotCallable(f"takes {name}, a {ctype.spelling}, which no test can make")
    leaves = list(_leaves(ctype, "", 0))
    fields = [leaf for leaf in leaves if leaf]
    partial = None in leaves or len(fields) > _MOST_FIELDS
    partial |= any(field.scalar.pointer and field.path for field in fields)
    if partial:
        used = set(re.findall(r"(?:->|\.)\s*(\w+)", code))
        # A member counts only if all of it is plain data that the code may be given.
        members = {each.name: list(_leaves(each.type, "", 0)) for each in ctype.members}
        plain = {
            name for name, own in members.items() if None not in own and len(own) <= _MOST_FIELDS
        }
        fields = [
            f for f in fields if f.member in used and (f.member in plain or f.member not in members)
        ]
    return Parameter(
        name=name,
        role=role,
        spelling=ctype.spelling,
        size=ctype.size,
        fields=fields,
        partial=partial,
    )


def _leaves(ctype: CType, path: str, offset: int, bits: int = 0) -> Iterator[Field | None]:
    """The scalars in a type, and None for each part that is not plain data."""
    if ctype.const and path:
        yield None
    elif ctype.kind in ("integer", "pointer"):
        yield Field(path=path, bit_offset=offset, scalar=Scalar.of(ctype, bits))
    elif ctype.kind == "array" and ctype.target and ctype.target.size:
        step = ctype.target.size
        for index in range(min(ctype.size // step, _MOST_FIELDS + 1)):
            yield from _leaves(ctype.target, f"{path}[{index}]", offset + 8 * step * index)
    elif ctype.kind in ("struct", "union") and "lock" not in ctype.spelling.split("block")[-1]:
        members = ctype.members
        if ctype.kind == "union":
            # Its members overlap, so the largest stands for them all.
            members = sorted(members, key=lambda member: -(member.bits or 8 * member.type.size))[:1]
        for member in members:
            inner = f"{path}.{member.name}" if member.name else path
            yield from _leaves(member.type, inner, offset + member.bit_offset, member.bits)
    else:
        yield None
