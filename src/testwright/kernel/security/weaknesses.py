"""Names and scores a weakness, as weaknesses.toml says."""

import re
import tomllib
from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from testwright.records.security import Access, Cvss, Exploitability, Metric, Security

_ORDER = ("AV", "AC", "PR", "UI", "S", "C", "I", "A")

_Metrics = dict[str, tuple[str, str]]


class Weakness(BaseModel, extra="forbid"):
    cwe: int
    name: str
    kinds: list[str] = []
    rules: list[str] = []
    report: re.Pattern[str] = re.compile("")
    access: list[Access] = []
    does: Access | None = None
    impact: str | None = None
    remedy: str = ""

    def rated(
        self, exploitability: Exploitability, circumstances: Collection[str], remedy: str
    ) -> Security:
        from cvss import CVSS3

        access = self.does or exploitability.access
        chosen = dict(_table().impacts[self.impact or access])
        for name, metrics in _table().circumstances.items():
            if name in ("always", exploitability.unprivileged, *circumstances):
                chosen |= metrics
        vector = "/".join(["CVSS:3.1", *(f"{name}:{chosen[name][0]}" for name in _ORDER)])
        scored = CVSS3(vector)
        return Security(
            cwe=self.cwe,
            weakness=self.name,
            cvss=Cvss(
                vector=vector,
                score=scored.scores()[0],
                severity=scored.severities()[0].lower(),
                metrics=[Metric(name=n, value=chosen[n][0], reason=chosen[n][1]) for n in _ORDER],
            ),
            exploitability=exploitability.model_copy(update={"access": access}),
            remedy=remedy,
        )


class _Table(BaseModel, extra="forbid"):
    weaknesses: list[Weakness]
    impacts: dict[str, _Metrics]
    circumstances: dict[str, _Metrics]
    stacks: dict[str, list[re.Pattern[str]]]


@cache
def _table() -> _Table:
    return _Table(**tomllib.loads((files(__package__) / "weaknesses.toml").read_text("utf-8")))


def _possible(access: Access) -> list[Weakness]:
    return [each for each in _table().weaknesses if access in (each.access or [access])]


def of_symptom(kind: str, report: str, access: Access) -> Weakness | None:
    return next((w for w in _possible(access) if kind in w.kinds and w.report.search(report)), None)


def of_rule(rule: str, access: Access) -> Weakness | None:
    for weakness in _possible(access):
        if any(f"{rule}/".startswith(f"{name}/") for name in weakness.rules):
            return weakness
    return None


def circumstances_of(frames: Sequence[str]) -> list[str]:
    return [
        name
        for name, patterns in _table().stacks.items()
        if all(any(map(pattern.match, frames)) for pattern in patterns)
    ]
