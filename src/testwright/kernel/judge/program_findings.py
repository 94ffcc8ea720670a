"""Findings from system-call programs."""

from testwright.analysis.accepted import finding_id
from testwright.kernel.change.edits import Edit
from testwright.kernel.judge.facts import Facts
from testwright.kernel.judge.findings import Draft, evidence_of, report_of
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.stress.aim import Span
from testwright.kernel.stress.record import ProgramWitness
from testwright.records.check import Finding, FindingKind, Verdict

REPRODUCER_FILE = "reproducer.c"
_PREDICATES = {
    "behaviour": ("answers differently", ""),
    "crash": ("crashes", "no longer crashes"),
    "detector": ("trips a detector", "no longer trips a detector"),
    "hang": ("hangs", "no longer hangs"),
    "leak": ("leaks", "no longer leaks"),
    "corruption": ("corrupts data", "no longer corrupts data"),
}
_OF_DETECTORS = ("data-race", "lockdep")


class ProgramFindings:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.crashing: dict[Side, set[int]] = {side: set() for side in SIDES}
        self.drafts = [self._draft(witness) for witness in facts.stress.witnesses]

    def _draft(self, witness: ProgramWitness) -> Draft:
        stress, edits, fault = self._facts.stress, self._facts.change.edits, witness.fault
        indices = self._causes(witness)
        if fault:
            self.crashing[witness.side].update(indices)
        fixed = witness.side == "base"
        kind: FindingKind = "fixed" if fixed else witness.symptom
        verdict: Verdict = "pass" if fixed else "changed" if kind == "behaviour" else "regression"
        cause = edits[indices[0]]
        certain = (
            len(indices) == 1
            or any(witness.spans.values())
            or bool(fault and fault.crash and cause.name in fault.crash.frames)
        )
        function = cause.name if certain and cause.kind == "function" else None
        subject = (
            f"{function}()"
            if function
            else f"The change to {cause.name or cause.file}"
            if certain
            else "Head"
        )
        detected = fault and fault.crash and fault.crash.kind in _OF_DETECTORS
        title = f"{subject} {_PREDICATES['detector' if detected else witness.symptom][fixed]}"
        title += f" when {witness.conditions}" * bool(witness.conditions)
        title += f": {witness.title}" * bool(witness.title)
        title += f" in {witness.call.rpartition(' = ')[2].partition('(')[0]}()" * (
            kind == "behaviour"
            and bool(witness.call)
            and not witness.conditions
            and not subject.startswith("sys_")
        )
        repeats = witness.repeats and "It repeated in {} of {} schedules on head.".format(
            *witness.repeats
        )
        answers = witness.answers or {
            side: witness.title if side == witness.side else "nothing goes wrong"
            for side in witness.outputs
        }
        finding = Finding(
            id=finding_id(kind, function, [cause.fingerprint, *filter(None, [witness.group])]),
            kind=kind,
            verdict=verdict,
            title=title,
            function=function,
            file=cause.file,
            line=cause.line,
            input=witness.program + f"\n# {witness.conditions}" * bool(witness.conditions),
            base=answers.get("base"),
            head=answers.get("head"),
            detail="\n".join(
                filter(None, [repeats, report_of(fault) if fault else witness.report])
            ),
            seed=stress.seed,
            repeat_rate=witness.repeats and round(witness.repeats[0] / witness.repeats[1], 2),
        )
        evidence = (
            evidence_of(fault)
            if fault
            else {"kmemleak.txt": witness.report}
            if witness.report
            else {}
        )
        evidence |= {f"reproducer-{side}.log": text for side, text in witness.outputs.items()}
        return Draft(
            finding,
            evidence,
            (REPRODUCER_FILE, witness.source),
            test=witness.test,
            recipes=stress.recipes,
        )

    def _causes(self, witness: ProgramWitness) -> list[int]:
        """The edits that the program went through, the likeliest first; or else all aimed at."""
        edits, aimed = self._facts.change.edits, self._facts.stress.edits
        frames = witness.fault.crash.frames if witness.fault and witness.fault.crash else []
        found = [index for name in frames for index in aimed if edits[index].name == name]
        for side in reversed(SIDES):
            for span in witness.spans.get(side, []):
                found += [index for index in aimed if self._holds(index, edits[index], side, span)]
        return list(dict.fromkeys(found)) or aimed

    def _holds(self, index: int, edit: Edit, side: Side, span: Span) -> bool:
        if edit.kind == "function":
            return (edit.on(side).file, edit.on(side).span) == (span.file, span[1:])
        return any(user.file == span.file for user in self._facts.survey.effects[index].affected)
