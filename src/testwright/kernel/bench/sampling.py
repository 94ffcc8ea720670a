"""Samples kernels in turns, for as long as the answer is not clear."""

from collections.abc import Callable, Collection, Mapping, Sequence

from pydantic import BaseModel

from testwright.analysis.slowdowns import FEWEST_FOR_AN_ALARM, compare
from testwright.kernel.bench.station import Round, Trouble
from testwright.kernel.sides import Side
from testwright.records.benchmarks import Clock, Comparison, Series

# Counts scatter so little that a few of them can clear a metric.
_EARLY_LOOKS: dict[Clock, tuple[int, ...]] = {"instructions": (2, 3), "time": ()}
MOST_ROUNDS: dict[Clock, int] = {"instructions": 12, "time": 24}
ROUNDS_OF_A_BASELINE: dict[Clock, int] = {"instructions": FEWEST_FOR_AN_ALARM, "time": 12}

Sampler = Callable[[Collection[str]], Round]
"""Boots one kernel anew, and runs the workloads of those names."""


class Tally(BaseModel):
    """All the rounds of one kernel."""

    series: dict[str, Series] = {}
    troubles: dict[str, list[Trouble]] = {}
    rounds: dict[str, int] = {}
    """By workload."""

    def add(self, workloads: Collection[str], one: Round) -> None:
        for name in workloads:
            self.rounds[name] = self.rounds.get(name, 0) + 1
        for subject, trouble in one.troubles.items():
            self.troubles.setdefault(subject, []).append(trouble)
        for name, new in one.series.items():
            known = self.series.setdefault(name, new.model_copy(update={"values": []}))
            if known.unit == new.unit:
                known.values += new.values
                known.resolution = min(known.resolution, new.resolution)


class Rules(BaseModel):
    clock: Clock
    threshold: float
    most_rounds: int

    @property
    def looks(self) -> list[int]:
        """After how many rounds the samples are judged. Each look is a further risk."""
        looks = {*_EARLY_LOOKS[self.clock], self.most_rounds}
        rounds = FEWEST_FOR_AN_ALARM
        while rounds < self.most_rounds:
            looks.add(rounds)
            rounds *= 2
        return sorted(looks)

    def judge(self, tallies: Mapping[Side, Tally]) -> list[Comparison]:
        return compare(tallies["base"].series, tallies["head"].series, self.threshold, self.clock)


def workload_of(metric: str) -> str:
    return metric.partition("/")[0]


def take_turns(
    samplers: Mapping[Side, Sampler],
    tallies: Mapping[Side, Tally],
    workloads: Sequence[str],
    rounds: int,
) -> None:
    """Until each has so many. The order is ABBA, so that a drift falls on both sides alike."""
    for number in range(rounds):
        for side in sorted(samplers, reverse=bool(number % 2)):
            if due := [name for name in workloads if tallies[side].rounds.get(name, 0) <= number]:
                tallies[side].add(due, samplers[side](due))


def settle(
    samplers: Mapping[Side, Sampler],
    tallies: Mapping[Side, Tally],
    workloads: Sequence[str],
    rules: Rules,
    only: Collection[str] | None = None,
) -> list[Comparison]:
    """A side without a sampler is known already. `only` are the metrics that matter."""
    for rounds in rules.looks:
        take_turns(samplers, tallies, workloads, rounds)
        comparisons = [each for each in rules.judge(tallies) if not only or each.metric in only]
        unclear = {workload_of(each.metric) for each in comparisons if each.standing == "unclear"}
        if rounds < FEWEST_FOR_AN_ALARM:
            unclear.update(map(workload_of, _in_doubt(tallies)))
        workloads = [name for name in workloads if name in unclear]
    return comparisons


def _in_doubt(tallies: Mapping[Side, Tally]) -> list[str]:
    """What fails in some rounds, and not in all of both sides: it may be chance."""
    return [
        subject
        for subject in tallies["head"].troubles
        if any(
            len(each.troubles.get(subject, [])) < each.rounds.get(workload_of(subject), 0)
            for each in tallies.values()
        )
    ]
