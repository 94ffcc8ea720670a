"""Chooses the programs that a report lists as its tests."""

from collections.abc import Sequence

from testwright.kernel.generate.slots import InputClass
from testwright.kernel.programs.language import show
from testwright.kernel.stress.attempt import Attempt, Run
from testwright.kernel.stress.breakdowns import conditions_of
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import Sample
from testwright.kernel.stress.search import Entry, Outcome, Search
from testwright.kernel.stress.standalone import program_as_test

_MOST_A_CLASS = 12
_MOST_SOURCES = 8
_LONGEST_SHOWN = 2000


def listed(lab: Lab, search: Search, faulted: Sequence[tuple[Attempt, Run]]) -> list[Sample]:
    """For each function that was entered, some of each class of input."""
    samples: list[Sample] = []
    counts: dict[object, int] = {}

    def add(attempt: Attempt, run: Run, input_class: InputClass, call: int | None) -> None:
        for span in lab.spans_of({"head": run}, call)["head"]:
            key = span, input_class, bool(attempt.injection)
            counts[key] = counts.get(key, 0) + 1
            if counts[key] <= _MOST_A_CLASS:
                conditions = conditions_of(attempt, run.log)
                samples.append(
                    Sample(
                        name=f"{'fault' if conditions else input_class}_{len(samples) + 1}",
                        program=show(attempt.program)[:_LONGEST_SHOWN]
                        + f"\n# {conditions}" * bool(conditions),
                        input_class=input_class,
                        span=span,
                        stresses=bool(conditions),
                        has_base=lab.has_base(attempt.program),
                    )
                )
                return

    for outcome in search.samples:
        add(outcome.attempt, outcome.runs["head"], _class_of(outcome), outcome.varied)
    for attempt, run in faulted:
        add(attempt, run, "error", attempt.injection and attempt.injection.call)
    return samples


def sources(lab: Lab, entries: Sequence[Entry]) -> dict[str, str]:
    rig = lab.rigs[lab.sides[0] if not lab.result.new_calls else "head"]
    return {
        f"program_{number}.c": program_as_test(rig.context, rig, lab.library, entry.program)
        for number, entry in enumerate(entries[:_MOST_SOURCES], 1)
    }


def _class_of(outcome: Outcome) -> InputClass:
    answers = outcome.runs["head"].answers[: len(outcome.program.calls)]
    if any(answer.result < 0 and answer.blocks for answer in answers):
        return "error"
    return "ordinary" if outcome.varied is None else "boundary"
