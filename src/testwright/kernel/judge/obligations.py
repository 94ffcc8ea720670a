"""Which lines have to run, inside a compared test, for a changed line to count as tested."""

import bisect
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
_STATEMENT = re.compile(
    r"(return|if)\b|(\+\+|--) "
    r"|(\* )*\w+( (\.|->) \w+| \[ [^]]* \])* (([-+*/%|&^]|<<|>>)?= |\(|\+\+|--)"
)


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
    everything, changed = frozenset(counted), dict.fromkeys(changed)
    mentioning: dict[str, set[int]] = {}
    for line in counted:
        for name in identifiers(outline.lines[line - 1]):
            mentioning.setdefault(name, set()).add(line)
    obligations = []
    for line in changed:
        code, statement = outline.lines[line - 1], outline.statement_at(line)
        start, stop = (bisect.bisect_left(counted, n) for n in (statement.start, statement.stop))
        own = [line] if line in everything else counted[start:stop]
        met_by: Iterable[int]
        if own:
            met_by = own
        elif _JUMP.match(code):
            above = counted[max(start - 1, 0) : start]
            # That an old test ran does not show that a new jump under it was taken.
            met_by = [n for n in above if n in changed or not _is_under(outline, line, n)]
        elif _ENTRY.match(code):
            met_by = counted[stop : stop + 1]
        else:
            met_by = {n for name in identifiers(code) for n in mentioning.get(name, ())}
            met_by = met_by or everything
        obligations.append(Obligation(line, frozenset(met_by), holds_code=bool(own)))
    return obligations


def for_uses(
    outline: Outline, span: tuple[int, int], names: Collection[str], executable: Collection[int]
) -> list[Obligation]:
    """Of a function that an edit elsewhere has changed. With no names to go by, all of it."""
    lines = range(span[0], span[1] + 1)
    wanted = set(names)
    uses = [line for line in lines if wanted & identifiers(outline.lines[line - 1])]
    obligations = for_changed_lines(outline, span, uses, executable)
    # Through a declaration, as of a changed struct, any line may be affected.
    if not obligations or not all(each.holds_code for each in obligations):
        uses = [line for line in lines if line in executable] or [span[0]]
    return for_changed_lines(outline, span, uses, executable)


def compiled_away(outline: Outline, obligations: Iterable[Obligation]) -> bool:
    """Whether a changed statement left no code, as under a test that is false in this build."""
    for obligation in obligations:
        step = None if obligation.holds_code else outline.step_at(obligation.line)
        if not step:
            continue
        code = " ".join(step.words)
        conditional = step.around or step.survived or "CONFIG_" in code
        if conditional and _STATEMENT.match(code) and not _CHECKED_AT_COMPILE_TIME.match(code):
            return True
    return False


def _is_under(outline: Outline, line: int, other: int) -> bool:
    """Whether an `if` decides on a line that does not decide on the other."""
    inner, outer = outline.step_at(line), outline.step_at(other)
    if not inner or not outer:
        return False
    return any(guard.head[0] == "if" and guard not in outer.around for guard in inner.around)
