"""Finds the fewest options that bring a problem out, and proves them by building."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel

from testwright.analysis.narrowing import narrow
from testwright.kernel.configs.choosing import Candidate
from testwright.kernel.configs.settling import Config, lacking, wishes_for
from testwright.kernel.configs.trial import Bench, Problem, Trial
from testwright.kernel.options import holds

Item = TypeVar("Item")

_MOST_GUESSES = 4
_LARGEST_SET = 3
# Halving takes a whole build for each step, unless the problem shows in the affected files.
_MOST_DIFFERENCES_LINKED = 64


class Cause(BaseModel):
    values: Config
    against: str = ""
    """The configuration that works, and fails once it has the values."""


def smallest_set(items: Sequence[Item], shows: Callable[[list[Item]], bool]) -> list[Item] | None:
    """Of items that show something together, and not when there are none. None if it is large."""
    needed: list[Item] = []
    rest = list(items)
    while rest and len(needed) < _LARGEST_SET:
        low, high = 0, len(rest)  # the first `low` are too few, and the first `high` enough
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if shows([*rest[:middle], *needed]) else (middle, high)
        needed.insert(0, rest[low])
        rest = rest[:low]
        if shows(needed):
            return needed
    return None


def _blank(name: str) -> Trial:
    return Trial(candidate=Candidate(name=name, kind="pairwise", whole=False))


class Narrower:
    def __init__(self, bench: Bench, problem: Problem, trials: list[Trial]) -> None:
        self._bench, self._problem, self._settler = bench, problem, bench.head
        self._failing = _blank(next(t.candidate.name for t in trials if problem in t.problems))
        self._failing.config = problem.config
        config = self._config(self._failing)
        self._failing.values = {name: config.get(name, "n") for name in bench.setting.varied}
        self.working = list(filter(self._works, trials))

    def cause(self) -> Cause | None:
        guards = self._guards()
        if not self.working and not self._find_one_that_works():
            return Cause(values=guards) if guards else None
        if cause := self._among_the_varied() or self._among_all():
            cause.values = guards | cause.values
        return cause

    def _guards(self) -> Config:
        """Those that no trial varies, since the preprocessor would then drop the whole change."""
        scope, config = self._bench.setting.scope, self._config(self._failing)
        values = {name: config.get(name, "n") for part in scope.parts for name in part.guards}
        return {
            name: value
            for name, value in values.items()
            if not holds(scope.wanted, config | {name: "y" if value == "n" else "n"})
        }

    def _works(self, trial: Trial) -> bool:
        unseen = self._problem.finding.id not in trial.shown
        return unseen and bool(trial.parts) and trial.got_through(self._problem.stage)

    def _config(self, trial: Trial) -> Config:
        key = (trial.got_through("boot") and trial.config_to_boot) or trial.config
        assert key
        return self._settler.stored(key)

    def _try(self, config: Config, name: str) -> Trial:
        trial = _blank(name)
        self._bench.carry_out(trial, config, self._problem.stage, blame=False)
        return trial

    def _variant(self, trial: Trial, values: Config) -> Trial | None:
        """None if Kconfig does not keep the values."""
        wishes = [*wishes_for(values), self._bench.setting.scope.wanted]
        config = self._settler.satisfy(self._config(trial), wishes, self._settler.fragments).config
        name = f"{trial.candidate.name} with {' '.join(wishes_for(values))}"
        return None if lacking(config, values) else self._try(config, name)

    def _shows(self, trial: Trial | None) -> bool:
        return trial is not None and self._problem.finding.id in trial.shown

    def _find_one_that_works(self) -> bool:
        stage = self._problem.stage
        fixed = self._settler.boot_needs if stage == "boot" else {}
        values = [each for each in self._failing.values.items() if each[0] not in fixed]
        # Each try may be a whole build, which only the likeliest option is worth.
        for name, value in values if stage == "compile" else values[:1]:
            trial = self._variant(self._failing, {name: "n" if value == "y" else "y"})
            if trial and self._works(trial):
                self.working.append(trial)
                return True
        return False

    def _nearest(self) -> Trial:
        options = self._config(self._failing).items()
        return min(self.working, key=lambda each: len(options ^ self._config(each).items()))

    def _among_the_varied(self) -> Cause | None:
        """Guess from the trials so far. A wrong guess is one more configuration that works."""
        refused: list[Config] = []
        for _ in range(_MOST_GUESSES):
            guesses = narrow([self._failing.values], [each.values for each in self.working])
            if not (guesses := [each for each in guesses if each not in refused]):
                return None
            start = self._nearest()
            guess = min(guesses, key=lambda values: self._upheaval(start, values))
            trial = self._variant(start, guess)
            if self._shows(trial):
                return Cause(values=guess, against=start.candidate.name)
            if trial and self._works(trial):
                self.working.append(trial)
            refused.append(guess)
        return None

    def _upheaval(self, start: Trial, values: Config) -> float:
        """How many options change with these. Of A and a B that depends on it, B says more."""
        state = self._settler.foresee(self._config(start), " && ".join(wishes_for(values)))
        return len(state.changed) if state else float("inf")

    def _among_all(self) -> Cause | None:
        start = self._nearest()
        working, failing = self._config(start), self._config(self._failing)
        differences = [
            (name, failing.get(name, "n"))
            for name, option in self._settler.kconfig.options.items()
            if failing.get(name, "n") != working.get(name, "n")
            and option.kind in ("bool", "tristate")
            and any(entry.prompts for entry in option.entries)
        ]
        if self._problem.stage != "compile" and len(differences) > _MOST_DIFFERENCES_LINKED:
            return None

        def shows(values: list[tuple[str, str]]) -> bool:
            if len(values) <= _LARGEST_SET:
                return self._shows(self._variant(start, dict(values)))
            config = self._settler.settle(working | dict(values))
            return self._shows(self._try(config, f"a mix of {len(values)} options"))

        found = smallest_set(differences, shows)
        return Cause(values=dict(found), against=start.candidate.name) if found else None
