"""Picks the tree's own KUnit test files that are likely to reach a change."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from testwright.kernel.change.lexer import code_lines, identifiers
from testwright.kernel.options.source import Source

MOST_TEST_FILES = 4
# A name that many suites mention, such as strlen, is a tool of theirs and not their subject.
_MOST_MENTIONING = 2
_TEST_PATH = re.compile(r"(?!tools/|Documentation/|samples/|scripts/).*(test|kunit).*\.c")
_INCLUDED_SOURCE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"(.+\.c)"', re.MULTILINE)
_DECORATION = {"test", "tests", "kunit", "selftest"}
_WORDS_APART = bytes(c if chr(c).isalnum() or chr(c) == "_" else ord(" ") for c in range(256))


def is_test_file(content: str) -> bool:
    return bool(re.search(r"^kunit_test_suites?\(", content, re.MULTILINE))


def select(source: Source, names_by_file: Mapping[str, set[str]]) -> dict[str, str]:
    """Test files, best first, each with the changed file that it is for."""
    if not names_by_file:
        return {}
    candidates = [path for path in source.listing if _TEST_PATH.fullmatch(path)]
    tests = {
        path: content
        for path, content in source.read_many(candidates)
        if b"kunit_test_suite" in content and is_test_file(content.decode(errors="replace"))
    }
    words = {path: set(content.translate(_WORDS_APART).split()) for path, content in tests.items()}
    ranked = []
    for file, names in names_by_file.items():
        encoded = {name.encode(errors="replace") for name in names}
        mentioning = [path for path in tests if not encoded.isdisjoint(words[path])]
        own = {file, *_included_by(source, file)}
        subjects = {_subject(file), *names}
        for path in tests:
            named, nearby = _subject(path) in subjects, _home(path) == _home(file)
            specific = len(mentioning) <= _MOST_MENTIONING and (nearby or _serves(file, path))
            uses = (named or specific) and path in mentioning and _uses(tests[path], names)
            if path in own or uses or (named and nearby):
                ranked.append((path not in own, not uses, not named, path, file))
    chosen: dict[str, str] = {}
    for *_, path, file in sorted(ranked):
        chosen.setdefault(path, file)
    return dict(list(chosen.items())[:MOST_TEST_FILES])


def _included_by(source: Source, file: str) -> list[str]:
    written = _INCLUDED_SOURCE.findall(source.text(file))
    return [posixpath.normpath(posixpath.join(posixpath.dirname(file), each)) for each in written]


def _uses(test: bytes, names: set[str]) -> bool:
    """In its code, and not only in a comment or a string."""
    return not names.isdisjoint(identifiers("\n".join(code_lines(test.decode(errors="replace")))))


def _serves(file: str, test: str) -> bool:
    """Whether a public header, or an architecture's library, is of a test's subsystem."""
    if not re.match(r"include/|arch/\w+/(include|lib)/", file):
        return False
    topics = {*PurePosixPath(file).parent.parts, *_subject(file).split("_")[:1]}
    return str(_home(test)) in ("lib", "kernel", "mm") or not topics.isdisjoint(_home(test).parts)


def _subject(path: str) -> str:
    words = re.split("[-_]", PurePosixPath(path).stem)
    return "_".join(word for word in words if word not in _DECORATION)


def _home(path: str) -> PurePosixPath:
    folder = PurePosixPath(path).parent
    return folder.parent if folder.name in ("test", "tests") else folder
