"""A change that is given as patches."""

import contextlib
from pathlib import Path

from testwright.errors import UsageError
from testwright.formats.names import listed
from testwright.git.checkout import Checkout
from testwright.kernel.source.apply import MisfitError, already_applied, apply_patch, is_applied
from testwright.kernel.source.commits import CommitSnapshots
from testwright.kernel.source.draft import Draft, InSnapshot, OnDisk, Original
from testwright.kernel.source.folder import record_folder
from testwright.kernel.source.products import is_never_source
from testwright.kernel.source.records import Revision, Snapshot, Submission
from testwright.kernel.source.series import Series
from testwright.kernel.source.store import Edits, Store, writing_store
from testwright.kernel.source.tree import SourceTree
from testwright.kernel.source.version import version_in, version_on_disk
from testwright.tool import Cache

# Every version of every patched file is in memory at once.
_RESULT_LIMIT = 192 << 20


def read_patched(folder: Path, cache: Cache, series: Series, version: str = "") -> Submission:
    """`version` is for a folder that is no kernel."""
    checkout = Checkout.at(folder)
    stated = series.base_commit
    # Prerequisites lie between the stated commit and the patches, so only the tree can have them.
    if checkout and stated and not series.has_prerequisites and (commit := checkout.commit(stated)):
        with writing_store(folder, checkout, cache) as store:
            base = CommitSnapshots(folder, checkout, store, version)[commit]
            with contextlib.closing(SourceTree(base, store)) as tree:
                _, edits = _apply(series, InSnapshot(tree), f"on its base-commit {commit[:12]}")
            note = f"The base is the patch's base-commit {commit[:12]}, not the tree on disk."
            return _submission(series, edits, store, base, [note], is_kernel=not version)

    hint = ""
    if stated:
        lacking = (
            "plus prerequisite patches" if series.has_prerequisites else "which the tree lacks"
        )
        hint = f"it was made for base-commit {stated[:12]}, {lacking}"
    originals, edits = _apply(series, OnDisk(folder), hint)
    with writing_store(folder, checkout, cache) as store:
        state = record_folder(folder, checkout, store)
        # The base gets the patched files as they were read, even if ignored or edited since.
        tree_id = store.edited(state.tree_id, _source_only(originals))
        base = Snapshot(
            store=store.key, tree_id=tree_id, version=version or version_on_disk(folder)
        )
        return _submission(series, edits, store, base, state.notes, is_kernel=not version)


def _apply(series: Series, original: Original, hint: str) -> tuple[Edits, list[Edits]]:
    """The patched files as they were, and each patch's edits."""
    draft = Draft(original)
    edits: list[Edits] = []
    size = 0
    for patch in series.patches:
        try:
            edits.append(apply_patch(patch, draft))
        except MisfitError as error:
            # Later patches may have changed the lines by which the first would be known.
            if not edits and is_applied(series.patches[-1], Draft(original)):
                raise already_applied(f"the series '{series.title}'") from None
            cause = f"{error.cause} ({hint})" if hint else error.cause
            raise UsageError(cause, error.cure) from None
        size += sum(len(file.content) for file in edits[-1].values() if file)
        if size > _RESULT_LIMIT:
            raise UsageError(
                f"the patched files come to more than {_RESULT_LIMIT >> 20} MB",
                "commit the change and give it with --base",
            )
    if all(draft.originals[path] == file for path, file in _source_only(draft.edits).items()):
        name = series.patches[0].name if len(edits) == 1 else f"the series '{series.title}'"
        raise UsageError(f"{name} leaves the source as it was", "give a patch that changes it")
    return {path: file for path in draft.edits if (file := draft.originals[path])}, edits


def _source_only(edits: Edits) -> Edits:
    return {path: file for path, file in edits.items() if not is_never_source(path)}


def _submission(
    series: Series,
    edits: list[Edits],
    store: Store,
    base: Snapshot,
    notes: list[str],
    *,
    is_kernel: bool,
) -> Submission:
    steps, last = [], base
    dropped: set[str] = set()
    for patch, changed in zip(series.patches, edits, strict=True):
        kept, version = _source_only(changed), last.version
        dropped |= changed.keys() - kept.keys()
        if is_kernel and "Makefile" in kept:
            makefile = kept["Makefile"]
            version = version_in(makefile.content if makefile else b"", f"after {patch.name}, it")
        head = Snapshot(store=store.key, tree_id=store.edited(last.tree_id, kept), version=version)
        if head != last:
            steps.append(Revision(title=patch.title, base=last, head=head))
        last = head
    notes = [*series.notes, *notes]
    if dropped:
        notes.append(f"Changes to files that are no source were left out: {listed(dropped)}.")
    whole = Revision(title=series.title, base=base, head=last)
    return Submission(whole=whole, steps=steps, notes=notes)
