"""What every report says, and in which order. Its text holds no control characters."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import get_args

from testwright.formats.text import safe_line, safe_lines
from testwright.records.check import (
    EXIT_STATUS,
    CheckResult,
    Coverage,
    Finding,
    Proposals,
    Search,
    TestedFunction,
    Tests,
    TestType,
)
from testwright.records.check import fails as fails
from testwright.records.fuzzing import Fuzzing
from testwright.records.security import Scan
from testwright.reports import configs
from testwright.reports.benchmarks import metrics_grid
from testwright.reports.grids import Grid, grids, spread_in_words
from testwright.reports.security_words import exploitability, security_insights
from testwright.reports.triage_insights import insights

_LONGEST_VALUE = 400
# Register dumps and stale frames, which would push a crash's stack out of a short excerpt.
_CLUTTER = re.compile(
    r"\s*\? \S+\+0x|(?:R[A-Z\d]{2}|[CD]R\d|[CF]S|Code|PKRU):(?<!RIP:) |\s*</?TASK>|RIP: 0033:"
)


@dataclass(frozen=True)
class Fact:
    label: str
    value: str


@dataclass(frozen=True)
class Entry:
    """One finding."""

    standing: str  # the verdict that it causes, or else accepted, fixed or advisory
    id: str
    title: str
    facts: list[Fact]
    detail: list[str]
    insights: list[Fact]  # in prose
    pointers: list[Fact]  # paths and commands, to be copied


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[list[str]]
    code_columns: tuple[int, ...] = ()  # those that hold names, paths or source
    left_out: int = 0


@dataclass(frozen=True)
class Outline:
    verdict: str
    summary: str
    change: str
    commits: list[Fact]
    findings: list[Entry]
    sections: list[Section]
    command: str
    grids: list[Grid] = field(default_factory=list)


def outline(
    result: CheckResult, *, rows: int | None = None, detail: int | None = None, metrics: bool = True
) -> Outline:
    """With `rows`, lists are cut to that many; with `detail`, each finding's to that many lines."""
    findings = gravest_first(result.findings)
    left_out = findings[rows:] if rows else []
    tried = result.configs
    reasons = [
        [each.code, place(each.file, each.line, each.function), each.detail]
        for each in result.reasons
    ]
    sections = [
        _findings_left_out(left_out),
        _security(findings, rows),
        _section("Not tested", reasons, rows, code_columns=(1,)),
        *(_section(*each, rows) for each in (configs.tables(tried) if tried else ())),
        _coverage(result.coverage, rows),
        _section("Functions tested", map(_function, result.functions), rows, code_columns=(0, 1)),
        *(_fuzzing(result.fuzzing, rows) if result.fuzzing else [_search(result.search)]),
        _scan(result.scan, rows),
        _proposals(result.proposals),
        _tests(result.tests, rows),
        _section("Generated suite", ([path] for path in result.suite), rows, code_columns=(0,)),
        _section("Notes", ([line] for note in result.notes for line in safe_lines(note)), rows),
    ]
    tables = grids(result.matrix) if result.matrix else configs.grid(tried) if tried else []
    return Outline(
        verdict=result.verdict,
        summary=safe_line(result.summary),
        change=_change(result),
        commits=[Fact(commit.verdict, safe_line(commit.title)) for commit in result.commits],
        findings=[entry(finding, detail, metrics=metrics) for finding in findings[:rows]],
        sections=[section for section in sections if section],
        command=safe_line(result.command),
        grids=tables + (metrics_grid(result.benchmarks, rows) if result.benchmarks else []),
    )


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    order = list(EXIT_STATUS)
    by_score = sorted(findings, key=lambda each: -each.security.cvss.score if each.security else 0)
    return sorted(by_score, key=lambda each: order.index(each.verdict if fails(each) else "pass"))


def place(file: str | None, line: int | None, function: str | None) -> str:
    position = f"{file}:{line}" if file and line else file
    return " in ".join(filter(None, [position, function and f"{function}()"]))


def entry(finding: Finding, detail: int | None = None, *, metrics: bool = True) -> Entry:
    # A program has a line for each call.
    first, *further = finding.input.split("\n") if finding.input is not None else [None]
    answers = [("input", first), *(("then", line) for line in further)]
    answers += [("base", finding.base), ("head", finding.head)]
    answers += spread_in_words(finding.spread) if finding.spread else []
    if detail:
        answers = [(label, value and shorten(value)) for label, value in answers]
    where = place(finding.file, finding.line, finding.function)
    explained = list(insights(finding.explanation, brief=True)) if finding.explanation else []
    if finding.security:
        said = {text for _, text in explained}
        rated = security_insights(finding.security, metrics=metrics)
        explained += [(label, text) for label, text in rated if text not in said]
    facts = [("commit", finding.commit), ("at", where or None), ("rule", finding.rule), *answers]
    return Entry(
        standing=_standing(finding),
        id=safe_line(finding.id),
        title=safe_line(finding.title),
        facts=facts_of(facts),
        detail=_trim(safe_lines(finding.detail), detail),
        insights=facts_of((label, shorten(text) if detail else text) for label, text in explained),
        pointers=facts_of(
            [
                *(("evidence", folder) for folder in _folders(finding.evidence.values())),
                ("reproducer", finding.reproducer),
                ("replay", finding.replay),
                ("fix", finding.fix),
            ]
        ),
    )


def _folders(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(posixpath.dirname(path) or path for path in paths))


