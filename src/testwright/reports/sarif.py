"""A check's result as SARIF, for code scanning."""

from testwright.formats.sarif import Result, write
from testwright.formats.text import safe_line
from testwright.records.check import CheckResult, Finding
from testwright.reports.outline import fails, gravest_first, place
from testwright.reports.security_words import rating

_PROPERTIES = {"kind", "commit", "input", "reproducer", "replay", "security"}


def render(result: CheckResult) -> str:
    notices = [
        " ".join(filter(None, [place(each.file, each.line, each.function), each.detail]))
        for each in result.reasons
    ]
    notices += result.scan.left_out if result.scan else []
    notices += [result.summary] * (result.verdict == "error")
    return write(
        [_result(each) for each in gravest_first(result.findings) if each.kind != "fixed"],
        complete=result.verdict != "error",
        notices=list(map(safe_line, dict.fromkeys(notices))),
    )


def _result(finding: Finding) -> Result:
    security = finding.security
    sentences = [f"{finding.title.rstrip('.')}."]
    sentences += [f"{rating(security)}.", security.remedy] if security else []
    return Result(
        rule=finding.rule or finding.kind + (f"/CWE-{security.cwe}" if security else ""),
        about=security.weakness if security else finding.rule or finding.kind,
        level="error" if fails(finding) else "warning" if security else "note",
        text=safe_line(" ".join(sentences)),
        fingerprint=finding.id,
        file=finding.file,
        line=finding.line,
        function=finding.function,
        cwe=security.cwe if security else None,
        score=security.cvss.score if security else None,
        accepted=finding.accepted,
        properties=finding.model_dump(mode="json", include=_PROPERTIES, exclude_none=True),
    )
