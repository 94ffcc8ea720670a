"""Finds the files that a tool's input names, and keeps a remote caller to its workspaces."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from testwright.analysis import accepted
from testwright.config import PROJECT_FILE
from testwright.environments.libraries import read_linkage
from testwright.errors import ForbiddenError, UsageError
from testwright.formats.names import shown
from testwright.git.checkout import Checkout
from testwright.kernel.source.graft import module_root
from testwright.kernel.source.patch_files import files_in
from testwright.kernel.source.version import version_on_disk
from testwright.records.reach import Reach

_LIBRARY_FOLDERS = ("/usr", "/lib", "/lib64")


@contextlib.contextmanager
def _refusing_unreadable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"{shown(error.filename)} cannot be read ({error.strerror})", "check the path"
        ) from None


@_refusing_unreadable()
def locate_tree(given: str, reach: Reach) -> Path:
    tree = reach.locate(given)
    for name in ("Makefile", PROJECT_FILE, accepted.FILE_NAME, ".git") if reach.remote else ():
        reach.locate(tree / name)
    version_on_disk(tree)
    if reach.remote and (checkout := Checkout.at(tree)):
        checkout.require_within(reach, given)
    return tree


@_refusing_unreadable()
def locate_module(given: str, tree: Path, reach: Reach) -> Path:
    """All of its checkout is read."""
    module = reach.locate(given)
    root = reach.locate(module_root(module, tree))
    for place in (module / accepted.FILE_NAME, root / ".git") if reach.remote else ():
        reach.locate(place)
    if reach.remote and (checkout := Checkout.at(root)):
        checkout.require_within(reach, given)
    return module


@_refusing_unreadable()
def locate_file(given: str | Path, reach: Reach) -> Path:
    """Not a pipe or a device, which could keep its reader waiting."""
    file = reach.locate(given)
    if not file.is_file():
        problem = "is not a file" if file.exists() else "does not exist"
        raise UsageError(f"{shown(file)} {problem}", "check the path")
    return file


@_refusing_unreadable()
def locate_patches(given: str, reach: Reach) -> list[Path]:
    place = reach.locate(given)
    if not place.is_dir():
        return [locate_file(given, reach)]
    reach.locate(place / "series")
    return [locate_file(file, reach) for file in files_in(place)]


@_refusing_unreadable()
def locate_compiler(prefix: str, reach: Reach) -> str:
    """A bare name is left to the machine's PATH, and is all that a remote caller may give."""
    if "/" not in prefix:
        return prefix
    if reach.remote:
        # The host reads the libraries that a compiler names, and the links that it leaves.
        raise ForbiddenError(
            "a caller of the server cannot name a compiler by its path",
            "put its folder on the server's PATH, and give the prefix alone",
        )
    folder, _, name = prefix.rpartition("/")
    return f"{reach.locate(folder or '/')}/{name}"


@_refusing_unreadable()
def locate_test(given: str, reach: Reach) -> Path:
    """The libraries that a program names go into the guest with it."""
    test = locate_file(given, reach)
    if reach.remote and (linkage := read_linkage(test)):
        for name in [*linkage.search_path, *(name for name in linkage.needed if "/" in name)]:
            own = name.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", str(test.parent))
            if not any(map(Path(os.path.normpath(own)).is_relative_to, _LIBRARY_FOLDERS)):
                reach.locate(Path(own).absolute())
    return test
