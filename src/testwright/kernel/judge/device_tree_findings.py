"""Findings from the device trees that were compiled."""

import posixpath

from testwright.analysis.accepted import finding_id
from testwright.kernel.device_trees.comparing import DeviceTrees, Failure
from testwright.kernel.device_trees.messages import read_messages
from testwright.kernel.judge.findings import ALONE, Draft
from testwright.records.check import Finding, FindingKind


def drafts(trees: DeviceTrees) -> list[Draft]:
    """A mistake in an included file is one finding, however many boards it breaks."""
    by_cause: dict[str, Draft] = {}
    for draft in map(_of_failure, trees.failures):
        by_cause.setdefault(draft.finding.id, draft)
    return list(by_cause.values())


def _of_failure(failure: Failure) -> Draft:
    errors = [each for each in read_messages(failure.output) if each.severity == "error"]
    cause = errors[0].message if errors else failure.output.strip().partition("\n")[0]
    kind: FindingKind = "build" if failure.side == "head" else "fixed"
    place = errors[0].model_dump(include={"file", "line"}) if errors else {}
    finding = Finding(
        id=finding_id(kind, "device tree", cause, place.get("file")),
        kind=kind,
        verdict="regression" if failure.side == "head" else "pass",
        title=f"{ALONE[failure.side]} does not build {posixpath.basename(failure.blob)}: {cause}",
        input=failure.blob,
        detail="\n".join(each.text for each in errors[:5]) or failure.output[-2000:],
        **place,
    )
    return Draft(finding, {"build.log": failure.output}, failure.source, device_tree=failure.blob)
