"""One case, and what each side made of it."""

from typing import Literal

from pydantic import BaseModel, Field

from testwright.kernel.crashes import Crash
from testwright.kernel.generate.slots import Case, InputClass
from testwright.kernel.sides import Side

RESULT = "(result)"
ELSEWHERE = "a pointer to other memory"
Difference = Literal["behaviour", "crash", "hang", "fixed"]


class Fault(BaseModel):
    """A guest's kernel complained, died or stopped answering."""

    hang: bool = False
    crash: Crash | None = None
    title: str
    console: str
    state: str


class Outcome(BaseModel):
    values: dict[str, int | str] = {}
    """The result and the written memory. A pointer is written as C would, relative to a buffer."""
    fault: Fault | None = None
    edges: bytes = Field(default=b"", exclude=True)
    comparisons: bytes = Field(default=b"", exclude=True)
    seconds: float = Field(default=0, exclude=True)


class Trial(BaseModel):
    case: Case
    outcomes: dict[Side, Outcome]
    input_class: InputClass = "ordinary"

    @property
    def clean(self) -> bool:
        return not any(outcome.fault for outcome in self.outcomes.values())

    @property
    def expected(self) -> Outcome:
        """The base's outcome, or head's where the base has none to give."""
        base = self.outcomes.get("base")
        return (
            base if base and not base.fault else self.outcomes.get("head") or self.outcomes["base"]
        )

    @property
    def differing(self) -> list[str]:
        if len(self.outcomes) < 2:
            return []
        base, head = self.outcomes["base"].values, self.outcomes["head"].values
        return [key for key in base if key in head and base[key] != head[key]]

    @property
    def difference(self) -> Difference | None:
        base, head = self.outcomes.get("base"), self.outcomes.get("head")
        if not head:
            return None
        if base and base.fault:
            return None if head.fault else "fixed"
        if head.fault:
            return "hang" if head.fault.hang else "crash"
        return "behaviour" if self.differing else None
