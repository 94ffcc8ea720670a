"""Looks for words in the C files of a whole tree, the likeliest files first."""

import posixpath
import re
from collections.abc import Iterator

from testwright.kernel.options.source import Source, of_other_architecture

OPTION = re.compile(r"\bCONFIG_(\w+?)(?:_MODULE)?\b")

_OUTSIDE_THE_KERNEL = ("Documentation/", "scripts/", "tools/", "usr/")
# Three quarters of the source, and seldom what other code calls.
_OUTSKIRTS = ("drivers/", "sound/", "samples/")
_FILES_AT_ONCE = 2000


def c_files(
    source: Source, srcarch: str, near: str, within: str = ""
) -> Iterator[tuple[str, bytes]]:
    """Those beside `near` come first. Few are read for a caller that stops early."""
    folder = f"{posixpath.dirname(near)}/"
    subsystem = "/".join(folder.split("/")[:2])
    paths = [
        path
        for path in source.listing
        if path.endswith(".c")
        and path.startswith(within)
        and not path.startswith(_OUTSIDE_THE_KERNEL)
        and not of_other_architecture(path, srcarch)
    ]
    paths.sort(
        key=lambda path: (
            not path.startswith(folder),
            path.startswith(_OUTSKIRTS) and not path.startswith(subsystem),
            path.count("/"),
        )
    )
    for start in range(0, len(paths), _FILES_AT_ONCE):
        yield from list(source.read_many(paths[start : start + _FILES_AT_ONCE]))


def options_in(condition: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\b[A-Z\d]\w*", condition)))
