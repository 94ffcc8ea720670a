"""Finds the files that `#include` a source file, and the options that guard the directive."""

import posixpath
import re
from collections.abc import Iterator

from testwright.errors import UsageError
from testwright.kernel.options.expression import Expression, negate, parse
from testwright.kernel.options.logic import all_of
from testwright.kernel.options.source import Source

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|ifn?def|elif|else|endif|include)\b(.*)", re.MULTILINE)
_OPTION_TEST = re.compile(r"(?:defined|IS_[A-Z]+)\s*\(\s*(CONFIG_\w+)\s*\)|defined\s+(CONFIG_\w+)")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def includers(source: Source, path: str, candidates: list[str]) -> Iterator[tuple[str, Expression]]:
    name = re.escape(posixpath.basename(path)).encode()
    mention = re.compile(rb'include[ \t]*["<](?:\S*/)?' + name)
    for candidate, data in list(source.read_many(candidates)):
        if mention.search(data):
            for written, guard in includes(data.decode(errors="replace")):
                beside = posixpath.normpath(posixpath.join(posixpath.dirname(candidate), written))
                on_search_path = beside not in source and f"/{path}".endswith(f"/{written}")
                if beside == path or on_search_path:
                    yield candidate, guard


def includes(text: str) -> Iterator[tuple[str, Expression]]:
    """Each included name as it is written, with the options that guard the directive."""
    # For each open conditional: when its present branch is taken, and when the next is reached.
    blocks: list[tuple[Expression, Expression]] = []
    for keyword, argument in _DIRECTIVE.findall(_COMMENT.sub(" ", text.replace("\\\n", " "))):
        if keyword == "include":
            yield argument.strip()[1:-1], all_of(*(taken for taken, _ in blocks))
            continue
        reached = blocks.pop()[1] if blocks and not keyword.startswith("if") else "y"
        if keyword == "endif":
            continue
        test = _test(f"!{argument}" if keyword == "ifndef" else argument)
        if test is None:
            blocks.append((reached, reached))
        else:
            blocks.append((all_of(reached, test), all_of(reached, negate(test))))


def _test(argument: str) -> Expression | None:
    """None unless the test is about options alone."""
    bare = _OPTION_TEST.sub(lambda match: match[1] or match[2], argument)
    if not all(name.startswith("CONFIG_") for name in re.findall(r"\w+", bare)):
        return None
    try:
        return parse(re.sub(r"\bCONFIG_", "", bare))
    except UsageError:
        return None
