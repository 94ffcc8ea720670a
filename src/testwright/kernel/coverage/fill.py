"""Generates tests that run what no test did, and keeps those that prove it."""

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.coverage.fill_by_calls import fill_by_calls
from testwright.kernel.coverage.fill_by_programs import fill_by_programs
from testwright.kernel.coverage.filling import Filling
from testwright.kernel.coverage.meter import library_of
from testwright.kernel.coverage.subject import Subject
from testwright.kernel.coverage.summary import Traces
from testwright.kernel.execute.machine import Userland
from testwright.records.coverage import Profile

DEFAULT_BUDGET = 60.0


class Effort(BaseModel):
    seconds: float
    seed: int


def fill(
    builder: Builder, subject: Subject, userland: Userland, known: Profile, effort: Effort
) -> Traces:
    measured = {file: each for file, each in known.items() if file in subject.functions}
    if not measured:
        return Traces()
    filling = Filling(builder, subject, userland, library_of(builder, subject), measured)
    before = filling.open_count()
    spent = fill_by_calls(filling, effort.seconds / 2)
    fill_by_programs(filling, max(effort.seconds - spent, effort.seconds / 2), effort.seed)
    if left := filling.open_count():
        filling.result.notes.append(
            f"The search, with a budget of {effort.seconds:g} s and seed {effort.seed}, "
            f"left gaps on {left} of the {before} lines that had them."
        )
    return filling.result
