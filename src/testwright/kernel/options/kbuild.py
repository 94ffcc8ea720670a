"""Follows Kbuild down from the top of the tree: which folders it enters and what they build."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from testwright.kernel.options.expression import Expression
from testwright.kernel.options.logic import all_of, any_of
from testwright.kernel.options.make_words import Word, merged, under
from testwright.kernel.options.makefile import Makefile
from testwright.kernel.options.source import Source, of_other_architecture, read_texts


@dataclass(frozen=True)
class Folder:
    """`builds` has tree-relative objects and folders/, each with its condition once entered."""

    path: str
    makefile: Makefile
    builds: dict[str, Expression]


def is_makefile(path: str) -> bool:
    return posixpath.basename(path).startswith(("Makefile", "Kbuild"))


def resolve(folder: str, word: str) -> str:
    """The tree-relative name of what a makefile in this folder calls `word`."""
    return posixpath.normpath(f"./{folder}{word}") + "/" * word.endswith("/")


class Kbuild:
    """Folders end in a slash, and the top one is "". Each is read once, when first needed."""

    def __init__(self, source: Source, srcarch: str) -> None:
        self.source = source
        self.srcarch = srcarch
        self._texts: dict[str, str] = {}
        self._folders: dict[str, Folder] = {}
        self._reached: dict[str, list[tuple[Folder, Expression]]] = {}
        fixed = {"srctree": ".", "srcroot": ".", "objtree": ".", "SRCARCH": srcarch}
        # The top Makefile restarts itself; these pick the run that builds.
        fixed |= {"ARCH": srcarch, "sub_make_done": "1", "need-sub-make": ""}
        self._inherited = {name: list(map(Word, value.split())) for name, value in fixed.items()}
        self.top = Makefile(self._read, dict(self._inherited))
        self.top.include("Makefile")
        for name in self.top.exported:
            self._inherited.setdefault(name, self.top.words(name))

    def condition(self, target: str, *, search: bool) -> Expression:
        """When an object is built or a folder entered; "n" if never.

        Only the folders above it are asked, unless `search` allows ever more distant ones.
        """
        for folders in self.surroundings(target, search=search):
            found = [
                all_of(entered, f.builds[target]) for f, entered in folders if target in f.builds
            ]
            if found:
                return any_of(*found)
        return "n"

    def surroundings(self, path: str, *, search: bool) -> Iterator[list[tuple[Folder, Expression]]]:
        """Ever wider sets of folders that might name a path, and when each is entered."""
        parents = [path[: index + 1] for index, letter in enumerate(path) if letter == "/"]
        yield self._descend(parents[-1] if parents else "", whole=False)
        if search:
            for parent in [*reversed(parents), f"arch/{self.srcarch}/", ""]:
                yield self._descend(parent, whole=True)

    def _descend(self, goal: str, *, whole: bool) -> list[tuple[Folder, Expression]]:
        """The folders on the way to a goal, and with `whole` those below it too."""
        key = goal + "*" * whole
        if key not in self._reached:
            if whole:
                self._prefetch(goal)
            ways: dict[str, list[Expression]] = {}

            def enter(path: str, condition: Expression, trail: tuple[str, ...]) -> None:
                ways.setdefault(path, []).append(condition)
                for child, built in self._folder(path).builds.items():
                    wanted = goal.startswith(child) or (whole and child.startswith(goal))
                    if wanted and child.endswith("/") and child not in trail:
                        enter(child, all_of(condition, built), (*trail, child))

            enter("", "y", ())
            self._reached[key] = [(self._folder(p), any_of(*each)) for p, each in ways.items()]
        return self._reached[key]

    def _prefetch(self, folder: str) -> None:
        paths = [
            path
            for path in self.source.listing
            if path.startswith(folder)
            and path not in self._texts
            and is_makefile(path)
            and not of_other_architecture(path, self.srcarch)
        ]
        self._texts |= read_texts(self.source, paths)

    def _read(self, path: str) -> str | None:
        if path not in self._texts and path in self.source:
            self._texts[path] = self.source.text(path)
        return self._texts.get(path)

    def _folder(self, path: str) -> Folder:
        if path not in self._folders:
            here = [Word(path.rstrip("/") or ".")]
            makefile = Makefile(self._read, {**self._inherited, "src": here, "obj": here})
            has_kbuild = not path or f"{path}Kbuild" in self.source
            makefile.include(path + ("Kbuild" if has_kbuild else "Makefile"))
            self._folders[path] = Folder(path, makefile, _builds(path, makefile))
        return self._folders[path]


def _builds(path: str, makefile: Makefile) -> dict[str, Expression]:
    listed = makefile.expand("$(obj-y) $(obj-m) $(lib-y) $(lib-m)")
    parts = [part for word in listed for part in _parts(word, makefile)]
    folders = makefile.expand("$(addsuffix /,$(subdir-y) $(subdir-m))")
    # Where foo.o is both a composite and one of its parts, the part is what foo.c needs.
    own = {word.text for word in parts}
    linked = [word for word in listed if word.text not in own or not _parts(word, makefile)]
    # The vDSO and the EFI stub are compiled aside, and linked by rules of their own.
    aside = [w for w in makefile.expand("$(extra-y) $(always-y) $(targets)") if w.text[-2:] == ".o"]
    builds: dict[str, Expression] = {}
    for words in (aside, linked + parts + folders):
        builds |= merged(Word(resolve(path, word.text), word.condition) for word in words)
    return builds


def _parts(word: Word, makefile: Makefile) -> list[Word]:
    """What a composite object is linked from."""
    stem = word.text.removesuffix(".o")
    if stem == word.text:
        return []
    parts = [part for end in ("objs", "y", "m") for part in makefile.words(f"{stem}-{end}")]
    return under(word.condition, parts)
