"""A private copy of the source on disk, which can be switched cheaply to any nearby state.

Make trusts modification times, so the mirror sets them: every file is old, except those that
differ from what the build folder was last made from. Any build folder thus fits any mirror.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from testwright.kernel.source import SourceTree

Listing = Mapping[str, str]
_LONG_AGO = (946_684_800, 946_684_800)
# Up to this many files are rewritten on every use, which is cheaper than saving a new listing.
_MOST_DEVIATIONS = 200


def listing_with(source: SourceTree, overlay: Mapping[str, bytes]) -> dict[str, str]:
    written = {path: hashlib.sha1(content).hexdigest() for path, content in overlay.items()}
    return {**source.listing, **written}


def differing(one: Listing, other: Listing) -> set[str]:
    changed = {path for path, blob in one.items() if other.get(path) != blob}
    return changed | (other.keys() - one.keys())


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "linux"
        self._listing_file = folder / "listing.json"
        # The files that may not be as the listing says. Saved first, so that a kill is harmless.
        self._deviations_file = folder / "deviations.json"

    def show(
        self, source: SourceTree, overlay: Mapping[str, bytes], fresh: Collection[str]
    ) -> None:
        """Make the copy equal to `source` under `overlay`, with only the `fresh` files new."""
        held = json.loads(self._listing_file.read_bytes()) if self._listing_file.exists() else {}
        untrusted = set()
        if self._deviations_file.exists():
            untrusted = set(json.loads(self._deviations_file.read_bytes()))
        changed = differing(held, source.listing)
        special = {*overlay, *fresh}
        to_write = changed | special | untrusted
        _save(self._deviations_file, list(to_write))

        self._remove(to_write)
        from_source = sorted(path for path in to_write - overlay.keys() if path in source)
        for path, content in source.read_many(from_source):
            self._write(path, content, source.listing[path], path in fresh)
        for path, content in overlay.items():
            self._write(path, content, source.listing.get(path, ""), path in fresh)

        if len(changed) > _MOST_DEVIATIONS or not held:
            _save(self._listing_file, dict(source.listing))
            changed = set()
        _save(self._deviations_file, list(changed | special))

    def _remove(self, paths: Collection[str]) -> None:
        if not self.root.exists():
            return
        # In order, so that a link is gone before any path that would lead through it.
        for path in sorted(paths):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                (self.root / path).unlink()
        for folder in sorted({(self.root / path).parent for path in paths}, reverse=True):
            with contextlib.suppress(OSError):
                os.removedirs(folder)

    def _write(self, path: str, content: bytes, entry: str, fresh: bool) -> None:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.startswith("120000 "):
            file.symlink_to(os.fsdecode(content))
            return
        with file.open("xb") as stream:
            stream.write(content)
        if entry.startswith("100755 "):
            file.chmod(0o755)
        if not fresh:
            os.utime(file, _LONG_AGO)


def _save(file: Path, value: object) -> None:
    partial = file.with_suffix(".partial")
    partial.write_text(json.dumps(value))
    partial.replace(file)
