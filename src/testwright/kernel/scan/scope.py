"""Chooses the code that a scan reads."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from testwright.errors import UsageError
from testwright.kernel.change.lexer import words_of
from testwright.kernel.change.outline import Definition
from testwright.kernel.scan.scanner import File
from testwright.kernel.source import SourceTree

MOST_FILES = 5000
_LINK = "120000"


class Pair(NamedTuple):
    """A side has an empty file where it has none."""

    base: File
    head: File

    def changed(self) -> list[Definition]:
        """Of both sides, the definitions that the other lacks as they are."""
        base, head = ({_text(d): d for d in each.outline.definitions} for each in self)
        return [each for text, each in (base | head).items() if (text in base) != (text in head)]

    def one_sided(self) -> set[str]:
        base, head = ({d.name for d in each.outline.functions} for each in self)
        return base ^ head

    def narrow(self) -> None:
        """Hides all functions but the changed, their users, and the helpers that may free."""
        changed = self.changed()
        names = {name for each in changed for name in each.names}
        called = {name for each in changed for name in each.mentions}
        for file in self:
            # What shares a line with a hidden function would be hidden with it.
            edges = Counter(line for d in file.outline.definitions for line in {d.first, d.last})
            file.hidden = {
                each
                for each in file.outline.functions
                if not (each.name in names or each.mentions & names)
                and not (each.name in called and "free" in each.code)
                and edges[each.first] == edges[each.last] == 1
            }


def changed_paths(base: SourceTree, head: SourceTree) -> list[tuple[str | None, str | None]]:
    paths = [
        (_if_c(base, each.old_path), _if_c(head, each.new_path))
        for each in base.changed_files(head)
    ]
    return [each for each in paths if any(each)]


def pairs_of(
    base: SourceTree, head: SourceTree, paths: Sequence[tuple[str | None, str | None]]
) -> Iterator[Pair]:
    for old, new in paths:
        yield Pair(
            File.read(base, old) if old else File.of_text(new or "", ""),
            File.read(head, new) if new else File.of_text(old or "", ""),
        )


def files_under(source: SourceTree, targets: Sequence[str]) -> list[str]:
    found = []
    for target in targets:
        prefix = f"{posixpath.normpath(target)}/".removeprefix("./")
        inside = [p for p in source.listing if f"{p}/".startswith(prefix) and _if_c(source, p)]
        if not inside:
            raise UsageError(
                f"--target {target!r} names no C file or header of the tree",
                "give a file or a folder from the top of the tree, such as fs/ext4",
            )
        found += inside
    return list(dict.fromkeys(found))


def require_few(files: int) -> None:
    if files > MOST_FILES:
        raise UsageError(
            f"that is {files} files, and a scan takes {MOST_FILES}", "scan it in parts"
        )


def _if_c(source: SourceTree, path: str | None) -> str | None:
    is_c = path and path.endswith((".c", ".h")) and not source.listing[path].startswith(_LINK)
    return path if is_c else None


def _text(definition: Definition) -> tuple[str, ...]:
    return tuple(words_of(definition.code))
