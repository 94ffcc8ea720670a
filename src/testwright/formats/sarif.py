"""Writes SARIF 2.1.0."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, Literal
from urllib.parse import quote

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


@dataclass(frozen=True, kw_only=True)
class Result:
    rule: str
    about: str
    """What the rule looks for."""
    level: Literal["error", "warning", "note"]
    text: str
    fingerprint: str
    file: str | None = None
    line: int | None = None
    function: str | None = None
    cwe: int | None = None
    score: float | None = None
    accepted: bool = False
    properties: Mapping[str, Any] = field(default_factory=dict)


def write(results: Sequence[Result], *, complete: bool, notices: Sequence[str]) -> str:
    by_rule: dict[str, list[Result]] = {}
    for result in results:
        by_rule.setdefault(result.rule, []).append(result)
    driver = {"name": "Testwright", "version": metadata.version("testwright")}
    run = {
        "tool": {"driver": driver | {"rules": list(map(_rule, by_rule.values()))}},
        "invocations": [
            {
                "executionSuccessful": complete,
                "toolExecutionNotifications": [
                    {"level": "warning", "message": _message(text)} for text in notices
                ],
            }
        ],
        "results": [_result(each, list(by_rule).index(each.rule)) for each in results],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(results: list[Result]) -> dict[str, Any]:
    rule: dict[str, Any] = {"id": results[0].rule, "shortDescription": _message(results[0].about)}
    # GitHub reads these two from the rule, so a rule gets the highest score among its results.
    if scores := [each.score for each in results if each.score is not None]:
        tags = sorted({f"external/cwe/cwe-{each.cwe}" for each in results if each.cwe})
        rule["properties"] = {"tags": ["security", *tags], "security-severity": str(max(scores))}
    return rule


def _result(result: Result, rule_index: int) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if result.file:
        address = quote(result.file.encode(errors="surrogateescape"))
        location["physicalLocation"] = {
            "artifactLocation": {"uri": address, "uriBaseId": "%SRCROOT%"},
            **({"region": {"startLine": result.line}} if result.line else {}),
        }
    if result.function:
        location["logicalLocations"] = [{"name": result.function, "kind": "function"}]
    return {
        "ruleId": result.rule,
        "ruleIndex": rule_index,
        "level": result.level,
        "message": _message(result.text),
        "locations": [location] if location else [],
        "partialFingerprints": {"findingId/v1": result.fingerprint},
        "suppressions": [{"kind": "external", "status": "accepted"}] if result.accepted else [],
        "properties": dict(result.properties),
    }


def _message(text: str) -> dict[str, str]:
    """Single braces would be placeholders, and `[text](target)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
