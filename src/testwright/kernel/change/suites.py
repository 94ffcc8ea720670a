"""Picks the tree's own KUnit test files that are likely to reach a change."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from testwright.kernel.change.lexer import identifiers
from testwright.kernel.source import SourceTree

MOST_TEST_FILES = 4
# A name that many suites mention, such as strlen, is a tool of theirs and not their subject.
_MOST_MENTIONING = 2
_TEST_PATH = re.compile(r"(?!tools/|Documentation/|samples/|scripts/).*(test|kunit).*\.c")
_DECORATION = {"test", "tests", "kunit", "selftest"}


def is_test_file(content: str) -> bool:
    return bool(re.search(r"^kunit_test_suites?\(", content, re.MULTILINE))


def select(source: SourceTree, names_by_file: Mapping[str, set[str]]) -> dict[str, str]:
    """Test files, best first, each with the changed file that it is for."""
    candidates = [path for path in source.listing if _TEST_PATH.fullmatch(path)]
    tests = {
        path: content.decode(errors="replace")
        for path, content in source.read_many(candidates)
        if b"kunit_test_suite" in content
    }
    scored = []
    for file, names in names_by_file.items():
        mentioning = [
            path
            for path, text in tests.items()
            if any(name in text for name in names) and names & identifiers(text)
        ]
        subjects = {_subject(file), *names}
        for path in tests:
            named_for_it = _subject(path) in subjects
            nearby = _home(path) == _home(file)
            mentions = path in mentioning
            specific = mentions and len(mentioning) <= _MOST_MENTIONING
            # Headers have no neighbours: their tests are anywhere.
            if (
                path == file
                or (named_for_it and (nearby or mentions))
                or (specific and (nearby or file.startswith("include/")))
            ):
                scored.append((-(path == file) * 8 - named_for_it * 2 - mentions * 4, path, file))
    chosen: dict[str, str] = {}
    for _, path, file in sorted(scored):
        if is_test_file(tests[path]):
            chosen.setdefault(path, file)
    return dict(list(chosen.items())[:MOST_TEST_FILES])


def _subject(path: str) -> str:
    words = re.split("[-_]", PurePosixPath(path).stem)
    return "_".join(word for word in words if word not in _DECORATION)


def _home(path: str) -> PurePosixPath:
    folder = PurePosixPath(path).parent
    return folder.parent if folder.name in _DECORATION and folder.parent.name else folder
