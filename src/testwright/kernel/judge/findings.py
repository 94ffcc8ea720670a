"""Turns failures and confirmed differences into findings, each reported once."""

import hashlib
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field

from testwright.kernel.crashes import find_crashes
from testwright.kernel.diagnostics import parse_diagnostics
from testwright.kernel.execute.confirm import Suite
from testwright.kernel.execute.execution import Called
from testwright.kernel.execute.own_suites import SuiteComparison
from testwright.kernel.generate import kunit, notation
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import Fault
from testwright.kernel.judge.facts import Facts
from testwright.kernel.setups import Failure
from testwright.kernel.sides import SIDES, Side
from testwright.records.check import Finding, FindingKind, Verdict

_ALONE = {"head": "Head", "base": "Only the base"}


@dataclass
class Draft:
    """A finding, with the texts that are to become its files."""

    finding: Finding
    evidence: dict[str, str] = field(default_factory=dict)
    reproducer: tuple[str, str] | None = None
    """A file's name and text. Without one, the configuration stands for it."""
    suite: str | None = None
    generated: Suite | None = None
    doubt: str = ""


def finding_id(*identity: object) -> str:
    """Made from what changed, not from lines, commits or inputs, so that it survives a rebase."""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]


def of_failure(side: Side, failure: Failure) -> Draft:
    """One side alone does not build or boot."""
    errors = [each for each in parse_diagnostics(failure.output) if each.severity == "error"]
    errors = errors if failure.stage == "build" else []
    cause = errors[0].message if errors else failure.output.strip().partition("\n")[0]
    kind: FindingKind = failure.stage if side == "head" else "fixed"
    finding = Finding(
        id=finding_id(kind, cause, errors and errors[0].function),
        kind=kind,
        verdict="regression" if side == "head" else "pass",
        title=f"{_ALONE[side]} does not {failure.stage}: {cause}",
        detail="\n".join(each.text for each in errors[:5]) or _crash_or_end(failure.output),
        **(errors[0].model_dump(include={"file", "line", "function"}) if errors else {}),
    )
    evidence = (
        {"build.log": failure.output}
        if failure.stage == "build"
        else {"console.log": failure.output, "state.txt": failure.state}
    )
    return Draft(finding, evidence)


def of_boot_fault(side: Side, fault: Fault) -> Draft:
    kind: FindingKind = "crash" if side == "head" else "fixed"
    finding = Finding(
        id=finding_id(kind, fault.crash and fault.crash.signature),
        kind=kind,
        verdict="regression" if side == "head" else "pass",
        title=f"{_ALONE[side]} reports, while it boots: {fault.title}",
        function=fault.crash and fault.crash.function,
        detail=_report(fault),
    )
    return Draft(finding, _evidence(fault))


def of_warnings(facts: Facts) -> list[Draft]:
    return [
        Draft(
            Finding(
                id=finding_id("warning", warning.message, warning.function or warning.file),
                kind="warning",
                verdict="pass",
                title=f"New compiler warning: {warning.message}",
                detail=warning.text,
                **warning.model_dump(include={"file", "line", "function"}),
            )
        )
        for warning in facts.survey.warnings
    ]


def of_suite(suite: SuiteComparison, source: str) -> list[Draft]:
    drafts = []

    def add(kind: FindingKind, test: str, title: str, side: Side) -> None:
        run = suite.runs[side]
        answers = {
            each: other.fault.title if other.fault else other.statuses.get(test, "has no such test")
            for each, other in suite.runs.items()
        }
        finding = Finding(
            id=finding_id(kind, test),
            kind=kind,
            verdict="pass" if kind == "fixed" else "regression",
            title=title,
            function=run.fault and run.fault.crash and run.fault.crash.function,
            file=suite.file,
            input=test,
            base=answers.get("base"),
            head=answers["head"],
            detail=_report(run.fault) if run.fault else _complaints(run.log),
        )
        evidence = (
            _evidence(run.fault)
            if run.fault
            else {"console.log": run.log, "state.txt": suite.state}
        )
        drafts.append(
            Draft(finding, evidence, (posixpath.basename(suite.file), source), suite.name)
        )

    fault = suite.runs["head"].fault
    if suite.new_fault and fault:
        add(
            "hang" if fault.hang else "crash",
            suite.name,
            f"The KUnit suite {suite.name} ends in: {fault.title}",
            "head",
        )
    elif suite.broken:
        add("test", suite.broken[0], f"The KUnit test {_first_of(suite.broken)} fails", "head")
    if suite.cured_fault or suite.fixed:
        tests = suite.fixed or [suite.name]
        add("fixed", tests[0], f"The KUnit test {_first_of(tests)} now passes", "base")
    return drafts


