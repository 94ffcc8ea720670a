"""Explores a function on two kernels that share a board, where each change of side is a reboot."""

import itertools
from collections.abc import Mapping, Sequence

from testwright.kernel.execute.explore import (
    BATCH,
    CALL_TIMEOUT,
    Exploration,
    Explorer,
    run_on_both,
)
from testwright.kernel.execute.machine import Machine
from testwright.kernel.generate.slots import Case
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import Fault, Outcome, Trial
from testwright.kernel.sides import Side

# Faults in cases that the other side got through. A few are enough to choose a witness from.
_MOST_LONE_FAULTS = 2


def explorer_for(machines: Mapping[Side, Machine], target: Target) -> Explorer:
    shared = len(machines) > 1 and all(each.on_board for each in machines.values())
    return (ExplorerInTurns if shared else Explorer)(machines, target)


class ExplorerInTurns(Explorer):
    """Each side explores alone, and is then given the cases that only the other has had."""

    def __init__(self, machines: Mapping[Side, Machine], target: Target) -> None:
        super().__init__(machines, target)
        self._trials: dict[tuple[object, ...], Trial] = {}
        self._cut_short = False

    def explore(self) -> Exploration:
        alone = [self._explore_alone("base")]
        if self._catch_up("head"):
            alone.append(self._explore_alone("head"))
            self._catch_up("base")
        compared = [each for each in self._trials.values() if len(each.outcomes) > 1]
        for trial in sorted(compared, key=_is_late_on_head):
            if _is_late_on_head(trial):  # as QEMU would have it, so that it is tried again alone
                title = f"no answer within {CALL_TIMEOUT:g} s"
                trial.outcomes["head"].fault = Fault(hang=True, title=title, console="", state="")
            self._learn(trial)
        return self._summary(cut_short=self._cut_short or any(each.cut_short for each in alone))

    def _explore_alone(self, side: Side) -> Exploration:
        known = {key: t.outcomes[side] for key, t in self._trials.items() if side in t.outcomes}
        scout = _Scout(self._machines[side], side, self._target, known)
        exploration = scout.explore()
        self._note(scout.trials)
        return exploration

    def _catch_up(self, side: Side) -> bool:
        """Tells whether it got through them all."""
        waiting = [each for each in self._trials.values() if side not in each.outcomes]
        machine, lone_faults = self._machines[side], 0
        if waiting:
            machine.recover()
        while waiting and lone_faults < _MOST_LONE_FAULTS:
            batch = [each.case for each in waiting[:BATCH]]
            done = run_on_both({side: machine}, self._target, batch, CALL_TIMEOUT)
            lone_faults += waiting[len(done) - 1].clean and not done[-1].clean
            self._note(done)
            del waiting[: len(done)]
        self._cut_short |= bool(waiting)
        return not waiting

    def _note(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            both = self._trials.setdefault(_key(trial.case), trial)
            both.outcomes = dict(sorted((trial.outcomes | both.outcomes).items()))

    def _is_slow_again(self, trial: Trial) -> bool:
        return False  # nothing more is going to be run


class _Scout(Explorer):
    """It does not make a call again whose outcome is known, which may have cost a reboot."""

    def __init__(
        self, machine: Machine, side: Side, target: Target, known: dict[tuple[object, ...], Outcome]
    ) -> None:
        super().__init__({side: machine}, target)
        self._side, self._known = side, known

    def _call(self, batch: Sequence[Case]) -> list[Trial]:
        if outcome := self._known.get(_key(batch[0])):
            return [Trial(case=batch[0], outcomes={self._side: outcome})]
        new = itertools.takewhile(lambda case: _key(case) not in self._known, batch)
        return super()._call(list(new))


def _is_late_on_head(trial: Trial) -> bool:
    base, head = trial.outcomes["base"].seconds, trial.outcomes["head"].seconds
    return trial.clean and not trial.difference and head > CALL_TIMEOUT > base


def _key(case: Case) -> tuple[object, ...]:
    return tuple(case.items())
