"""lcov's tracefiles, as geninfo(1) describes them. Versions 1 and 2 are read, and 1 is written."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from testwright.formats.text import safe_line
from testwright.records.coverage import FileProfile, FunctionCount, Trace

# Some tools write large counts as floats, and racing counters can make gcov's negative.
_COUNT = r"(-?\d{1,30}(?:\.\d+)?(?:[eE]\+?\d{1,2})?)"
_LINE = r"(\d{1,9})"
_FIELDS = {
    "DA": re.compile(rf"{_LINE},{_COUNT}(?:,.*)?"),
    "BRDA": re.compile(rf"{_LINE},([^,]+,.+),(?:-|{_COUNT})"),
    "FN": re.compile(rf"{_LINE},(?:-?\d+,)?(.+)"),
    "FNDA": re.compile(rf"{_COUNT},(.+)"),
    "FNL": re.compile(rf"(\d+),{_LINE}(?:,-?\d+)?"),
    "FNA": re.compile(rf"(\d+),{_COUNT},(.+)"),
}


class LcovError(ValueError):
    """The text is no whole tracefile."""


class Record(NamedTuple):
    test: str
    file: str
    profile: FileProfile


def parse(text: str) -> list[Record]:
    records = []
    test, section = "", None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        tag, colon, value = line.partition(":")
        if not line or line.startswith("#"):
            continue
        if line == "end_of_record":
            if section:
                records.append(Record(test, section.file, section.profile()))
            section = None
        elif not (colon and re.fullmatch("[A-Z]+", tag)):
            raise LcovError(f"line {number} is not lcov")
        elif tag == "TN":
            test = value.partition(",")[0]
        elif tag in ("SF", "KF"):
            if section:
                raise LcovError(f"line {number} starts a file before end_of_record")
            section = _Section(value)
        elif tag in _FIELDS:  # the others are totals, or kinds of coverage that gcov lacks
            if not section:
                raise LcovError(f"line {number} has no SF line before it")
            fields = _FIELDS[tag].fullmatch(value)
            if not fields or not section.add(tag, fields.groups("0")):
                raise LcovError(f"line {number} is a malformed {tag} line")
    if section:
        raise LcovError("it ends without end_of_record")
    return records


def render(traces: Iterable[Trace]) -> str:
    lines: list[str] = []
    taken: set[str] = set()
    for trace in traces:
        name = re.sub(r"\W", "_", trace.name, flags=re.ASCII)  # all that lcov allows
        while name in taken:
            name += "_"
        taken.add(name)
        for file, profile in sorted(trace.profile.items()):
            lines += [f"TN:{name}", f"SF:{file}", *_counts(profile), "end_of_record"]
    return "".join(f"{safe_line(line)}\n" for line in lines)


def _counts(profile: FileProfile) -> Iterator[str]:
    functions = sorted(profile.functions.items(), key=lambda item: (item[1].line, item[0]))
    yield from (f"FN:{each.line},{name}" for name, each in functions)
    yield from (f"FNDA:{each.count},{name}" for name, each in functions)
    yield f"FNF:{len(functions)}"
    yield f"FNH:{sum(each.count > 0 for _, each in functions)}"
    for line, counts in sorted(profile.branches.items()):
        evaluated = any(counts) or profile.lines.get(line)
        for index, count in enumerate(counts):
            yield f"BRDA:{line},0,{index},{count if evaluated else '-'}"
    branches = [count for counts in profile.branches.values() for count in counts]
    yield f"BRF:{len(branches)}"
    yield f"BRH:{sum(map(bool, branches))}"
    yield from (f"DA:{line},{count}" for line, count in sorted(profile.lines.items()))
    yield f"LF:{len(profile.lines)}"
    yield f"LH:{sum(map(bool, profile.lines.values()))}"


class _Section:
    """From `SF` to `end_of_record`. Whatever is given twice adds up, as it does for lcov."""

    def __init__(self, file: str) -> None:
        self.file = file
        self._lines: dict[int, int] = {}
        self._branches: dict[int, dict[str, int]] = {}
        self._starts: dict[str, int] = {}
        self._calls: dict[str, int] = {}
        self._leaders: dict[str, int] = {}

    def add(self, tag: str, fields: tuple[str, ...]) -> bool:
        match tag, fields:
            case "DA", (line, count):
                self._lines[int(line)] = self._lines.get(int(line), 0) + _number(count)
            case "BRDA", (line, branch, count):
                counts = self._branches.setdefault(int(line), {})
                counts[branch] = counts.get(branch, 0) + _number(count)
            case "FN", (line, name):
                self._starts[name] = int(line)
            case "FNDA", (count, name):
                self._calls[name] = self._calls.get(name, 0) + _number(count)
            case "FNL", (index, line):
                self._leaders[index] = int(line)
            case "FNA", (index, count, name) if index in self._leaders:
                self._starts[name] = self._leaders[index]
                return self.add("FNDA", (count, name))
            case _:
                return False
        return True

    def profile(self) -> FileProfile:
        # Line 0 is where compilers put code of their own.
        return FileProfile(
            lines={line: count for line, count in self._lines.items() if line},
            branches={line: list(each.values()) for line, each in self._branches.items() if line},
            functions={
                name: FunctionCount(line=line, count=self._calls.get(name, 0))
                for name, line in self._starts.items()
                if line
            },
        )


def _number(text: str) -> int:
    return max(0, int(text) if text.isdigit() else int(float(text)))
