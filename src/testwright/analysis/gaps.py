"""Lists what no test ran, the most urgent first."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Literal

from testwright.analysis.profiles import by_function
from testwright.records.coverage import FileProfile, Gap, Listing, Profile


def find_gaps(profile: Profile, listings: Mapping[str, Listing]) -> list[Gap]:
    """Each line that did not run is in one gap, and so is each that left a branch untaken."""
    gaps = [
        gap
        for file, each in profile.items()
        for function, part in by_function(each, listings[file]).items()
        for gap in _gaps_in(file, function, part, listings[file])
    ]
    return sorted(gaps, key=_rank)


def _rank(gap: Gap) -> tuple[object, ...]:
    urgency = not gap.changed, not gap.error_path, gap.kind == "branch"
    return *urgency, -len(gap.lines), gap.file, gap.lines[0]


def _gaps_in(file: str, function: str | None, part: FileProfile, listing: Listing) -> Iterator[Gap]:
    def gap(
        kind: Literal["function", "lines", "branch"],
        lines: list[int],
        error_path: bool = False,
        untaken: int = 0,
    ) -> Gap:
        return Gap(
            kind=kind,
            file=file,
            function=function,
            lines=lines,
            changed=not listing.changed.isdisjoint(lines),
            error_path=error_path,
            untaken=untaken,
            text="".join(listing.text[lines[0] - 1 : lines[0]]).strip(),
        )

    starts = {each.line for each in part.functions.values()}
    if function and not part.ran and (part.lines or starts):
        yield gap("function", sorted(part.lines or starts))
    else:
        for (missed, error_path), lines in itertools.groupby(
            part.lines, lambda line: (not part.lines[line], line in listing.error_paths)
        ):
            if missed:
                yield gap("lines", list(lines), error_path)
    for line, counts in part.branches.items():
        if part.lines.get(line) != 0 and not all(counts):
            leads_to_error = line in listing.error_tests or line in listing.error_paths
            yield gap("branch", [line], leads_to_error, counts.count(0))
