"""Confirms a difference alone in pristine kernels, and makes its input as small as it can."""

import math
from collections.abc import Mapping
from typing import get_args

from pydantic import BaseModel

from testwright.analysis.minimise import minimise
from testwright.kernel.execute.explore import CALL_TIMEOUT, Explorer, reset_all, run_on_both
from testwright.kernel.execute.machine import Machine
from testwright.kernel.generate.cases import simpler
from testwright.kernel.generate.notation import call
from testwright.kernel.generate.slots import Case, Slot, class_of
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import Difference, Trial
from testwright.kernel.sides import Side

# A busy host must not make a slow call look like a hang.
HANG_TIMEOUT = 15.0
_MOST_CANDIDATES = 3
_ATTEMPTS: dict[Difference, int] = {"behaviour": 120, "crash": 8, "fixed": 4, "hang": 0}


class Witness(BaseModel):
    difference: Difference
    trial: Trial
    doubt: str = ""
    """Why no real caller is known to supply this input, if so."""


def witnesses(
    machines: Mapping[Side, Machine], target: Target, explorer: Explorer
) -> tuple[list[Witness], str]:
    """At most one for each kind of difference, and what was seen but not pinned down."""

    def alone(case: Case, timeout: float) -> Trial:
        reset_all(machines)
        return run_on_both(machines, target, [case], timeout)[0]

    found, unsettled = [], ""
    for difference in get_args(Difference):
        candidates = [trial for trial in explorer.trials if trial.difference == difference]
        candidates.sort(key=lambda trial: bool(doubt_about(target, explorer.slots, trial)))
        hangs = any(o.fault and o.fault.hang for t in candidates[:1] for o in t.outcomes.values())
        timeout = HANG_TIMEOUT if hangs else CALL_TIMEOUT
        first = None
        for candidate in candidates[: 1 if hangs else _MOST_CANDIDATES]:
            first = alone(candidate.case, timeout)
            if first.difference == difference:
                break
        if not first:
            continue
        if first.difference != difference:
            seconds = {side: outcome.seconds for side, outcome in first.outcomes.items()}
            if not hangs:
                unsettled = "answers differently from run to run, or after other calls"
            elif first.difference or seconds["head"] > max(
                CALL_TIMEOUT, 10 * seconds.get("base", math.inf)
            ):
                unsettled = f"is much slower on one side for {call(target, first.case)}"
            continue
        doubt = doubt_about(target, explorer.slots, first)

        def still_shows(case: Case, like: Trial = first, doubt: str = doubt) -> bool:
            trial = run_on_both(machines, target, [case], CALL_TIMEOUT)[0]
            return _symptom(trial) == _symptom(like) and doubt_about(
                target, explorer.slots, trial
            ) in ("", doubt)

        # On a board each attempt would be a reboot.
        attempts = 0 if hangs or machines["head"].on_board else _ATTEMPTS[difference]
        smallest = minimise(
            first.case, lambda case: simpler(explorer.slots, case), still_shows, attempts
        )
        trial = first if smallest == first.case else alone(smallest, timeout)
        trial = trial if trial.difference == difference else first
        trial.input_class = class_of(trial.case, explorer.slots)
        found.append(
            Witness(
                difference=difference, trial=trial, doubt=doubt_about(target, explorer.slots, trial)
            )
        )
    return found, unsettled


def doubt_about(target: Target, slots: list[Slot], trial: Trial) -> str:
    """Anyone may call a public function with numbers, text and whole buffers, and no more."""
    case, hints = trial.case, target.hints
    if target.private and not all(slot.closed for slot in slots):
        return f"{target.name}() is static, and no caller was seen to pass this"
    if target.role == "new" and not all(slot.closed for slot in slots):
        return f"{target.name}() is new, and nothing says what it must accept"
    fault = trial.outcomes["head"].fault
    asserted = fault and fault.crash and fault.crash.kind in ("warning", "bug")
    numbers = [slot.key for slot in slots if slot.scalar]
    if (
        asserted
        and target.adds_assertion
        and any(case[key] not in hints.passed.get(key, []) for key in numbers)
    ):
        return "the change asserts that this input never comes, and no caller was seen to pass it"
    overrun = fault and fault.crash and fault.crash.kind == "out-of-bounds"
    for parameter in target.interface.parameters:
        name, value = parameter.name, case.get(parameter.name, 0)
        if value is None and name not in hints.may_be_null:
            return f"neither a caller nor the kernel-doc shows that {name} may be NULL"
        if parameter.partial:
            return f"the {parameter.spelling} was made up"
        if any(isinstance(length := case[each], int) and length < 0 for each in parameter.lengths):
            return f"no caller was seen to give {name} a negative length"
        guessed = parameter.role == "buffer" or (parameter.role == "text" and parameter.writable)
        if overrun and guessed and not parameter.lengths:
            return f"the size of {name} was a guess"
    return ""


def _symptom(trial: Trial) -> tuple[object, ...]:
    kinds = [
        each.fault.crash.kind for each in trial.outcomes.values() if each.fault and each.fault.crash
    ]
    return trial.difference, *kinds