class CallFindings:
    """From generated cases. A caller's difference is left out when its cause is reported."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._targets = {target.key: target for target in facts.survey.targets}
        self.drafts: list[Draft] = []
        self.crashing: dict[Side, set[int]] = {side: set() for side in SIDES}
        self._confirmed = [s for s in facts.confirmation.suites if s.witness and s.repeats]
        reported: dict[str, set[int]] = {}
        for suite in sorted(self._confirmed, key=self._rank):
            target, witness = self._targets[suite.target], suite.witness
            assert witness
            family = "crash" if witness.difference == "hang" else witness.difference
            edits = self._own_edits(target)
            if edits <= reported.setdefault(family, set()):
                continue
            if family == "fixed" and self._shielded(target, only_by_changed=True):
                continue  # its callers took over what it used to do
            draft = self._draft(target, suite, edits)
            self.drafts.append(draft)
            if draft.finding.kind != "precondition":
                reported[family] |= edits
            if draft.finding.kind in ("crash", "hang", "fixed"):
                self.crashing["base" if family == "fixed" else "head"] |= set(target.for_edits)

    def _rank(self, suite: Suite) -> tuple[bool, bool]:
        witness = suite.witness
        doubtful = bool(witness and witness.doubt and witness.difference in ("crash", "hang"))
        return doubtful, self._targets[suite.target].role == "caller"

    def _own_edits(self, target: Target) -> set[int]:
        edits = self._facts.change.edits
        own = {
            i
            for i in target.for_edits
            if (edits[i].file, edits[i].name) == (target.file, target.name)
        }
        return own or set(target.for_edits)

    def _draft(self, target: Target, suite: Suite, own_edits: set[int]) -> Draft:
        witness = suite.witness
        assert witness
        trial, edits = witness.trial, self._facts.change.edits
        answers = {
            side: notation.outcome(target, trial, each) for side, each in trial.outcomes.items()
        }
        fault = next((each.fault for each in trial.outcomes.values() if each.fault), None)
        cause = edits[min(own_edits)]
        named = len(own_edits) == 1 and cause.kind == "function"
        function = cause.name if named else target.name
        subject = f"{function}()" + f", called by {target.name}()," * (function != target.name)

        kind: FindingKind = witness.difference
        verdict: Verdict = "regression"
        doubt, fails = "", "hangs" if fault and fault.hang else "crashes"
        if kind == "behaviour":
            title, verdict = f"{subject} answers differently", "changed"
            if self._shielded(target, only_by_changed=True):
                kind, verdict = "precondition", "pass"
                title += ", but its callers were changed to match"
        elif kind == "fixed":
            title, verdict = (
                f"{subject} no longer {fails}",
                "pass",
            )
        else:
            title = (
                f"{subject} hangs" if kind == "hang" else f"{subject} crashes: {answers['head']}"
            )
            if witness.doubt:
                kind, verdict = "precondition", "pass" if self._shielded(target) else "inconclusive"
                doubt = witness.doubt
                title = f"{subject} {fails} for an input that it may never get"
        finding = Finding(
            id=finding_id(kind, function, sorted(edits[i].fingerprint for i in target.for_edits)),
            kind=kind,
            verdict=verdict,
            title=title,
            function=function,
            file=cause.file,
            line=cause.line,
            input=notation.call(target, trial.case),
            base=answers.get("base"),
            head=answers["head"],
            detail="\n".join(
                filter(None, [doubt and f"{doubt}.", _report(fault) if fault else ""])
            ),
        )
        logs = {f"kunit-{side}.log": run.log for side, run in suite.runs.items()}
        evidence = (_evidence(fault) if fault else {"state.txt": suite.state}) | logs
        reproducer = (kunit.file_name(suite.name), suite.source)
        return Draft(finding, evidence, reproducer, suite.name, suite, doubt)

    def _shielded(self, target: Target, *, only_by_changed: bool = False, depth: int = 0) -> bool:
        """Whether it is static, and every way to it was tested and showed nothing."""
        if not target.private or not target.callers or depth > 4:
            return False
        for name in target.callers:
            caller = self._targets.get(f"{target.file}:{name}")
            called = caller and self._facts.execution.called.get(caller.key)
            if not caller or not called or caller.blind_spot or not called.exploration.kept:
                return False
            if only_by_changed and caller.role != "changed":
                return False
            if not depth and not self._reaches(called, target):
                return False
            differs = bool(called.witnesses)
            if differs and not self._shielded(
                caller, only_by_changed=only_by_changed, depth=depth + 1
            ):
                return False
        return True

    def _reaches(self, called: Called, target: Target) -> bool:
        """Whether a caller's cases ran all of the target's changed lines, or else any of it."""
        ran = called.ran.get("head", {}).get(target.file, set())
        counted = self._facts.execution.executable["head"].get(target.file, set())
        edits = [self._facts.change.edits[index].head for index in self._own_edits(target)]
        return all(
            each.span
            and ran & set(range(each.span[0], each.span[1] + 1))
            and counted & each.text.keys() <= ran
            for each in edits
        )


def _report(fault: Fault) -> str:
    return fault.crash.report if fault.crash else _crash_or_end(fault.console)


def _crash_or_end(console: str) -> str:
    crashes = find_crashes(console)
    return crashes[0].report if crashes else "\n".join(console.splitlines()[-40:])


def _evidence(fault: Fault) -> dict[str, str]:
    return {
        "console.log": fault.console,
        "stack-trace.txt": _report(fault),
        "state.txt": fault.state,
    }


def _complaints(log: str) -> str:
    """A suite's log, less the tests that passed."""
    quiet = ("ok ", "KTAP", "1..", "# Subtest", "# module")
    return "\n".join(line for line in log.splitlines() if not line.lstrip().startswith(quiet))


def _first_of(tests: Iterable[str]) -> str:
    first, *others = tests
    return first + f" (and {len(others)} more)" * bool(others)
