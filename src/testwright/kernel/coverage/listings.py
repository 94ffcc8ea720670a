"""Reads a measured file for its functions and error paths."""

from collections.abc import Collection

from testwright.kernel.change.outline import Outline
from testwright.kernel.coverage.error_paths import error_paths
from testwright.records.coverage import Listing


def listing_of(content: bytes, changed: Collection[int], counted: Collection[int]) -> Listing:
    """`counted` are the lines that gcov has counts for."""
    # It is stored as JSON, which has no room for bytes that are not UTF-8.
    text = content.decode(errors="backslashreplace")
    outline = Outline(text)
    listing = Listing(text=text.removesuffix("\n").split("\n"), changed=set(changed))
    for function in outline.functions:
        span = range(function.first, function.last + 1)
        listing.functions.update(dict.fromkeys(span, function.name))
        paths = error_paths(function.steps)
        listing.error_paths |= paths.lines
        listing.error_tests |= paths.tests
    # gcov may count a statement on another of its lines than the one that changed.
    for line in set(changed).difference(counted):
        listing.changed.update(each for each in outline.statement_at(line) if each in counted)
    return listing
