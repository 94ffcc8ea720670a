"""A program with the conditions under which it runs, and what came of that."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from testwright.kernel.generate.trial import Fault
from testwright.kernel.programs.program import Program

MOST_FAULTS_A_CALL = 60
FaultKind = Literal["slab", "page", "io"]
Status = Literal["finished", "died", "slow", "stuck", "lost"]
"""`died` is for its process, and `lost` is for a record that went down with the kernel."""


class Injection(NamedTuple):
    kind: FaultKind
    call: int
    nth: int
    """Of the chances for such a fault in that call."""


class Schedule(NamedTuple):
    threads: tuple[int, ...]
    """For each call: 0 if it comes before the race, or else the racing thread, 1 or 2."""
    seed: int
    rounds: int


class Attempt(NamedTuple):
    program: Program
    injection: Injection | None = None
    schedule: Schedule | None = None
    comparisons: bool = False
    hasty: bool = False
    """Interrupt a call as soon as it waits, and do not log where a fault was injected."""
    thorough: bool = False
    """Give slow calls much longer, and wait for the work that it leaves behind."""


class Comparison(NamedTuple):
    left: int
    right: int
    place: int
    size: int
    left_is_constant: int


class Answer(NamedTuple):
    """What one call did."""

    result: int
    blocked: bool
    output_start: int
    """In the call's own memory."""
    output: bytes
    rest_digest: int
    """Of the output that was too much to send."""
    blocks: frozenset[int]
    comparisons: list[Comparison]


@dataclass
class Run:
    status: Status
    answers: list[Answer] = field(default_factory=list)
    """The program's calls, and then those that release what it made."""
    log: str = ""
    injected: bool = False
    scene_broken: bool = False
    seconds: float = 0
    fault: Fault | None = None

    @property
    def blocks(self) -> frozenset[int]:
        return frozenset().union(*(answer.blocks for answer in self.answers))

    @property
    def complete(self) -> bool:
        return self.status in ("finished", "died") and not self.fault

    @property
    def ends_the_stage(self) -> bool:
        """Whether the guest must be restored after it."""
        return bool(self.fault) or self.scene_broken or self.status == "lost"
