"""A security rating in words."""

from collections.abc import Iterator

from testwright.records.security import Security
from testwright.reports.triage_insights import Insight

_ACCESSES = {
    "read": "reads",
    "write": "writes",
    "free": "frees",
    "none": "no stray access",
    "unknown": "may read or write",
}
_PRIVILEGES = {
    "reproduced": "reached without privileges",
    "not-reproduced": "shown for root alone",
    "not-tried": "not tried without privileges",
}


def rating(security: Security) -> str:
    cvss = security.cvss
    return f"CWE-{security.cwe} {security.weakness}, CVSS {cvss.score} ({cvss.severity})"


def exploitability(security: Security) -> str:
    found = security.exploitability
    return f"{_ACCESSES[found.access]}; {_PRIVILEGES[found.unprivileged]}"


def security_insights(security: Security, *, metrics: bool) -> Iterator[Insight]:
    yield "remedy", security.remedy
    yield "security", f"{rating(security)} {security.cvss.vector}"
    if metrics:
        yield from ((f"{each.name}:{each.value}", each.reason) for each in security.cvss.metrics)
    yield "exploitability", f"{exploitability(security)}. {security.exploitability.detail}"
