"""Counts what coverage profiles cover."""

from collections.abc import Iterable, Mapping

from testwright.records.coverage import (
    METRICS,
    FileProfile,
    FileTally,
    Listing,
    Profile,
    Share,
    Tally,
)


def gains(known: Profile, new: Profile) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """By file, the lines that only `new` ran, and those on which only it took some branch."""
    lines, branches = {}, {}
    for file in sorted(known.keys() & new.keys()):
        before, after = known[file], new[file]
        lines[file] = [n for n, ran in after.lines.items() if ran and before.lines.get(n) == 0]
        branches[file] = [
            line
            for line, counts in after.branches.items()
            if len(counts) == len(earlier := before.branches.get(line, []))
            and any(now and not then for then, now in zip(earlier, counts, strict=True))
        ]
    return (
        {file: sorted(found) for file, found in lines.items() if found},
        {file: sorted(found) for file, found in branches.items() if found},
    )


def by_function(profile: FileProfile, listing: Listing) -> dict[str | None, FileProfile]:
    """Without the source, a line belongs to the function that starts last before it."""
    starts = {each.line: name for name, each in sorted(profile.functions.items())}
    owners = starts | listing.functions  # only gcov knows of a function that a macro writes
    if not listing.text:
        current = None
        for line in sorted({*starts, *profile.lines, *profile.branches}):
            if current := starts.get(line, current):
                owners[line] = current
    parts: dict[str | None, FileProfile] = {}

    def part_at(line: int) -> FileProfile:
        owner = owners.get(line)
        return parts[owner] if owner in parts else parts.setdefault(owner, FileProfile())

    for line, count in sorted(profile.lines.items()):
        part_at(line).lines[line] = count
    for line, counts in sorted(profile.branches.items()):
        part_at(line).branches[line] = counts
    for name, function in profile.functions.items():
        part_at(function.line).functions[name] = function
    return parts


def share(counts: Iterable[int]) -> Share:
    covered = [count > 0 for count in counts]
    return Share(covered=sum(covered), total=len(covered))


def tally(profile: FileProfile) -> Tally:
    return Tally(
        lines=share(profile.lines.values()),
        branches=share(count for counts in profile.branches.values() for count in counts),
        functions=share(each.count for each in profile.functions.values()),
    )


def tally_files(profile: Profile, listings: Mapping[str, Listing]) -> dict[str, FileTally]:
    return {
        file: FileTally(
            **dict(tally(each)),
            by_function={
                name: tally(part)
                for name, part in by_function(each, listings[file]).items()
                if name
            },
        )
        for file, each in profile.items()
    }


def total(tallies: Iterable[Tally]) -> Tally:
    summed = Tally()
    for each in tallies:
        for metric in METRICS:
            summed.of(metric).covered += each.of(metric).covered
            summed.of(metric).total += each.of(metric).total
    return summed
