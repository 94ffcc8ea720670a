"""What a check says about its programs, apart from their findings."""

from testwright.environments.machine import architectures, load_machine
from testwright.kernel.change.edits import Edit
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.stress.aim import Span
from testwright.kernel.stress.record import Stress
from testwright.records.check import Reason, Search


def why_programs_missed(stress: Stress, side: Side, span: Span) -> str:
    if stress.obstacle or not stress.programs:
        return "no program reached it"
    count = f"{stress.programs:,} system-call programs"
    if span in stress.entered.get(side, ()):
        return f"some of {count} entered the function, but none these lines"
    if any(each.side == "head" and each.fault for each in stress.witnesses):
        return "the search ended at a crash"
    way = ", ".join(f"{name}()" for name in stress.calls_on_the_way)
    return f"none of {count} entered it" + (f", though {way} may lead there" if way else "")


def only_enters_new_calls(edit: Edit, stress: Stress) -> bool:
    """Whether it adds rows to the table of system calls, by which programs then made them."""
    rows = {side: [line.split() for line in edit.on(side).text.values()] for side in SIDES}
    made = "\n".join(sample.program for sample in stress.samples)
    return (
        any(edit.file == load_machine(name).kernel.call_table for name in architectures())
        and all(len(row) < 4 for row in rows["base"])
        and all(
            len(row) > 3 and row[2] in stress.new_calls and f"{row[2]}(" in made
            for row in rows["head"]
        )
    )


def reasons_of(stress: Stress) -> list[Reason]:
    return [
        *(Reason(code="unmeasurable", detail=why) for why in [stress.obstacle] if why),
        *(Reason(code="flaky", detail=doubt) for doubt in stress.doubts),
        *(Reason(code="budget", detail=f"the budget ran out: {left}") for left in stress.left),
    ]


def notes_of(stress: Stress) -> list[str]:
    notes = [f"The scene {name} was not set: {why}." for name, why in stress.unset_scenes.items()]
    notes += [f"{name}() is a new system call, and ran on head alone." for name in stress.new_calls]
    return notes + stress.notes


def search_of(stress: Stress) -> Search:
    return Search.model_validate(stress.model_dump(include=set(Search.model_fields)))
