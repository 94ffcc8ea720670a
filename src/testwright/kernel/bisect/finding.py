"""Turns the end of a search into a verdict, and its guilty commit into a finding."""

import contextlib
import json
import shlex

from testwright.analysis.accepted import finding_id
from testwright.analysis.bisection.odds import CHANCE_TO_MISS, MOST_TRIES, Rate
from testwright.kernel.architecture import id_on
from testwright.kernel.bisect.case import Case
from testwright.kernel.bisect.commits import Commits, recipe_of
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import REPLAY_FILE
from testwright.kernel.sides import Side
from testwright.kernel.source import Snapshot
from testwright.records.bisection import Bisection, BisectionResult
from testwright.records.check import ChangeSummary, Finding, FindingKind
from testwright.records.explanation import Explanation, Suspect
from testwright.tool import Cache

_KINDS: dict[str, FindingKind] = {"hang": "hang", "test": "test", "build": "build", "boot": "boot"}
_LINES_OF_DETAIL = 40


def sides_of(case: Case, bisection: Bisection, cache: Cache) -> dict[Side, Snapshot]:
    """The guilty commit and its first parent, if there are both."""
    commits, guilty = Commits(case.replay.tree), bisection.guilty
    parent = guilty and commits.first_parent(guilty.id)
    if not guilty or not parent:
        return {}
    return {"base": commits.snapshot(parent, cache), "head": commits.snapshot(guilty.id, cache)}


def without_finding(run_id: str, bisection: Bisection) -> BisectionResult:
    return BisectionResult(
        run_id=run_id,
        verdict="regression" if bisection.guilty else "inconclusive",
        summary=bisection.summary,
        bisection=bisection,
    )


def with_finding(
    builder: Builder, case: Case, bisection: Bisection, sides: dict[Side, Snapshot]
) -> BisectionResult:
    artifacts, guilty = builder.context.artifacts, bisection.guilty
    trial = next(each for each in bisection.trials if each.commit == guilty and each.failure)
    assert guilty and trial.failure and trial.evidence and bisection.rate
    failure, texts = trial.failure, json.loads(artifacts.get(trial.evidence))
    log = texts.get("output.log") or texts.get("build.log") or texts.get("console.log", "")
    detail = texts.get("stack-trace.txt") or "\n".join(log.splitlines()[-_LINES_OF_DETAIL:])

    replay = case.replay.model_copy(update={"snapshots": sides, "recipes": {}})
    replay.platform = case.userland.platform.for_replay()
    rate = Rate.of_share(sum(each.failed for each in bisection.trials), bisection.rate)
    replay.runs = 1 if failure.kind == "build" else rate.tries_for(CHANCE_TO_MISS) or MOST_TRIES
    replay.timeout, replay.signature = case.timeout, failure.signature
    for side, snapshot in sides.items():
        with contextlib.suppress(BuildFailure):
            replay.recipes[side] = recipe_of(builder, snapshot, case.replay)
    texts[REPLAY_FILE] = replay.model_dump_json()
    keys = {n: artifacts.put(text.encode(errors="replace")) for n, text in texts.items() if text}
    if "head" in replay.recipes:
        keys["config"] = replay.recipes["head"].config

    # By its title, since a rebase gives the commit another id.
    architecture = builder.options.architecture
    identity = id_on(architecture, finding_id("bisect", failure.signature, guilty.title))
    folder, naming = f"findings/{identity}", [str(case.replay.tree), "--finding", identity]
    finding = Finding(
        id=identity,
        kind=_KINDS.get(failure.kind, "crash"),
        verdict="regression",
        title=f"Since commit {guilty.id[:12]}: {failure.title}",
        function=failure.function,
        commit=guilty.title,
        input=case.input,
        base="nothing goes wrong",
        head=failure.title,
        detail=detail,
        repeat_rate=bisection.rate if bisection.rate < 1 else None,
        replay=shlex.join(["testwright", "kernel", "run", *naming, *_flags_of(case.userland)]),
        fix=shlex.join(["testwright", "kernel", "fix", *naming]),
        evidence={name: f"{folder}/{name}" for name in keys},
        explanation=Explanation(
            suspects=[
                Suspect(commit=guilty.id, title=guilty.title, score=1, reasons=["bisection"]),
            ]
        ),
    )
    result = without_finding(builder.context.run_id, bisection)
    result.architecture = architecture
    result.artifacts = {f"{folder}/{name}": key for name, key in keys.items()}
    if case.reproducer:
        name, key = case.reproducer
        finding.reproducer = f"{folder}/reproducer/{name}"
        result.artifacts[finding.reproducer] = key
    changes = builder.source(sides["base"]).changed_files(builder.source(sides["head"]))
    files = [path for each in changes if (path := each.new_path or each.old_path)]
    result.findings, result.change = [finding], ChangeSummary(title=guilty.title, files=files)
    return result


def _flags_of(userland: Userland) -> list[str]:
    """A replay does not hold the files that the user put in the guest."""
    words = ["--rootfs", str(userland.rootfs)] if userland.rootfs else []
    for source, target in userland.copies:
        words += ["--copy", f"{source}:{target}"]
    return words
