"""The ways in: a change to a source folder, or the folder alone."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.git.checkout import Checkout
from testwright.kernel.source.folder import record_folder
from testwright.kernel.source.history import read_history
from testwright.kernel.source.patched import read_patched
from testwright.kernel.source.records import Snapshot, Submission
from testwright.kernel.source.series import read_series
from testwright.kernel.source.store import writing_store
from testwright.kernel.source.version import version_on_disk
from testwright.tool import Cache


def read_submission(
    tree: Path,
    cache: Cache,
    *,
    patches: Sequence[Path] = (),
    base: str | None = None,
    head: str | None = None,
) -> Submission:
    """The change that the patches make, or the commits after `base`, or uncommitted work."""
    if patches and (base is not None or head is not None):
        raise UsageError("--patch cannot be combined with --base or --head", "give one of them")
    with refusing_unreadable(tree):
        version_on_disk(tree)
        if patches:
            return read_patched(tree.resolve(), cache, read_series(patches))
        return read_history(tree.resolve(), cache, base, head)


def snapshot_of(tree: Path, cache: Cache) -> Snapshot:
    """The source as it is on disk, without what a build left in it."""
    with refusing_unreadable(tree):
        version, folder = version_on_disk(tree), tree.resolve()
        checkout = Checkout.at(folder)
        with writing_store(folder, checkout, cache) as store:
            tree_id = record_folder(folder, checkout, store).tree_id
        return Snapshot(store=store.key, tree_id=tree_id, version=version)


@contextlib.contextmanager
def refusing_unreadable(tree: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        if not Path(error.filename or "").resolve().is_relative_to(tree.resolve()):
            raise
        raise UsageError(
            f"{shown(error.filename)} cannot be read", "change its permissions"
        ) from error
