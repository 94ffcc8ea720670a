"""Reads the files of a snapshot."""

import contextlib
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

from testwright import process
from testwright.errors import InfrastructureError, UsageError
from testwright.formats.names import decode, folders_above, listed
from testwright.git.plumbing import quoted
from testwright.kernel.source.records import FileChange, Snapshot
from testwright.kernel.source.store import KIND, Store
from testwright.tool import Cache

_SUBMODULE = "160000"
# Each step of a check opens the same two trees, and a kernel's takes half a second to list.
_recent_listings: dict[str, dict[str, str]] = {}
_MOST_LISTINGS_KEPT = 3


class SourceTree:
    """A snapshot's files. Reading a path that it lacks raises KeyError; a link gives its target."""

    def __init__(self, snapshot: Snapshot, store: Store) -> None:
        self.snapshot = snapshot
        self._store = store
        self._lock = threading.RLock()
        self._listing: dict[str, str] | None = None
        self._reader: process.Child | None = None

    @property
    def listing(self) -> Mapping[str, str]:
        """Each path's "MODE BLOBID"."""
        with self._lock:
            if self._listing is None:
                tree_id = self.snapshot.tree_id
                self._listing = _recent_listings.get(tree_id) or self._list()
                if len(_recent_listings) >= _MOST_LISTINGS_KEPT and tree_id not in _recent_listings:
                    _recent_listings.clear()
                _recent_listings[tree_id] = self._listing
            return self._listing

    def __contains__(self, path: object) -> bool:
        return path in self.listing

    def read(self, path: str) -> bytes:
        request = self._request(path)
        with self._lock:
            if self._reader is None:
                self._reader = self._store.git.start("cat-file", "--batch", stdin=subprocess.PIPE)
            requests = self._reader.process.stdin
            assert requests
            try:
                with contextlib.suppress(BrokenPipeError):  # the missing answer reports it
                    requests.write(request)
                    requests.flush()
                return _next_blob(self._reader.process.stdout)
            except BaseException:
                self.close()  # half an answer would be taken for the next one
                raise

    def text(self, path: str) -> str:
        return decode(self.read(path))

    def read_many(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        wanted = list(paths)
        with tempfile.TemporaryFile() as requests:
            requests.writelines(map(self._request, wanted))
            requests.seek(0)
            with self._store.git.start("cat-file", "--batch", "--buffer", stdin=requests) as reader:
                for path in wanted:
                    yield path, _next_blob(reader.process.stdout)

    def mentioned(self, texts: Iterable[str], pathspecs: Iterable[str]) -> set[str]:
        """Those of the texts that such files hold. Reading a whole kernel takes seconds."""
        patterns = [word for text in texts for word in ("-e", text)]
        found = self._store.git.attempt(
            "grep", "-F", "-o", "-h", "-a", *patterns, self.snapshot.tree_id, "--", *pathspecs
        )
        if found.returncode > 1:
            raise _source_lost()
        return set(decode(found.stdout).splitlines())

    def changed_files(self, head: "SourceTree") -> list[FileChange]:
        objects = decode(quoted(head._store.directory / "objects"))
        git = self._store.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects)
        trees = self.snapshot.tree_id, head.snapshot.tree_id
        fields = iter(git.fields("diff-tree", "-r", "--find-renames", "-l5000", *trees))
        changes = []
        for summary in fields:
            old_mode, new_mode, _, _, status = summary[1:].split()
            old = next(fields)
            new = next(fields) if status.startswith("R") else old
            change = FileChange(
                old_path=None if old_mode in ("000000", _SUBMODULE) else old,
                new_path=None if new_mode in ("000000", _SUBMODULE) else new,
            )
            if change.old_path or change.new_path:
                changes.append(change)
        return changes

    def close(self) -> None:
        with self._lock:
            if self._reader is not None:
                self._reader.close()
                self._reader = None

    def _request(self, path: str) -> bytes:
        return f"{self.listing[path].partition(' ')[2]}\n".encode()

    def _list(self) -> dict[str, str]:
        listing = {}
        for entry in self._store.git.fields("ls-tree", "-r", self.snapshot.tree_id):
            summary, _, path = entry.partition("\t")
            if not summary.startswith(_SUBMODULE):
                listing[path] = summary.replace(" blob ", " ")
        # Only a forged commit has these. Unpacking it could write through a link.
        innermost = {path[: path.rfind("/") + 1] for path in listing}
        if both := listing.keys() & {f for path in innermost for f in folders_above(path)}:
            raise UsageError(
                f"the source holds {listed(both)} both as a file and as a folder",
                "repair the commit that `git fsck` names",
            )
        return listing


@contextlib.contextmanager
def open_source(snapshot: Snapshot, cache: Cache) -> Iterator[SourceTree]:
    with cache.read(KIND, snapshot.store) as entry:
        store = Store(snapshot.store, entry)
        if not store.exists() or store.git.attempt("cat-file", "-e", snapshot.tree_id).returncode:
            raise _source_lost()
        with contextlib.closing(SourceTree(snapshot, store)) as tree:
            yield tree


def _next_blob(answers: IO[bytes] | None) -> bytes:
    assert answers
    match answers.readline().split():
        case [_, b"blob", size]:
            content = answers.read(int(size))
            if answers.read(1) == b"\n":
                return content
    process.raise_if_interrupted()
    raise _source_lost()


def _source_lost() -> InfrastructureError:
    return InfrastructureError(
        "the source of this check is gone (the cache was pruned, or the checkout moved or pruned)",
        "start the check again",
    )
