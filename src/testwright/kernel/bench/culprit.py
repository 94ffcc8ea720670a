"""Bisects each slower metric to the step of the change that made it so."""

import math
from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel

from testwright.analysis.bisection import Question, Search, Task, Untestable
from testwright.kernel.bench.line import Line, Places
from testwright.kernel.bench.sampling import Rules, Sampler, Tally, settle, workload_of
from testwright.kernel.sides import Side
from testwright.records.benchmarks import Comparison, Profile
from testwright.records.bisection import DEFAULT_CONFIDENCE, Answer, Bisection, Trial


class Cause(BaseModel):
    good: int
    bad: int
    """Places in the line. They are neighbours if the step is known."""
    metrics: list[str]
    """The worst first."""
    notes: list[str] = []
    profile: Profile | None = None
    function: str | None = None
    file: str | None = None
    line: int | None = None


class Bisector:
    def __init__(
        self,
        line: Line,
        sampler_at: Callable[[int], Sampler],
        ends: Mapping[Side, Tally],
        rules: Rules,
    ) -> None:
        """Each sampler, and `sampler_at` itself, may raise `Untestable`."""
        self._line, self._sampler_at, self._rules = line, sampler_at, rules
        self._last = len(line.stops) - 1
        self._base = ends["base"]
        self._samples: dict[int, dict[Side, Tally]] = {}
        self._skipped = {
            place: "is from before the base was merged in"
            for place, stop in enumerate(line.stops)
            if stop.lacks_base
        }

    def causes(self, slower: Sequence[Comparison]) -> list[Cause]:
        """Metrics with one cause share its samples, so a second one costs little."""
        found: list[Cause] = []
        for each in worst_first(slower):
            good, bad = self._narrow(each)
            # A range that holds a known cause needs no other.
            known = next((one for one in found if good <= one.good and one.bad <= bad), None)
            if known:
                known.metrics.append(each.metric)
            else:
                notes = self._remarks(each, good, bad)
                found.append(Cause(good=good, bad=bad, metrics=[each.metric], notes=notes))
        return found

    def _narrow(self, slower: Comparison) -> tuple[int, int]:
        question = Question(good="0", bad=str(self._last), confidence=DEFAULT_CONFIDENCE)
        trials: list[Trial] = []
        while True:
            answer = Search(Places(self._line), question, trials).advance()
            if isinstance(answer, Bisection):
                break
            trials.append(self._trial(answer, slower))
        left = [answer.guilty] if answer.guilty else answer.candidates
        places = [int(each.id) for each in left]
        goods = (int(each.commit.id) for each in trials if each.answer == "good")
        return max(goods, default=0), max(places, default=self._last)

    def _trial(self, task: Task, slower: Comparison) -> Trial:
        """An answer rests on as many samples as it needs, so it stands for all that are asked."""
        answer = self._answer(int(task.commit.id), slower)
        failed = max(task.failures, 2) if answer == "bad" else 0
        passed = task.passes if answer == "good" else 0
        return Trial(
            commit=task.commit,
            purpose=task.purpose,
            answer=answer,
            failed=failed,
            passed=passed,
            tries=failed + passed,
        )

    def _answer(self, place: int, slower: Comparison) -> Answer:
        """It is bad if it has half of the slowdown."""
        if place in (0, self._last):
            return "bad" if place else "good"
        half = 100 * (math.sqrt(1 + slower.change / 100) - 1)
        found = self._against_base(place, slower.metric, half)
        if not found or found.standing == "unclear":
            self._skipped.setdefault(place, "gives no clear answer")
            return "skip"
        return "bad" if found.standing == "slower" else "good"

    def _against_base(self, place: int, metric: str, threshold: float) -> Comparison | None:
        if place in self._skipped:
            return None
        # A count stays as it was. A machine's speed drifts, so there the base takes turns again.
        counts = self._rules.clock == "instructions"
        fresh: dict[Side, Tally] = {"base": self._base if counts else Tally(), "head": Tally()}
        tallies = self._samples.setdefault(place, fresh)
        rules = self._rules.model_copy(update={"threshold": threshold})
        try:
            samplers: dict[Side, Sampler] = {
                "base": self._sampler_at(0),
                "head": self._sampler_at(place),
            }
            return next(
                iter(settle(samplers, tallies, [workload_of(metric)], rules, [metric])), None
            )
        except Untestable as why:
            self._skipped[place] = str(why)
            return None

    def _remarks(self, slower: Comparison, good: int, bad: int) -> list[str]:
        stops = self._line.stops
        if bad - good > 1:
            skipped = [place for place in self._skipped if good < place < bad]
            return [f"{stops[place].commit} {self._skipped[place]}." for place in skipped[:3]]
        before, after = (self._change_at(place, slower) for place in (good, bad))
        if after - before > 0.75 * slower.change:
            return []
        return [
            f"This step takes {slower.metric} from {before:+.1f}% to {after:+.1f}%. "
            "The rest comes from others."
        ]

    def _change_at(self, place: int, slower: Comparison) -> float:
        if place not in self._samples:
            return slower.change if place else 0
        found = self._rules.judge(self._samples[place])
        return next(each.change for each in found if each.metric == slower.metric)


def worst_first(slower: Sequence[Comparison]) -> list[Comparison]:
    return sorted(slower, key=lambda each: -each.change)
