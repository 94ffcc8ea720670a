"""What must hold for a file, a folder or some lines of a makefile to take part in a build."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from testwright.kernel.options.expression import Expression, render
from testwright.kernel.options.includers import includers
from testwright.kernel.options.kbuild import Folder, Kbuild, resolve
from testwright.kernel.options.logic import all_of, any_of
from testwright.kernel.options.make_words import under
from testwright.kernel.options.makefile import Statement
from testwright.kernel.options.source import Source, of_other_architecture

_OUTSIDE_THE_KERNEL = ("Documentation/", "scripts/", "tools/")
_MOST_NEIGHBOURS = 1500
_PER_OBJECT_VARIABLE = re.compile(r"(?:[A-Z]+_)+(.+\.o)")


@dataclass(frozen=True)
class MakefileLines:
    condition: str | None
    objects: list[str]


def build_condition(source: Source, path: str, srcarch: str) -> str | None:
    """When Kbuild compiles a .c or .S file, or enters a folder/. None if it never does."""
    if path.startswith(_OUTSIDE_THE_KERNEL) or of_other_architecture(path, srcarch):
        return None
    kbuild = _kbuild(_Tree(id(source), srcarch, source))
    if path.endswith("/"):
        return _text(kbuild.condition(path, search=True))
    return _text(_compiled(kbuild, path, ()))


def makefile_lines(
    source: Source, path: str, lines: Collection[int], srcarch: str
) -> MakefileLines:
    """When these lines take effect, and the objects and folders/ that they name.

    Of lines that exclude each other, such as the two sides of an `else`, the first counts.
    """
    kbuild = _kbuild(_Tree(id(source), srcarch, source))
    physical = dict(enumerate(source.text(path).split("\n"), 1))
    condition: Expression = "n"
    objects: list[str] = []
    for folder, entered in _readers(kbuild, path):
        for statement in folder.makefile.statements[path]:
            if asked := [physical[number] for number in statement.lines if number in lines]:
                named = _named(folder, statement, " ".join(asked))
                objects += named
                built = [folder.builds[name] for name in named if name in folder.builds]
                own = all_of(entered, statement.condition, any_of(*built) if built else "y")
                if (both := own if condition == "n" else all_of(condition, own)) != "n":
                    condition = both
    return MakefileLines(_text(condition), list(dict.fromkeys(objects)))


@dataclass(frozen=True)
class _Tree:
    """A cache key that compares sources by identity, and keeps them alive so that it can."""

    identity: int
    srcarch: str
    source: Source = field(compare=False)


@functools.lru_cache(maxsize=2)  # base and head
def _kbuild(tree: _Tree) -> Kbuild:
    return Kbuild(tree.source, tree.srcarch)


def _text(condition: Expression) -> str | None:
    return None if condition == "n" else render(condition)


def _compiled(kbuild: Kbuild, path: str, trail: tuple[str, ...]) -> Expression:
    """The first answer wins, and the cheap places to look come first."""
    stem, extension = posixpath.splitext(path)
    for distant in (False, True):
        own = "n" if extension == ".h" else kbuild.condition(f"{stem}.o", search=distant)
        if own != "n":
            return own
        found = includers(kbuild.source, path, _neighbours(kbuild, path, distant=distant))
        included = any_of(
            *(
                all_of(_compiled(kbuild, includer, (*trail, path)), guard)
                for includer, guard in found
                if includer not in trail and len(trail) < 3
            )
        )
        if included != "n":
            return included
    return "n"


def _neighbours(kbuild: Kbuild, path: str, *, distant: bool) -> list[str]:
    """The sources in a file's folder, or else the nearest ones from its parent folder down.

    An architecture's folder of the same name is near too, as arch/x86/entry/vdso is to lib/vdso.
    """
    folder = posixpath.dirname(path)
    around = (posixpath.dirname(folder) or folder) if distant else folder
    namesake = f"/{posixpath.basename(folder)}/"
    paths = [
        other
        for other in kbuild.source.listing
        if (other.startswith(f"{around}/") or (other.startswith("arch/") and namesake in other))
        and other.endswith((".c", ".h", ".S"))
        and (posixpath.dirname(other) != folder) == distant
        and not of_other_architecture(other, kbuild.srcarch)
    ]
    paths.sort(key=lambda other: (not other.startswith(f"{folder}/"), other.count("/"), other))
    return paths[:_MOST_NEIGHBOURS]


def _readers(kbuild: Kbuild, path: str) -> Iterator[tuple[Folder, Expression]]:
    """The nearest folder whose run of make reads a makefile, and when it is entered."""
    if path in kbuild.top.statements:
        yield Folder("", kbuild.top, {}), "y"
    elif not (path.startswith(_OUTSIDE_THE_KERNEL) or of_other_architecture(path, kbuild.srcarch)):
        for folders in kbuild.surroundings(path, search=True):
            for folder, entered in folders:
                if path in folder.makefile.statements:
                    yield folder, entered
                    return


def _named(folder: Folder, statement: Statement, asked: str) -> list[str]:
    """The objects and folders of a statement that stand on the lines asked about."""
    flagged = [m[1] for name in statement.variables if (m := _PER_OBJECT_VARIABLE.fullmatch(name))]
    if flagged:
        return [resolve(folder.path, name.removeprefix(folder.path)) for name in flagged]
    words = [
        word.text for word in under(statement.condition, folder.makefile.expand(statement.value))
    ]
    if len(statement.lines) > 1 and "$" not in asked.rpartition("=")[2]:
        words = [word for word in words if posixpath.basename(word.rstrip("/")) in _names(asked)]
    named = []
    for word in words:
        if word.endswith((".o", "/")) and not word.startswith("-"):
            direct = resolve(folder.path, word.removeprefix(folder.path))
            # A list often gets its folder later, from `addprefix`.
            prefixed = [name for name in folder.builds if name.endswith(f"/{word}")]
            named += [direct] if direct in folder.builds or not prefixed else prefixed
    return named


def _names(text: str) -> list[str]:
    return re.findall(r"[\w.+-]+", text.replace("+=", " "))
