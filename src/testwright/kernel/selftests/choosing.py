"""Guesses which kselftests cover some files. Only running them can tell."""

import fnmatch
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources

from testwright.kernel.maintainers import Maintainers
from testwright.kernel.selftests.entries import Entries, entries_of, used_in
from testwright.kernel.source import SourceTree

ROOT = "tools/testing/selftests/"

_KNOWN = tomllib.loads(resources.files(__package__).joinpath("collections.toml").read_text())
# A candidate needs a score of 1. Being in a related folder is enough, unless that is a large one.
_MOST_IN_A_SMALL_FOLDER = 30
# A name that many tests use, such as `read`, says little about any of them.
_NEAR_ENTRY, _FAR_ENTRY = 12, 1.5
_SAME_NAME, _FUNCTION_WORD = 2, 1.5
# A test of something else may use a call only to set itself up.
_STRANGER_SHARE = 0.15
# Most scripts want more tools than a guest has.
_SCRIPT_SHARE = 0.5
_MOST_FILES_READ = 40
_COMMON_WORDS = {
    "test",
    "tests",
    "core",
    "main",
    "init",
    "base",
    "util",
    "lib",
    "sys",
    "get",
    "set",
}


@dataclass(frozen=True)
class Candidate:
    source: str
    """A C file or a script, directly in a folder that has a Makefile."""
    changed: bool = False

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.source)

    @property
    def collection(self) -> str:
        return self.folder.removeprefix(ROOT)

    @property
    def program(self) -> str:
        return posixpath.basename(self.source).removesuffix(".c")

    @property
    def name(self) -> str:
        """As kselftest's own runner writes it."""
        return f"{self.collection}:{self.program}"

    @property
    def helpers_are_tests(self) -> bool:
        return self.collection in _KNOWN["helpers_are_tests"]


def candidates(
    source: SourceTree, files: Sequence[str], functions: Sequence[str]
) -> list[Candidate]:
    """The changed ones, then the others, the likeliest first."""
    everything = [
        Candidate(path)
        for path in source.listing
        if path.startswith(ROOT)
        and path.endswith((".c", ".sh"))
        and path.count("/") > ROOT.count("/")
        and f"{posixpath.dirname(path)}/Makefile" in source
    ]
    changed = [each.source for each in everything if each.source in files]
    fit = [each for each in everything if each.source not in changed and not _unfit(each)]
    code = [
        file
        for file in files
        if file in source and file.endswith((".c", ".h", ".S")) and not file.startswith("tools/")
    ]
    scores = _scores(source, fit, code, functions) if code else {}
    for each in _users_of_changed_helpers(source, fit, files):
        scores[each] = scores.get(each, 0) + _SAME_NAME
    ranked = {
        each: score * (1 if each.source.endswith(".c") else _SCRIPT_SHARE)
        for each, score in scores.items()
    }
    likely = sorted((each for each in ranked if ranked[each] >= 1), key=lambda e: -ranked[e])
    return [Candidate(path, changed=True) for path in changed] + likely


def _unfit(candidate: Candidate) -> bool:
    return any(word in candidate.program for word in _KNOWN["slow"]) or any(
        f"{candidate.collection}/".startswith(f"{name}/") for name in _KNOWN["unfit"]
    )


def _scores(
    source: SourceTree, tests: list[Candidate], files: list[str], functions: Sequence[str]
) -> dict[Candidate, float]:
    sizes = Counter(each.collection for each in tests)
    related = _related_collections(source, sizes, files)
    stems = {_stem(file) for file in files} - _COMMON_WORDS
    file_words, function_words = _words(stems), _words(functions)
    entries = _entries(source, files, functions)
    used = _entries_used(source, tests, entries.near | entries.far)
    users = Counter(name for names in used.values() for name in names)
    # A file such as kernel/sys.c holds many unrelated calls, and a folder tests only some.
    other_calls = {name for name in entries.far if entries.near and not name.isupper()}
    elsewhere = {each.collection for each in used if used[each] & other_calls}
    elsewhere -= {each.collection for each in used if used[each] & entries.near}

    def score(test: Candidate) -> float:
        by_entry = max(
            (
                (_NEAR_ENTRY if name in entries.near else _FAR_ENTRY) / users[name] ** 0.75
                for name in used.get(test, ())
            ),
            default=0,
        )
        if test.collection not in related or test.collection in elsewhere:
            return by_entry * _STRANGER_SHARE
        words = _words([_stem(test.source)]) - _words([test.collection])
        return float(
            by_entry
            + (1 if sizes[test.collection] <= _MOST_IN_A_SMALL_FOLDER else 0.4)
            + _SAME_NAME * (posixpath.basename(test.collection) in stems)
            + _SAME_NAME * len(words & file_words) / max(1, len(file_words))
            + _FUNCTION_WORD * len(words & function_words) / max(1, len(words))
        )

    return {test: score(test) for test in tests}


def _related_collections(source: SourceTree, names: Iterable[str], files: list[str]) -> set[str]:
    maintainers = Maintainers(_sections_with_selftests(source))
    subsystems = {maintainers.subsystem(file) for file in files}
    places = {_stem(file) for file in files} - _COMMON_WORDS
    places |= {posixpath.basename(posixpath.dirname(file)) for file in files} - _COMMON_WORDS

    def keeper(folder: str) -> str:
        return maintainers.subsystem(posixpath.normpath(f"{ROOT}{folder}/Makefile"))

    related = set()
    for name in names:
        own = name.removesuffix("/functional")
        if (
            posixpath.basename(own) in places
            or any(file.startswith(f"{own}/") for file in files if own != "drivers")
            or any(fnmatch.filter(files, pattern) for pattern in _KNOWN["covers"].get(name, []))
            or (keeper(own) in subsystems and keeper(own) != keeper(posixpath.dirname(own)))
        ):
            related.add(name)
    return related


def _sections_with_selftests(source: SourceTree) -> str:
    sections = source.text("MAINTAINERS").split("\n\n") if "MAINTAINERS" in source else []
    return "\n\n".join(each for each in sections if re.search(rf"(?m)^F:\s*{ROOT}\w", each))


def _entries(source: SourceTree, files: list[str], functions: Sequence[str]) -> Entries:
    read = [file for file in files if file.endswith(".c")][:_MOST_FILES_READ]
    found = [entries_of(source.text(file), functions) for file in read]
    near = {name for each in found for name in each.near}
    return Entries(near, {name for each in found for name in each.far} - near)


def _entries_used(
    source: SourceTree, tests: list[Candidate], names: set[str]
) -> dict[Candidate, set[str]]:
    programs = {each.source: each for each in tests if names and each.source.endswith(".c")}
    return {
        programs[path]: used_in(content.decode(errors="replace"), names)
        for path, content in source.read_many(programs)
    }


def _users_of_changed_helpers(
    source: SourceTree, tests: list[Candidate], files: Sequence[str]
) -> list[Candidate]:
    helpers = [posixpath.split(file) for file in files if file.startswith(ROOT)]
    return [
        each
        for each in tests
        if any(
            each.folder == folder and name in source.text(each.source) for folder, name in helpers
        )
    ]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _words(names: Iterable[str]) -> set[str]:
    words = {word for name in names for word in re.findall("[a-z0-9]{3,}", name.lower())}
    return words - _COMMON_WORDS
