"""Adds up coverage profiles."""

from collections.abc import Iterable

from testwright.records.coverage import FileProfile, FunctionCount, Profile


def merge(profiles: Iterable[Profile]) -> Profile:
    merged: Profile = {}
    for profile in profiles:
        for file, each in profile.items():
            _add(merged.setdefault(file, FileProfile()), each)
    return dict(sorted(merged.items()))


def _add(total: FileProfile, more: FileProfile) -> None:
    lines, branches = total.lines, total.branches
    for line, count in more.lines.items():
        lines[line] = lines.get(line, 0) + count
    for line, counts in more.branches.items():
        # Unequal lists come from other code for the same line, and their branches do not pair up.
        known = branches.get(line, [])
        if len(known) == len(counts):
            branches[line] = [a + b for a, b in zip(known, counts, strict=True)]
        elif len(known) < len(counts):
            branches[line] = list(counts)
    for name, function in more.functions.items():
        summed = total.functions.setdefault(name, FunctionCount(line=function.line, count=0))
        summed.line = min(summed.line, function.line)
        summed.count += function.count