def _standing(finding: Finding) -> str:
    if fails(finding):
        return finding.verdict
    if finding.accepted:
        return "accepted"
    return "fixed" if finding.kind == "fixed" else "advisory"


def facts_of(pairs: Iterable[tuple[str, str | None]]) -> list[Fact]:
    return [Fact(safe_line(label), safe_line(value)) for label, value in pairs if value is not None]


def shorten(text: str) -> str:
    extra = len(text) - _LONGEST_VALUE
    return (
        f"{text[:_LONGEST_VALUE]} ... and {counted(extra, 'more character')}" if extra > 0 else text
    )


def _trim(lines: list[str], limit: int | None) -> list[str]:
    if limit is None:
        return lines
    if len(lines) <= limit:
        return [shorten(line) for line in lines]
    kept = [shorten(line) for line in lines if line and not _CLUTTER.match(line)][:limit]
    return [*kept, f"... and {counted(len(lines) - len(kept), 'more line')}"]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _change(result: CheckResult) -> str:
    change = result.change
    size = [counted(len(change.files), "file")] if change.files else []
    size += [f"impact {change.impact}"] if size and change.impact else []
    size += [result.architecture] if result.architecture not in (None, "x86_64") else []
    about = ", ".join([*size, f"run {result.run_id}"])
    return safe_line(f"{change.title} ({about})" if change.title else about)


def _section(
    title: str,
    rows: Iterable[Sequence[str]],
    limit: int | None,
    code_columns: tuple[int, ...] = (),
) -> Section | None:
    cells = [[safe_line(cell) for cell in row] for row in rows]
    if not cells:
        return None
    left_out = len(cells) - len(cells[:limit])
    return Section(title, cells[:limit], code_columns, left_out)


def _findings_left_out(findings: list[Finding]) -> Section | None:
    if not findings:
        return None
    failing = sum(map(fails, findings))
    return Section(f"... and {counted(len(findings), 'more finding')} ({failing} failing)", [])


def _coverage(coverage: Coverage, limit: int | None) -> Section | None:
    title = f"Changed lines: {coverage.changed_lines_run} of {coverage.changed_lines} ran"
    rows = [
        [
            place(line.file, line.line, None),
            "deleted" if line.side == "base" else "",
            shorten(" ".join(line.text.split())),
        ]
        for line in coverage.not_run
    ]
    if rows:
        return _section(f"{title}; these did not", rows, limit, code_columns=(0, 2))
    return Section(title, []) if coverage.changed_lines else None


def _function(function: TestedFunction) -> list[str]:
    role = {"changed": "", "caller": "calls the change", "new": "new: no base to compare with"}
    remark = "; ".join(filter(None, [role[function.role], function.note]))
    return [function.name, function.file, counted(function.cases, "case"), remark]


def _fuzzing(fuzzing: Fuzzing, limit: int | None) -> list[Section | None]:
    title = f"Fuzzing ({fuzzing.engine}): {fuzzing.programs:,} program"
    title += "s" * (fuzzing.programs != 1)
    title += f" in {fuzzing.seconds:.0f} s"
    if fuzzing.engine == "builtin":
        title += f"; corpus: {fuzzing.corpus_reused} reused, {fuzzing.corpus_added} added"
    strategy = [
        [each.surface, "" if each.reached is None else f"{each.reached:,} reached it", each.plan]
        for each in fuzzing.strategy
    ]
    groups = [
        [counted(each.times, "time"), "base too" if each.old else "head", each.title]
        for each in fuzzing.crashes
    ]
    return [_section(title, strategy, limit), _section("Crashes and hangs seen", groups, limit)]


def _search(search: Search) -> Section | None:
    parts = [
        counted(search.programs, "program"),
        counted(sum(search.faults.values()), "injected fault"),
        counted(search.schedules, "schedule"),
        "leaks looked for" if search.leaks_checked else "no full leak scan",
        *["the budget ran out"] * search.ran_out,
    ]
    return Section(f"System calls: {', '.join(parts)}", []) if search.programs else None


def _security(findings: list[Finding], limit: int | None) -> Section | None:
    rows = [
        [
            f"{rated.cvss.score} {rated.cvss.severity}",
            f"CWE-{rated.cwe} {rated.weakness}",
            place(each.file, each.line, None),
            exploitability(rated),
            each.id,
        ]
        for each in findings
        if (rated := each.security)
    ]
    return _section("Security", rows, limit, code_columns=(2, 4))


def _scan(scan: Scan | None, limit: int | None) -> Section | None:
    if not scan or not (scan.files or scan.left_out):
        return None
    title = f"Static scan: {counted(scan.files, 'file')}, {counted(scan.rules, 'rule file')}"
    left_out = [[line] for line in scan.left_out]
    return _section(f"{title}; left out", left_out, limit) or Section(title, [])


def _proposals(tally: Proposals) -> Section | None:
    counts = f"{tally.proposed} proposed, {tally.repaired} repaired, {tally.ran} ran"
    title = f"Model: {counts}, {tally.kept} kept, in {counted(tally.requests, 'request')}"
    return Section(title, []) if tally.requests else None


def _tests(tests: Tests, limit: int | None) -> Section | None:
    old_failures = sum(test.base == test.head == "fail" for test in tests.results)
    title = f"Tests: {tests.total} ({tests.generated} generated"
    title += f", {old_failures} failing on both sides)" if old_failures else ")"
    rows = [
        [name, ", ".join(f"{counts[kind]} {kind}" for kind in get_args(TestType) if kind in counts)]
        for name, counts in sorted(tests.by_subsystem.items())
    ]
    return _section(title, rows, limit)
