"""What came of loading and unloading the changed code."""

from pydantic import BaseModel

from testwright.kernel.build.recipe import Recipe
from testwright.kernel.execute.meter import Lines
from testwright.kernel.replay import GuestTest
from testwright.kernel.selftests.comparing import Comparison
from testwright.kernel.setups import Failure
from testwright.kernel.sides import Side
from testwright.kernel.source import graft
from testwright.kernel.stress.kmemleak import Leak
from testwright.records.check import Reason, TestResult


class Leaked(BaseModel):
    """What one side alone leaves behind, every time."""

    side: Side
    leaks: list[Leak]
    counts: dict[Side, int]
    arguments: list[str]
    """Of the script that `test` runs."""
    test: GuestTest


class Modules(BaseModel):
    options: list[str] = []
    """Those of the changed files, which were set to m."""
    files: list[str] = []
    recipes: dict[Side, Recipe] = {}
    """With nothing added to the source."""
    test: GuestTest | None = None
    """Loads and unloads the modules."""
    failures: dict[Side, Failure] = {}
    """Of a side that alone does not build or boot."""
    comparison: Comparison | None = None
    leaked: Leaked | None = None
    leaks_checked: bool = False
    ran: dict[str, Lines] = {}
    """By test, as for the selftests; there is one at most."""
    executable: Lines = {}
    reasons: list[Reason] = []
    notes: list[str] = []
    results: list[TestResult] = []

    @property
    def subject(self) -> str:
        if self.options == [graft.OPTION]:
            return "the module"
        return " and ".join(f"CONFIG_{name}=m" for name in self.options)
