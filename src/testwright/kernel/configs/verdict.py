"""Puts the trials of a change together as the answer to a check."""

import shlex
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from testwright.kernel.change.analysis import Change
from testwright.kernel.configs import pairwise
from testwright.kernel.configs.causes import Cause
from testwright.kernel.configs.choosing import Choice
from testwright.kernel.configs.clashes import settings
from testwright.kernel.configs.gaps import notes_of, reasons_of
from testwright.kernel.configs.scope import Scope
from testwright.kernel.configs.trial import Problem, Trial
from testwright.kernel.judge.verdict import Policy, apply_policy
from testwright.records.check import (
    ChangeSummary,
    CheckResult,
    Finding,
    Verdict,
    worst,
)
from testwright.records.configs import Configs, TriedConfiguration

_DID = {
    "compile": "the affected files compile",
    "link": "it builds",
    "boot": "it builds, boots and passes the smoke test",
}
_HEADINGS = {"build": "Head does not build", "boot": "Head does not boot"}


class Case(BaseModel):
    change: Change
    scope: Scope
    choice: Choice
    policy: Policy
    command: list[str]
    """The words that name the change and the toolchain."""
    notes: list[str] = []


def first_sightings(trials: Sequence[Trial]) -> list[Problem]:
    """Each problem once, the errors first. One fault may show with other errors each time."""
    found: list[Problem] = []
    for trial in trials:
        for problem in trial.problems:
            known = {each.finding.id for each in found if each.finding.kind == "build"}
            repeated = problem.finding.kind == "build" and known.intersection(trial.shown)
            if not repeated and all(each.finding.id != problem.finding.id for each in found):
                found.append(problem)
    return sorted(found, key=lambda each: each.finding.kind == "warning")


def judge(
    run_id: str, case: Case, trials: Sequence[Trial], causes: Mapping[str, Cause]
) -> CheckResult:
    change, choice = case.change, case.choice
    result = CheckResult(
        run_id=run_id,
        verdict="pass",
        change=ChangeSummary(
            title=change.revision.title,
            files=change.files,
            functions=[edit.name for edit in change.edits if edit.kind == "function"],
            subsystems=list(dict.fromkeys(change.subsystems.values())),
        ),
        notes=[*case.notes, *choice.notes, *notes_of(trials)],
    )
    for problem in first_sightings(trials):
        cause = causes.get(problem.finding.id)
        result.findings.append(_finding(case, problem, trials, cause, result))
    tried = {
        pair
        for trial in trials
        if _says_something(trial)
        for pair in pairwise.pairs_of(trial.values)
    }
    result.configs = Configs(
        depends_on=choice.depends_on,
        configurations=[_row(case, trial, result) for trial in trials],
        pairs=len(choice.pairs),
        pairs_tried=sum(frozenset(pair.items()) in tried for pair in choice.pairs),
    )
    verdicts: list[Verdict] = [finding.verdict for finding in result.findings]
    broken = any(finding.kind == "build" for finding in result.findings)
    result.reasons = reasons_of(change, case.scope, trials, broken=broken)
    if trials and all(_neither_compiles(each) for each in trials):
        verdicts.append("error")
    result.verdict = worst([*verdicts, "inconclusive" if result.reasons else "pass"])
    result.summary = _summary(result, trials)
    return result


def _neither_compiles(trial: Trial) -> bool:
    return bool(trial.old_news or trial.uncompared) and not trial.got_through("compile")


def _says_something(trial: Trial) -> bool:
    return bool(trial.parts or trial.problems)


