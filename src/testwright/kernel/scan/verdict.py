"""Makes a verdict of a scan, by itself or as part of a check."""

from testwright.kernel.judge.verdict import Policy, apply_policy
from testwright.records.check import CheckResult, worst
from testwright.reports.outline import counted, fails, gravest_first, place


def judge_scan(result: CheckResult, policy: Policy, *, whole_files: bool) -> CheckResult:
    """A scan that only advises passes, and lists what it could not read as left out."""
    assert result.scan
    failing = [each for each in result.findings if fails(apply_policy(policy, each))]
    if "static" not in policy.fail_on:
        result.scan.left_out += [
            ": ".join(filter(None, [place(each.file, each.line, each.function), each.detail]))
            for each in result.reasons
        ]
        result.reasons = []
    new = "" if whole_files else " new"
    if failing:
        result.verdict = "regression"
        first, more = gravest_first(failing)[0], len(failing) - 1
        result.summary = first.title.rstrip(".") + f" (and {more} more)" * bool(more) + "."
    elif result.reasons:
        result.verdict = "inconclusive"
        parts = counted(len(result.reasons), "part")
        result.summary = f"The rules flag nothing{new}, but {parts} could not be scanned."
    else:
        result.verdict = "pass"
        but = ", but for what is accepted" * bool(result.findings)
        result.summary = f"The rules flag nothing{new}{but}."
        if not result.scan.files:
            result.summary = "No C code was added or changed, so there is nothing to scan."
    return result


def add_scan(check: CheckResult, scan: CheckResult) -> None:
    check.scan = scan.scan
    check.findings += scan.findings
    check.reasons += scan.reasons
    if worst([check.verdict, scan.verdict]) != check.verdict:
        check.verdict, check.summary = scan.verdict, scan.summary
