"""Finds the untracked files that belong to a piece of work: those that its files name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from testwright.kernel.source.tree import SourceTree

_INCLUDE = re.compile(
    r'^[ \t]*(?:#[ \t]*include|\.include|\.incbin|/include/|source)[ \t]*["<]([^">\n]+)[">]',
    re.MULTILINE,
)
_RUST_MODULE = re.compile(r"\bmod (\w+);")
_MAKE_VARIABLE = re.compile(r"\$[({][\w-]+[)}]/?")
_SOURCE_SUFFIXES = {
    "": (".c", "/Makefile", "/Kbuild"),
    ".o": (".c", ".S", ".rs"),
    ".lds": (".lds.S",),
    ".dtb": (".dts",),
    ".dtbo": (".dtso",),
}


def named_files(tree: SourceTree, changed: Iterable[str], untracked: frozenset[str]) -> set[str]:
    by_name = defaultdict(list)
    for path in untracked:
        by_name[posixpath.basename(path)].append(path)
    counted: set[str] = set()
    pending = list(changed) if untracked else []
    while pending:
        path = pending.pop()
        text, folder = tree.text(path), posixpath.dirname(path)
        named = {posixpath.normpath(name) for name in _paths_named(path, text)}
        for include in _INCLUDE.findall(text):
            beside = posixpath.normpath(posixpath.join(folder, include))
            tail = "/" + _MAKE_VARIABLE.split(include)[-1]
            # A file that is not beside its includer can be in any folder that -I names.
            elsewhere = [p for p in by_name[posixpath.basename(tail)] if f"/{p}".endswith(tail)]
            named.update([beside] if beside in tree else elsewhere)
        found = (named & untracked) - counted
        counted |= found
        pending += found
    return counted


def _paths_named(path: str, text: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    if name.endswith(".rs"):
        for module in _RUST_MODULE.findall(text):
            for parent in (folder, path.removesuffix(".rs")):
                yield posixpath.join(parent, f"{module}.rs")
                yield posixpath.join(parent, module, "mod.rs")
    elif name.startswith(("Makefile", "Kbuild")):
        code = _MAKE_VARIABLE.sub(" ", re.sub("#.*", "", text))
        for word in set(re.findall(r"[\w./][\w./,+-]*", code)):
            stem, suffix = posixpath.splitext(word.strip("/,"))
            for ending in (suffix, *_SOURCE_SUFFIXES.get(suffix, ())):
                yield posixpath.join(folder, stem + ending)
                if "/" in word:
                    yield stem + ending
