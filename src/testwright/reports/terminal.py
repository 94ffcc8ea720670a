"""A check's result for the terminal."""

from collections.abc import Callable, Iterable, Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from testwright.records.check import CheckResult
from testwright.reports.grids import Grid
from testwright.reports.outline import Entry, Fact, Outline, Section, outline

_ROWS = 10
_DETAIL_LINES = 14
_COLOURS = {
    "regression": "red",
    "changed": "red",
    "error": "magenta",
    "inconclusive": "yellow",
    "pass": "green",
    "fixed": "green",
    "advisory": "yellow",
    "accepted": "cyan",
}


def show(result: CheckResult, console: Console) -> None:
    show_outline(outline(result, rows=_ROWS, detail=_DETAIL_LINES, metrics=False), console)


def show_outline(report: Outline, console: Console) -> None:
    print_lines(_lines(report), console)


def print_lines(lines: Iterable[Text], console: Console) -> None:
    for line in lines:
        line.rstrip()
        line.plain = line.plain.encode(console.encoding, "backslashreplace").decode(
            console.encoding
        )
        # A Text is never read as markup, and soft wrapping leaves long lines whole for copying.
        console.print(line, soft_wrap=True)


def _lines(report: Outline) -> Iterator[Text]:
    yield Text.assemble(_badge(report.verdict, report.verdict.upper()), "  ", report.summary)
    yield Text(report.change, "dim")
    if report.commits:
        yield Text()
        yield Text("Commits", "bold")
        width = max(len(commit.label) for commit in report.commits)
        for commit in report.commits:
            badge = _badge(commit.label, commit.label.ljust(width))
            yield Text.assemble("  ", badge, "  ", commit.value)
    for grid in report.grids:
        yield Text()
        yield from _grid(grid)
    for finding in report.findings:
        yield Text()
        yield from _finding(finding)
    if report.sections:
        yield Text()
    for section in report.sections:
        yield from section_lines(section)
    if report.command:
        yield Text()
        yield Text.assemble(("Repeat: ", "bold"), report.command)


def _badge(standing: str, label: str) -> Text:
    return Text(label, f"bold {_COLOURS[standing]}")


def labeller(facts: list[Fact]) -> Callable[[Fact], Text]:
    """Gives the line of any of these facts, so that their values line up."""
    width = max((cell_len(fact.label) for fact in facts), default=0)
    return lambda fact: Text.assemble("  ", (_pad(fact.label, width), "dim"), "  ", fact.value)


def _finding(finding: Entry) -> Iterator[Text]:
    labelled = labeller(finding.facts + finding.insights + finding.pointers)
    badge = _badge(finding.standing, finding.standing)
    yield Text.assemble(badge, "  ", (finding.title, "bold"), (f"  [{finding.id}]", "dim"))
    yield from map(labelled, finding.facts)
    yield from (Text.assemble(("  | ", "dim"), line) for line in finding.detail)
    yield from map(labelled, finding.insights + finding.pointers)


def _grid(grid: Grid) -> Iterator[Text]:
    table = [["Verdict", *grid.heads], *([row.verdict, *row.cells] for row in grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    heads, *rows = (list(map(_pad, row, widths)) for row in table)
    yield Text(grid.title, "bold")
    yield Text("  " + "  ".join(heads), "dim")
    for verdict, *cells in rows:
        yield Text.assemble("  ", _badge(verdict.rstrip(), verdict), "  ", "  ".join(cells))


def section_lines(section: Section) -> Iterator[Text]:
    yield Text(section.title, "bold")
    widths = [max(map(cell_len, column)) for column in zip(*section.rows, strict=True)]
    for row in section.rows:
        cells = (_pad(cell, width) for cell, width in zip(row, widths, strict=True) if width)
        yield Text("  " + "  ".join(cells))
    if section.left_out:
        yield Text(f"  ... and {section.left_out} more", "dim")


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))
