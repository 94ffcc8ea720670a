"""Gives a security rating to each finding that shows a weakness."""

from dataclasses import dataclass

from testwright import logs
from testwright.kernel import causes
from testwright.kernel.build.builder import Builder
from testwright.kernel.causes.report_facts import facts_of
from testwright.kernel.causes.rules import clues
from testwright.kernel.crashes import Crash, find_crashes
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import REPLAY_FILE, Replay
from testwright.kernel.security import weaknesses
from testwright.kernel.security.privilege import Trial, is_program, try_unprivileged
from testwright.records.check import CheckResult, Finding
from testwright.records.security import Access, Exploitability, Security

_MOST_TRIALS = 8
_FAILURES = ("crash", "hang", "leak", "corruption")
# These are rated only if the kernel reported something.
_PERHAPS_CRASHES = ("boot", "precondition")
_SETUP = "the setup of the scene "
_ACCESSES: dict[str, Access] = {"read": "read", "write": "write"}


@dataclass
class _Rated:
    finding: Finding
    crash: Crash | None
    trial: Trial | None = None
    untried: str = ""


def rate(builder: Builder, result: CheckResult, userland: Userland) -> None:
    """In place, before the artifacts are exported. A fault costs a note, and not the verdict."""
    try:
        rated = [each for each in map(_to_rate, result.findings) if each]
        for number, each in enumerate(rated):
            _plan_trial(builder, result, each, allowed=number < _MOST_TRIALS)
        _run_trials(builder, userland, [each.trial for each in rated if each.trial])
        for each in rated:
            each.finding.security = security_of(each.finding, each.crash, each.trial, each.untried)
    except Exception as error:
        result.notes.append(f"The findings were not rated: {logs.log_failure(error).cause}.")


def security_of(
    finding: Finding, crash: Crash | None, trial: Trial | None = None, untried: str = ""
) -> Security | None:
    access = _access_of(crash)
    weakness = weaknesses.of_symptom(crash.kind if crash else finding.kind, finding.detail, access)
    if not weakness:
        return None
    holds = {
        "program": trial is not None,
        "race": _races(finding, crash),
        "injected": "injected" in clues("finding", finding.title) or bool(crash and crash.injected),
        "precondition": finding.kind == "precondition",
    }
    circumstances = [name for name, true in holds.items() if true]
    circumstances += weaknesses.circumstances_of(crash.frames if crash else [])
    exploitability = Exploitability(
        access=access,
        unprivileged=trial.outcome if trial else "not-tried",
        detail=trial.detail if trial else untried,
    )
    notes: list[str] = []  # only a model leaves any
    if crash:
        cause = causes.of_crash(crash, [], note=notes.append)[0]
    else:
        cause = causes.of_finding(finding, "", note=notes.append)[0]
    return weakness.rated(exploitability, circumstances, cause.cure)


def _to_rate(finding: Finding) -> _Rated | None:
    if finding.kind not in _FAILURES + _PERHAPS_CRASHES:
        return None
    crash = next(iter(find_crashes(finding.detail)), None)
    # A stuck kernel that is asked for its stack can panic, which says nothing of the hang.
    if crash and (finding.kind, crash.kind) == ("hang", "panic"):
        crash = None
    return _Rated(finding, crash) if crash or finding.kind in _FAILURES else None


def _races(finding: Finding, crash: Crash | None) -> bool:
    return finding.repeat_rate is not None or bool(crash and crash.kind == "data-race")


def _access_of(crash: Crash | None) -> Access:
    facts = facts_of(crash, []) if crash else {}
    words = [facts.get("access", ""), *facts.get("overflow", "").split()]
    return next((_ACCESSES[word] for word in words if word in _ACCESSES), "unknown")


def _plan_trial(builder: Builder, result: CheckResult, rated: _Rated, *, allowed: bool) -> None:
    finding, crash = rated.finding, rated.crash
    key = result.artifacts.get(finding.evidence.get(REPLAY_FILE, ""))
    replay = Replay.model_validate_json(builder.context.artifacts.get(key)) if key else None
    if replay and replay.suite:
        rated.untried = "Its test calls the code from inside the kernel, where there is no user."
    elif not (replay and is_program(replay)):
        rated.untried = "Only a generated program of system calls is tried."
    elif (finding.input or "").startswith(_SETUP):
        rated.untried = "It showed while a scene was set, which is always done as root."
    elif not allowed:
        rated.untried = f"Only the first {_MOST_TRIALS} findings are tried."
    else:
        # A stall is reported from wherever it was interrupted, so no two reports need be alike.
        sought = None if finding.kind == "hang" else crash
        stops = finding.kind in ("crash", "hang")
        rated.trial = Trial(replay, sought, races=_races(finding, crash), stops=stops)


def _run_trials(builder: Builder, userland: Userland, trials: list[Trial]) -> None:
    for guest in dict.fromkeys(trial.guest for trial in trials):
        together = [trial for trial in trials if trial.guest == guest]
        try:
            try_unprivileged(builder, userland, together)
        except Exception as error:
            why = f"The trial failed: {logs.log_failure(error).cause}."
            for trial in together:
                trial.detail = trial.detail or why
