"""Turns commits of the user's checkout into snapshots."""

from pathlib import Path

from testwright.errors import UsageError
from testwright.formats.names import listed, stays_inside
from testwright.git.checkout import Checkout
from testwright.kernel.source import products
from testwright.kernel.source.records import Snapshot
from testwright.kernel.source.store import Store
from testwright.kernel.source.version import version_in


class CommitSnapshots:
    """Looks only at what each commit adds to the one before, so a long range stays cheap."""

    def __init__(self, folder: Path, checkout: Checkout, store: Store, version: str = "") -> None:
        """`version` is for a checkout that is no kernel."""
        self._folder = folder
        self._checkout = checkout
        self._store = store
        self._known: dict[str, Snapshot] = {}
        self._last_tree: str | None = None
        self._version, self._is_kernel = version, not version
        self._products: set[str] = set()

    def __getitem__(self, commit: str) -> Snapshot:
        if commit not in self._known:
            self._known[commit] = self._take(commit)
        return self._known[commit]

    def _take(self, commit: str) -> Snapshot:
        git, name = self._store.git, f"commit {commit[:12]}"
        tree_id = self._checkout.tree_id(commit)
        if self._checkout.is_partial():
            self._require_content(tree_id, commit)
        if self._last_tree:
            changed = git.fields("diff-tree", "-r", "--name-only", self._last_tree, tree_id)
        else:
            changed = git.fields("ls-tree", "-r", "--name-only", tree_id)
        if forged := [path for path in changed if not stays_inside(path)]:
            raise UsageError(
                f"{name} holds {listed(forged)}, which leaves the tree", "take that path out of it"
            )
        if self._is_kernel and ("Makefile" in changed or not self._last_tree):
            makefile = git.attempt("cat-file", "blob", f"{tree_id}:Makefile").stdout
            self._version = version_in(makefile, name)
        self._last_tree = tree_id
        self._products.update(filter(products.is_configuration, changed))
        if products.shows_a_build(changed):
            index = str(self._store.directory / "commit-index")
            git = git.working_in(self._folder).using(GIT_INDEX_FILE=index)
            git.run("read-tree", tree_id)
            self._products |= products.indexed_products(git, self._folder, git.fields("ls-files"))
        tree_id = self._store.edited(tree_id, dict.fromkeys(self._products))
        return Snapshot(store=self._store.key, tree_id=tree_id, version=self._version)

    def _require_content(self, tree_id: str, commit: str) -> None:
        known = [f"^{self._last_tree}"] if self._last_tree else []
        if self._store.git.attempt("rev-list", "--objects", "--quiet", tree_id, *known).returncode:
            raise UsageError(
                f"this partial clone lacks files of commit {commit[:12]}",
                f"fetch them with `git archive {commit[:12]} >/dev/null`",
            )
