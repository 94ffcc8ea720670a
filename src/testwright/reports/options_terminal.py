"""The answer to a question about options, for the terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from testwright.formats.text import safe_line
from testwright.records.configs import OptionsResult
from testwright.reports.configs import clash_rows, usage_tables
from testwright.reports.outline import Section, counted
from testwright.reports.terminal import print_lines, section_lines


def show(result: OptionsResult, console: Console) -> None:
    print_lines(_lines(result), console)


def _lines(result: OptionsResult) -> Iterator[Text]:
    tables = [
        ("These survive", [[each] for each in result.kept]),
        ("These do not survive", [row for each in result.clashes for row in clash_rows(each)]),
        *(usage_tables(result.usage) if result.usage else ()),
    ]
    for title, rows in tables:
        if rows:
            yield from section_lines(Section(title, [list(map(safe_line, row)) for row in rows]))
    if usage := result.usage:
        yield Text(
            f"{counted(len(usage.options), 'option')}, each with the number of runs that had a "
            f"value, out of {counted(usage.runs, 'stored run')}.",
            "dim",
        )
