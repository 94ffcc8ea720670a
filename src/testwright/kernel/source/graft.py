"""Grafts an out-of-tree module into snapshots of a kernel, to be built like any other."""

import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.git.checkout import Checkout
from testwright.kernel.source.folder import record_folder
from testwright.kernel.source.history import read_history
from testwright.kernel.source.patched import read_patched
from testwright.kernel.source.records import Revision, Snapshot, Submission
from testwright.kernel.source.series import read_series
from testwright.kernel.source.store import REGULAR, File, writing_store
from testwright.kernel.source.submission import refusing_unreadable, snapshot_of
from testwright.kernel.source.tree import open_source
from testwright.tool import Cache

FOLDER = "out-of-tree"
OPTION = "TESTWRIGHT_OUT_OF_TREE"
_MOST_FILES = 20_000
# A module's folder often holds its last build, and no .gitignore. Make would take those objects.
_PRODUCT = re.compile(
    r".*(\.(o|ko|cmd|mod|mod\.c|o\.d)|(^|/)(built-in\.a|lib\.a|modules\.order|Module\.symvers|\.tmp_.*))$"
)


def is_grafted(path: str) -> bool:
    return path.startswith(f"{FOLDER}/")


def module_root(module: Path, tree: Path) -> Path:
    """The folder that is grafted: the top of the checkout that tracks the module, if any does."""
    folder = module.resolve()
    makefiles = [folder / name for name in ("Kbuild", "Makefile") if (folder / name).is_file()]
    if not makefiles:
        problem = "has no Kbuild or Makefile" if folder.is_dir() else "is not a folder"
        raise UsageError(f"--module {shown(module)} {problem}", "give what you would give as M=")
    if tree.resolve().is_relative_to(folder):
        raise UsageError(f"--module {shown(module)} holds the kernel", "give the module's folder")
    for top in (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")):
        checkout, inside = Checkout.at(top), makefiles[0].relative_to(top)
        tracked = (
            checkout and not checkout.git.attempt("cat-file", "-e", f"HEAD:{inside}").returncode
        )
        return top if tracked and not tree.resolve().is_relative_to(top) else folder
    return folder


def read_module_change(
    tree: Path,
    module: Path,
    cache: Cache,
    *,
    patches: Sequence[Path] = (),
    base: str | None = None,
    head: str | None = None,
) -> Submission:
    """As `read_submission`, of the module. The kernel is the same on both sides."""
    if patches and (base is not None or head is not None):
        raise UsageError("--patch cannot be combined with --base or --head", "give one of them")
    root, kernel = module_root(module, tree), snapshot_of(tree, cache)
    with refusing_unreadable(root):
        if not patches:
            own = read_history(root, cache, base, head, kernel.version)
        else:
            series = read_series(patches)
            try:
                own = read_patched(root, cache, series, kernel.version)
            except UsageError:
                if root == module.resolve():
                    raise
                root = module.resolve()  # the patch was made there, and not by git
                own = read_patched(root, cache, series, kernel.version)
    sides = {side for each in (own.whole, *own.steps) for side in (each.base, each.head)}
    grafts = {side: _grafted(tree, kernel, side, root, module, cache) for side in sides}
    whole, *steps = (
        Revision(title=each.title, base=grafts[each.base], head=grafts[each.head])
        for each in (own.whole, *own.steps)
    )
    if whole.base == whole.head:
        raise UsageError("the change is only to what a build makes", "give one of the source")
    note = f"The files of {shown(root)} are named {FOLDER}/... here."
    return Submission(whole=whole, steps=steps, notes=[note, *own.notes])


def snapshot_with_module(tree: Path, module: Path, cache: Cache) -> Snapshot:
    """Both as they are on disk."""
    root, kernel = module_root(module, tree), snapshot_of(tree, cache)
    checkout = Checkout.at(root)
    with refusing_unreadable(root), writing_store(root, checkout, cache) as store:
        tree_id = record_folder(root, checkout, store).tree_id
    own = Snapshot(store=store.key, tree_id=tree_id, version=kernel.version)
    return _grafted(tree, kernel, own, root, module, cache)


def _grafted(
    tree: Path, kernel: Snapshot, own: Snapshot, root: Path, module: Path, cache: Cache
) -> Snapshot:
    place = Path(FOLDER, module.resolve().relative_to(root)).as_posix()
    if not re.fullmatch(r"[\w./+-]+", place, re.ASCII):
        raise UsageError(f"Kbuild cannot build in {shown(module)}", "give it a plainer name")
    with open_source(own, cache) as source:
        paths = [path for path in source.listing if not _PRODUCT.match(path)]
        if len(paths) > _MOST_FILES:
            cause = f"{shown(root)} has more than {_MOST_FILES} files"
            raise UsageError(cause, "copy the module to a folder of its own")
        edits = {
            f"{FOLDER}/{path}": File(source.listing[path].split()[0], content)
            for path, content in source.read_many(paths)
        }
    rules = resources.files(__package__).joinpath("graft.mk").read_text()
    hooks = {
        "Kconfig": f"config {OPTION}\n\tdef_tristate m\n\tdepends on MODULES\n",
        "Kbuild": f"obj-$(CONFIG_{OPTION}) += {place}/\n",
        "scripts/Kbuild.include": f"testwright-module := {place}\n{rules}",
    }
    with open_source(kernel, cache) as source:
        if any(map(is_grafted, source.listing)):
            raise UsageError(f"the tree has a folder {FOLDER} of its own", "rename it")
        for path, text in hooks.items():
            old = source.read(path) if path in source else b""
            edits[path] = File(REGULAR, old + f"\n{text}".encode())
    with writing_store(tree.resolve(), Checkout.at(tree.resolve()), cache) as store:
        return kernel.model_copy(update={"tree_id": store.edited(kernel.tree_id, edits)})
