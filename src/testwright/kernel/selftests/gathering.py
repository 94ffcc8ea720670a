"""Turns the likeliest kselftests into programs for the guest."""

import contextlib
import posixpath
import re
from collections.abc import Sequence

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.selftests.choosing import ROOT, Candidate, candidates
from testwright.kernel.selftests.collection import Collection, NotBuilt
from testwright.kernel.selftests.program import GuestProgram, UserTest
from testwright.kernel.selftests.uapi import Uapi
from testwright.kernel.source import Snapshot, SourceTree

_MOST_GUESSES = 6
_MOST_FOLDERS = 4
_MOST_UNBUILT = 6
_GUEST_ROOT = "/selftests/"
_STRING = re.compile(r'"[^"\n]*"')
_COMMENT = re.compile(r"(?m)^\s*#.*")
_PATH = re.compile(r"[\w./-]+")


class Gathered(BaseModel):
    tests: list[GuestProgram] = []
    """The user's, then those that the patch changes, then the others, the likeliest first."""
    notes: list[str] = []


def gather(
    builder: Builder,
    snapshot: Snapshot,
    files: Sequence[str],
    functions: Sequence[str],
    user_tests: Sequence[UserTest],
) -> Gathered:
    result = Gathered(tests=list(user_tests))
    source = builder.source(snapshot)
    likely = candidates(source, files, functions)
    if not likely:
        return result
    uapi = Uapi(builder, source)
    collections: dict[str, Collection] = {}
    unbuilt: dict[str, list[str]] = {}
    with contextlib.ExitStack() as stack:
        for each in likely:
            guesses = sum(test.origin == "tree" for test in result.tests)
            failures = sum(map(len, unbuilt.values()))
            if not each.changed and (guesses == _MOST_GUESSES or failures >= _MOST_UNBUILT):
                break
            if each.folder not in collections:
                if not each.changed and len(collections) >= _MOST_FOLDERS:
                    continue
                collections[each.folder] = Collection(builder, source, uapi, each.folder, stack)
            try:
                if _is_test(each, collections[each.folder]):
                    result.tests.append(_program(builder, source, collections[each.folder], each))
            except NotBuilt as failure:
                unbuilt.setdefault(failure.cause, []).append(each.name)
    result.notes = [
        f"Not built, among the selftests: {', '.join(names)} ({cause})."
        for cause, names in unbuilt.items()
    ]
    return result


def _kinds_of_tests(candidate: Candidate) -> list[str]:
    return ["tests", *["helpers"] * candidate.helpers_are_tests]


def _is_test(candidate: Candidate, collection: Collection) -> bool:
    kinds = _kinds_of_tests(candidate) + ["extended"] * candidate.changed
    return any(candidate.program in collection.programs[kind] for kind in kinds)


def _program(
    builder: Builder, source: SourceTree, collection: Collection, candidate: Candidate
) -> GuestProgram:
    path = f"{candidate.folder}/{candidate.program}"
    compiled = candidate.source != path
    contents = {path: collection.built(candidate.program) if compiled else source.read(path)}
    contents |= _companions(source, collection, candidate)
    put = builder.context.artifacts.put
    return GuestProgram(
        name=candidate.name,
        origin="patch" if candidate.changed else "tree",
        path=_in_guest(path),
        files={_in_guest(each): put(content) for each, content in contents.items()},
        source_file=candidate.source,
        source=put(source.read(candidate.source)),
    )


def _companions(
    source: SourceTree, collection: Collection, candidate: Candidate
) -> dict[str, bytes]:
    """The scripts, data and helper programs that a test names. Building them all takes too long."""
    data = {
        path
        for path in collection.inputs
        if path.startswith(ROOT) and not path.endswith((".c", ".h", "/Makefile"))
    }
    # A script may run other tests. A program that names one means something else by the word.
    others = [] if candidate.source.endswith(".sh") else _kinds_of_tests(candidate)
    made = {
        f"{candidate.folder}/{name}"
        for kind, names in collection.programs.items()
        if kind not in others
        for name in names
    }
    found: dict[str, bytes] = {}
    pending = [candidate.source]
    while pending:
        for path in sorted(_named(source, pending.pop(), candidate.folder) - found.keys()):
            if path in data:
                found[path] = source.read(path)
                pending.append(path)
            elif path in made:
                with contextlib.suppress(NotBuilt):  # the test will say whether it needs it
                    found[path] = collection.built(posixpath.basename(path))
    return found


def _named(source: SourceTree, file: str, folder: str) -> set[str]:
    text = _COMMENT.sub("", source.text(file))
    if file.endswith(".c"):
        text = " ".join(_STRING.findall(text))
    # In "$here/../lib.sh", what follows the variable is relative to the test's folder.
    tails = {tail for word in _PATH.findall(text) for tail in (word, word.partition("/")[2])}
    return {posixpath.normpath(f"{folder}/{tail}") for tail in tails}


def _in_guest(path: str) -> str:
    return _GUEST_ROOT + path.removeprefix(ROOT)
