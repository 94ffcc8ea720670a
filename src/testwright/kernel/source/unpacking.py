"""Writes some files of a snapshot to disk."""

import os
from collections.abc import Iterable
from pathlib import Path

from testwright.kernel.source.store import EXECUTABLE, SYMLINK
from testwright.kernel.source.tree import SourceTree


def unpack(source: SourceTree, paths: Iterable[str], root: Path) -> None:
    for path, content in source.read_many(paths):
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if source.listing[path].startswith(SYMLINK):
            file.symlink_to(os.fsdecode(content))
            continue
        with file.open("xb") as stream:
            stream.write(content)
        if source.listing[path].startswith(EXECUTABLE):
            file.chmod(0o755)
