"""The rules of a scan: Testwright's own, and those in a tree's scripts/coccinelle."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

from testwright.kernel.scan.spatch import RULES, Spatch, Unfinished
from testwright.kernel.source import SourceTree

FOLDER = "scripts/coccinelle/"
_WITH_TYPES = ("--local-includes", "--include-headers-for-types", "--include-headers")
_REPORTS = re.compile(r"^\s*virtual\b.*\breport\b", re.MULTILINE)
_QUERY = re.compile(r"^Grep query\n(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Rule:
    name: str
    text: str
    options: tuple[str, ...]
    own: bool = False
    keywords: frozenset[str] = frozenset()
    """If there are any, it can match only a file that has one of them."""

    def may_match(self, path: str, words: Collection[str]) -> bool:
        if path.endswith(".h") and "--include-headers" not in self.options:
            return False
        return not self.keywords or any(word in words for word in self.keywords)


@cache
def own_rules() -> list[Rule]:
    options = {"lifetime": ("--no-includes", "--include-headers"), "sizes": _WITH_TYPES}
    return [
        Rule(name, (RULES / f"{name}.cocci").read_text(), each, own=True)
        for name, each in options.items()
    ]


@cache
def remedies() -> dict[str, str]:
    return tomllib.loads((RULES / "remedies.toml").read_text())


def rules_in(source: SourceTree) -> list[Rule]:
    """Those that have a report mode."""
    paths = [p for p in source.listing if p.startswith(FOLDER) and p.endswith(".cocci")]
    texts = {path: text.decode(errors="replace") for path, text in source.read_many(paths)}
    return [
        Rule(path.removesuffix(".cocci"), text, tuple(_stated("Options", text).split()))
        for path, text in texts.items()
        if _REPORTS.search(text)
    ]


def prepared(rule: Rule, spatch: Spatch) -> Rule:
    """With its keywords. Raises `Unfinished` if this Coccinelle cannot run it."""
    needed = _stated("Requires", rule.text)
    if _numbers(needed) > _numbers(spatch.version):
        raise Unfinished(f"it requires Coccinelle {needed}")
    if "script:ocaml" in rule.text and not spatch.compiles_ocaml:
        raise Unfinished("it needs ocamlopt")
    query = _QUERY.search(spatch.explain(rule.text))
    return replace(rule, keywords=frozenset(re.findall(r"\w+", query[1] if query else "")))


def _stated(field: str, text: str) -> str:
    found = re.search(rf"^//\s*{field}:(.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d{1,9}", version)[:3]]