def _finding(
    case: Case,
    problem: Problem,
    trials: Sequence[Trial],
    cause: Cause | None,
    result: CheckResult,
) -> Finding:
    finding = apply_policy(case.policy, problem.finding.model_copy(deep=True))
    showing = [each.candidate.name for each in trials if finding.id in each.shown]
    where = f"in {', '.join(showing)}"
    if cause:
        finding.options = settings(cause.values)
        where = f"with {' and '.join(finding.options)}"
    elif len(trials) > 1 and len(showing) == sum(map(_says_something, trials)):
        where = "in any configuration tried" if finding.kind in _HEADINGS else "everywhere"
    if finding.kind == "warning":
        heading, _, what = finding.title.partition(": ")
    else:
        heading, what = _HEADINGS.get(finding.kind, "The smoke test goes wrong"), finding.title
    finding.title = f"{heading} {where}: {what}"
    finding.head = f"shows it in {', '.join(showing)}"
    if cause and cause.against:
        finding.head += f"; and in {cause.against}, once that is built {where}"
    folder = f"findings/{finding.id}"
    log = "console.log" if problem.stage == "boot" else "build.log"
    for name, key in {log: problem.log, "config": problem.config}.items():
        if key:
            result.artifacts[f"{folder}/{name}"] = key
            finding.evidence[name] = f"{folder}/{name}"
    finding.reproducer = finding.evidence.get("config")
    flags = ["--kind", "default", "--config", finding.reproducer] if finding.reproducer else []
    flags += ["--objects-only"] * (problem.stage in ("configure", "compile"))
    flags += ["--fail-on", "warning"] * (finding.kind == "warning")
    finding.replay = shlex.join([*case.command, *flags])
    return finding


def _row(case: Case, trial: Trial, result: CheckResult) -> TriedConfiguration:
    name, file = trial.candidate.name, None
    if trial.config:
        file = f"configs/{name}.config"
        result.artifacts[file] = trial.config
    ids = set(trial.shown) if trial.problems else set()
    findings = [each for each in result.findings if each.id in ids]
    findings += [each.finding for each in trial.problems if each.finding.kind != "warning"]
    verdict, summary = _outcome(case, trial)
    return TriedConfiguration(
        name=name,
        kind=trial.candidate.kind,
        verdict=worst([verdict, *(each.verdict for each in findings)]),
        summary=summary,
        passed=trial.passed,
        values=settings(trial.values),
        added=settings(trial.added),
        added_to_boot=settings(trial.added_to_boot),
        dropped=settings(trial.dropped),
        config=file,
    )


def _outcome(case: Case, trial: Trial) -> tuple[Verdict, str]:
    for problem in trial.problems:
        if problem.finding.kind != "warning":
            return "regression", f"fails to {problem.stage}: {problem.finding.title}"
    if not trial.finished:
        return "inconclusive", "the budget ran out"
    goal = trial.got_through("boot" if trial.candidate.whole else "compile")
    if trial.flaky:
        return "inconclusive", f"once, and not again: {trial.flaky}"
    if trial.uncompared:
        return "inconclusive", trial.uncompared
    if trial.old_news and not goal:
        return "inconclusive", trial.old_news
    if not trial.parts:
        return "inconclusive", "the change is not compiled in it"
    if trial.unbootable:
        return "inconclusive", f"it builds, but no guest can run it: {trial.unbootable}"
    remarks = [_DID[trial.passed or ""], trial.old_news]
    if len(trial.parts) < len(case.scope.parts):
        remarks.append(f"{len(trial.parts)} of the change's {len(case.scope.parts)} parts")
    remarks += ["new warnings"] * bool(trial.problems)
    return "pass", "; ".join(filter(None, remarks))


def _summary(result: CheckResult, trials: Sequence[Trial]) -> str:
    failing = [each for each in result.findings if each.verdict != "pass"]
    if failing:
        return failing[0].title + f" (and {len(failing) - 1} more)" * (len(failing) > 1) + "."
    if result.verdict == "error":
        return f"No configuration could be tried: {trials[0].old_news or trials[0].uncompared}"
    if result.reasons:
        first = result.reasons[0]
        where = f"{first.file}: " if first.file else ""
        return f"Not all of the change could be tried: {where}{first.detail}."
    if not trials:
        return "Only comments and documentation changed."
    built = sum(bool(trial.parts) for trial in trials)
    linked = sum(trial.got_through("link") for trial in trials)
    booted = sum(trial.got_through("boot") for trial in trials)
    depth = f"{linked} linked, {booted} booted" if linked else "none was linked or booted"
    warns = ", with new warnings" * any(each.kind == "warning" for each in result.findings)
    return f"The change compiles in {built} of {len(trials)} configurations{warns}; {depth}."
