"""How far a campaign has come. It is saved after each round, and a resumed run goes on from it."""

from collections.abc import Collection, Mapping

from pydantic import BaseModel

from testwright.errors import InfrastructureError
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.generate.trial import Fault
from testwright.kernel.sides import Side
from testwright.kernel.stress.record import ProgramWitness, Stress
from testwright.records.fuzzing import CrashGroup, Engine, Fuzzing
from testwright.store.corpus import CorpusStore, Stored

ROUND_SECONDS = 10


class Sighting(BaseModel):
    """All crashes with one signature, or all hangs."""

    fault: Fault
    program: str
    """As the fuzzer ran it, before it was made smaller."""
    times: int = 0
    explained: bool = False
    """One of the campaign's witnesses stands for it."""
    old: bool = False
    witness: ProgramWitness | None = None
    """For an old one: its minimal program, and a reproducer that was verified on head."""
    doubt: str = "it did not repeat"
    recipes: dict[Side, Recipe] | None = None
    """The kernels that the witness needs, if not those of the campaign."""
    files: dict[str, str] = {}
    """Further evidence, by file name."""


class Progress(BaseModel):
    campaign: str
    fuzzing: Fuzzing
    rounds: int = 0
    witnesses: list[ProgramWitness] = []
    sightings: dict[str, Sighting] = {}
    doubts: list[str] = []

    def summary(self) -> Fuzzing:
        groups = [
            CrashGroup(title=each.fault.title, times=each.times, old=each.old)
            for each in self.sightings.values()
        ]
        seconds = round(self.fuzzing.seconds, 1)
        return self.fuzzing.model_copy(update={"crashes": groups, "seconds": seconds})


class Fuzzed(BaseModel):
    stress: Stress
    progress: Progress


class Logbook:
    def __init__(self, builder: Builder, engine: Engine) -> None:
        context = builder.context
        self.store = store_of(builder)
        campaign = f"{context.run_id}/{context.step_number}"
        saved = self.store.progress(campaign)
        fresh = Progress(campaign=campaign, fuzzing=Fuzzing(engine=engine))
        self.progress = Progress.model_validate_json(saved) if saved else fresh

    def save(self, useful: Mapping[Stored, Collection[str]] = {}) -> None:
        self.store.save(self.progress.campaign, self.progress.model_dump_json(), useful)


def store_of(builder: Builder) -> CorpusStore:
    if not builder.context.database:
        raise InfrastructureError("fuzzing needs the database", "start it as a run")
    return CorpusStore(builder.context.database, builder.options.architecture)
