"""Data that reads back otherwise than it was written and synced."""

from testwright.kernel.programs.integrity import Check
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.programs.program import Program
from testwright.kernel.stress.attempt import MOST_FAULTS_A_CALL, Attempt, Run
from testwright.kernel.stress.breakdowns import (
    conditions_of,
)
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.record import ProgramWitness
from testwright.kernel.stress.standalone import Expectation, Reproducer


def damage(check: Check, run: Run) -> str:
    """How the data differs that was read back, though no call admitted to a failure."""
    answers = run.answers
    if not run.complete or len(answers) < len(check.program.calls):
        return ""
    if any(answers[call].result != result for call, result in check.results.items()):
        return ""
    for call, expected in check.expected.items():
        answer = answers[call]
        read = (bytes(answer.output_start) + answer.output)[check.buffer_of(call) :].ljust(
            len(expected), b"\0"
        )
        if answer.result >= 0 and (
            answer.result != len(expected) or read[: len(expected)] != expected
        ):
            wrong = (
                at for at, byte in enumerate(expected) if at >= answer.result or read[at] != byte
            )
            shown = show_call(check.program.calls[call])
            return f"{shown} is wrong from byte {next(wrong, len(expected))}"
    return ""


def report_damage(lab: Lab, check: Check, attempt: Attempt, run: Run) -> None:
    spans = lab.spans_of({"head": run})
    if lab.knows(["corruption"], spans):
        return
    witness = ProgramWitness(
        symptom="corruption",
        title=damage(check, run),
        program=_abridged(check.program),
        conditions=conditions_of(attempt, run.log),
        spans=spans,
    )
    reproducer = Reproducer(
        check.program,
        "reads back what was written and synced",
        [
            Expectation(call, len(data), ((check.buffer_of(call), data),))
            for call, data in check.expected.items()
        ],
        injection=attempt.injection and attempt.injection._replace(nth=MOST_FAULTS_A_CALL),
        provided=check.results,
    )
    if not lab.report(witness, reproducer):
        lab.doubt(f"{witness.title}, but not in a program of its own")


def _abridged(program: Program) -> str:
    lines = show(program).splitlines()
    return "\n".join(line if len(line) < 100 else f"{line[:50]}...{line[-24:]}" for line in lines)
