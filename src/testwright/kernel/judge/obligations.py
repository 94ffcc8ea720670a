"""Which lines have to run, inside a compared test, for a changed line to count as tested."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from testwright.kernel.change.lexer import identifiers
from testwright.kernel.change.outline import Outline

_JUMP = re.compile(r"\s*(break|continue|goto|return|fallthrough)\b")
_ENTRY = re.compile(r"[\s}]*(case\b|default\b|else\b|do\b|\w+:$)")
# Statements that are meant to leave no code behind.
_CHECKED_AT_COMPILE_TIME = re.compile(
    r"\s*(\w*(dbg|debug|devel)\w*|no_printk|BUILD_BUG\w*|static_assert|\w*assert\w*)\s*\(",
    re.IGNORECASE,
)
_STATEMENT = re.compile(r"\s*(return\b|if\b|[\w.*>\[\]-]+\s*([-+*/|&^]?=[^=]|\(|\+\+|--))")


class Obligation(NamedTuple):
    line: int
    met_by: frozenset[int]
    """Running any one of these will do."""
    holds_code: bool


def for_changed_lines(
    outline: Outline, span: tuple[int, int], changed: Iterable[int], executable: Collection[int]
) -> list[Obligation]:
    """gcov counts a statement on some of its lines, and a jump or a declaration often on none."""
    counted = [line for line in range(span[0], span[1] + 1) if line in executable]
    obligations = []
    for line in changed:
        code = outline.lines[line - 1]
        own = [line] if line in counted else [n for n in outline.statement_at(line) if n in counted]
        if own:
            met_by = own
        elif _JUMP.match(code):
            met_by = [each for each in counted if each < line][-1:]
        elif _ENTRY.match(code):
            met_by = [each for each in counted if each > line][:1]
        else:
            met_by = _mentioning(outline, counted, identifiers(code)) or counted
        obligations.append(Obligation(line, frozenset(met_by), holds_code=bool(own)))
    return obligations


def for_uses(
    outline: Outline, span: tuple[int, int], names: Collection[str], executable: Collection[int]
) -> list[Obligation]:
    """Of a function that an edit elsewhere has changed. With no names to go by, all of it."""
    lines = range(span[0], span[1] + 1)
    uses = _mentioning(outline, lines, set(names))
    obligations = for_changed_lines(outline, span, uses, executable)
    # Through a declaration, as of a changed struct, any line may be affected.
    if not obligations or not all(each.holds_code for each in obligations):
        uses = [line for line in lines if line in executable] or [span[0]]
    return for_changed_lines(outline, span, uses, executable)


def compiled_away(outline: Outline, obligations: Iterable[Obligation]) -> bool:
    """Whether a changed statement left no code, as under a test that is false in this build."""
    for obligation in obligations:
        start = outline.lines[outline.statement_at(obligation.line).start - 1]
        nested = start.expandtabs().startswith(" " * 16)
        if (
            not obligation.holds_code
            and nested
            and _STATEMENT.match(start)
            and not _CHECKED_AT_COMPILE_TIME.match(start)
        ):
            return True
    return False


def _mentioning(outline: Outline, lines: Iterable[int], names: set[str]) -> list[int]:
    return [line for line in lines if names & identifiers(outline.lines[line - 1])]
