"""Which of the tree's files a folder of kselftests needs, and a private copy of them."""

import posixpath
import re
from collections.abc import Iterator

from testwright.kernel.selftests.choosing import ROOT
from testwright.kernel.source import SourceTree

_SHARED = re.compile(
    rf"{ROOT}([^/]+$|kselftest/)|tools/(include|scripts)/"
    r"|tools/build/[^/]+$|scripts/(subarch|Kbuild)\.include$"
)
_RELATIVE_PATH = re.compile(rb"(?:\.\./)+[\w./-]+")
_FROM_THE_TOP = re.compile(rb"\$\(top_srcdir\)/([\w./-]+)")


def inputs_of(source: SourceTree, folder: str, arch: str) -> list[str]:
    """Its own files, what all selftests share, and whatever those of its own point at."""
    tools = [path for path in source.listing if path.startswith(("tools/", "scripts/"))]
    collection = ROOT + folder.removeprefix(ROOT).partition("/")[0]
    own = f"{collection}/", f"tools/arch/{arch}/"
    found = {path for path in tools if _SHARED.match(path) or path.startswith(own)}
    pending = {path for path in found if posixpath.dirname(path) == folder}
    read: set[str] = set()
    while pending:
        read |= pending
        named = {each for file in source.read_many(pending) for each in _paths_in(*file)}
        pending = {path for path in named - read if path in source}
    # A header of another collection includes its neighbours by their bare names.
    others = {posixpath.dirname(path) for path in read - found if path.startswith(ROOT)}
    found.update(p for p in tools if p.endswith(".h") and posixpath.dirname(p) in others)
    return sorted(found | read)


def _paths_in(path: str, content: bytes) -> Iterator[str]:
    for relative in _RELATIVE_PATH.findall(content):
        yield posixpath.normpath(posixpath.join(posixpath.dirname(path), relative.decode()))
    yield from map(bytes.decode, _FROM_THE_TOP.findall(content))
