"""A function or macro that generated tests will call."""

from typing import Literal

from pydantic import BaseModel

from testwright.kernel.generate.interface import Interface, Parameter
from testwright.kernel.sides import Side


class Hints(BaseModel):
    """What the code, its kernel-doc and its callers say of the arguments."""

    numbers: list[int] = []
    texts: list[str] = []
    passed: dict[str, list[int | str | None]] = {}
    """By parameter, the constants that real callers pass. None is NULL."""
    only_passed: list[str] = []
    """Parameters for which every caller is known and passes a constant."""
    never_null: list[str] = []
    may_be_null: list[str] = []
    rules: dict[str, list[str]] = {}
    """By parameter, documented limits: `nonzero`, `power-of-two`, `>=N` or `<=N`."""


class Target(BaseModel):
    name: str
    file: str
    """Where it is defined."""
    unit: str
    """The C file from whose end it is called."""
    role: Literal["changed", "caller", "new"]
    interfaces: dict[Side, Interface]
    hints: Hints = Hints()
    private: bool = False
    """Static in a C file, so that its callers there decide what it is given."""
    inline: bool = False
    shadowed: bool = False
    """A macro has the same name, and callers get that unless they put the name in brackets."""
    macro_type: str | None = None
    """For a macro, the type of its arguments."""
    header: str | None = None
    """The public header that declares it."""
    callers: list[str] = []
    """Of a private function: all that mention it."""
    for_edits: list[int] = []
    adds_assertion: bool = False
    """The change adds a WARN or BUG on its path, which states a precondition."""
    blind_spot: str = ""
    """Why equal outcomes would not show equal behaviour, if so."""

    @property
    def key(self) -> str:
        return ":".join(filter(None, [self.file, self.name, self.macro_type]))

    @property
    def interface(self) -> Interface:
        """The one from which inputs are made."""
        return self.interfaces.get("base") or self.interfaces["head"]

    def parameters_on(self, side: Side) -> list[Parameter]:
        """A side's own types and layouts, under the names that cases use."""
        return [
            own.model_copy(update=named.model_dump(include={"name", "lengths", "writable"}))
            for own, named in zip(
                self.interfaces[side].parameters, self.interface.parameters, strict=True
            )
        ]
