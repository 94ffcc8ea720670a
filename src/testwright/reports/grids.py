"""The tables of a matrix, for every report. Their text holds no control characters."""

from dataclasses import dataclass

from testwright.formats.text import safe_line
from testwright.records.matrix import Cell, Hardware, Matrix, Spread


@dataclass(frozen=True)
class Row:
    verdict: str
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    title: str
    heads: list[str]
    """Of the columns that follow the verdict."""
    rows: list[Row]


def grids(matrix: Matrix) -> list[Grid]:
    heads = ["Target", "Architecture", "Runs on", "Tests", "Lines run", "Run", "Why"]
    tables = [Grid("Targets", heads, [_row(cell) for cell in matrix.cells])]
    for by in ("architecture", "board", "peripheral"):
        groups = [each for each in matrix.roll_ups if each.by == by]
        # With a target to each, it would only repeat the first table.
        if groups and (by == "peripheral" or len(groups) < len(matrix.cells)):
            rows = [
                Row(each.verdict, [safe_line(each.name), ", ".join(each.targets)])
                for each in groups
            ]
            tables.append(Grid(f"By {by}", [by.capitalize(), "Targets"], rows))
    return tables


def runs_on(hardware: Hardware) -> str:
    if not hardware.kind:
        return "nothing"
    if hardware.board:
        return safe_line(f"board {hardware.board}")
    cpus = hardware.cpus and f"{hardware.cpus} CPU{'s' * (hardware.cpus > 1)}"
    memory = hardware.memory_mb and f"{hardware.memory_mb} MB"
    parts = ["QEMU", hardware.machine, hardware.cpu, cpus, memory]
    return safe_line(" ".join(str(part) for part in parts if part))


def spread_in_words(spread: Spread) -> list[tuple[str, str | None]]:
    causes = (
        " and ".join(f"{name} {value}" for name, value in traits.items())
        for traits in spread.only_with
    )
    unexplained = "nothing that the targets share; it may depend on chance"
    return [
        ("found on", ", ".join(spread.found_on)),
        ("not on", ", ".join(spread.absent_on) or None),
        ("unknown on", ", ".join(spread.unknown_on) or None),
        ("only with", (", or ".join(causes) or unexplained) if spread.absent_on else None),
    ]


def _row(cell: Cell) -> Row:
    lines = f"{cell.changed_lines_run} of {cell.changed_lines}" if cell.changed_lines else "-"
    why = "" if cell.verdict == "pass" else safe_line(cell.summary)
    facts = [cell.target, cell.architecture, runs_on(cell), str(cell.tests), lines]
    return Row(cell.verdict, [*facts, cell.run_id or "-", why])
