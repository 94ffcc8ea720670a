"""C types, as far as making values of them needs."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CType:
    kind: str
    """void, integer, pointer, array, struct, union or other."""
    spelling: str
    size: int = 0
    signed: bool = False
    boolean: bool = False
    const: bool = False
    enumerators: dict[str, int] = field(default_factory=dict)
    target: "CType | None" = None
    members: "list[Member]" = field(default_factory=list)

    @property
    def pointer_spelling(self) -> str:
        if self.kind == "pointer":
            return f"{self.spelling}{'const ' * self.const}*"
        return f"{'const ' * self.const}{self.spelling} *"

    @property
    def is_text(self) -> bool:
        return self.kind == "pointer" and self.target is not None and self.target.spelling == "char"


@dataclass(frozen=True)
class Member:
    name: str
    bit_offset: int
    bits: int
    """Zero, unless it is a bit-field."""
    type: CType


@dataclass(frozen=True)
class Signature:
    result: CType
    parameters: list[tuple[str, CType]]
    variadic: bool = False
    returns: bool = True
