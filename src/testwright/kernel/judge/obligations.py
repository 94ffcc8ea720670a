"""Which lines have to run, inside a compared test, for a changed line to count as tested."""

import bisect
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from testwright.kernel.change.flow import JUMPS, Step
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
_LONGEST_STRAIGHT_RUN = 12


class Obligation(NamedTuple):
    line: int
    met_by: frozenset[int]
    """Running any one of these will do."""
    holds_code: bool


def for_changed_lines(
    outline: Outline, span: tuple[int, int], changed: Iterable[int], executable: Collection[int]
) -> list[Obligation]:
    """gcov counts a statement on some of its lines, and a jump or a declaration often on none.

    `executable` holds the negative of each line that has branches; it stands for all of them.
    """
    counted = [line for line in range(span[0], span[1] + 1) if line in executable]
    everything = frozenset(counted)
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
            # gcov can lose the count of a last line that is also inlined elsewhere.
            met_by = own + [n for n in counted[:1] if _always_follows(outline, n, line)]
        elif (
            (step := _as_compiled(outline.step_at(line))) and step.around and _does_something(step)
        ):
            met_by = _evidence_of(outline, step, span, executable)
            own = [each for each in met_by if each < 0]
        elif _JUMP.match(code):
            met_by = counted[max(start - 1, 0) : start]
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
        if not step or not _does_something(step):
            continue
        if not obligation.met_by or step.survived or "CONFIG_" in " ".join(step.words):
            return True
    return False


def _as_compiled(step: Step | None) -> Step | None:
    """`if (x > MOST) x = MOST;` becomes a minimum, which has no branch and may have no counter."""
    if not step or not step.around:
        return step
    assignment = re.fullmatch(r"(.+?) = (.+) ;", " ".join(step.words))
    test = re.fullmatch(r"if \( (.+) [<>]=? (.+) \)", " ".join(step.around[-1].head))
    clamps = assignment and test and set(assignment.groups()) == set(test.groups())
    return step._replace(around=step.around[:-1]) if clamps else step


def _always_follows(outline: Outline, earlier: int, line: int) -> bool:
    """Whether nothing decides on a line, and nothing between the two can jump."""
    step = outline.step_at(line)
    if not step or step.around or step.lines.start - earlier > _LONGEST_STRAIGHT_RUN:
        return False
    between = "\n".join(outline.lines[earlier : step.lines.start - 1])
    return earlier < line and not re.search(r"\b(return|goto|if|for|while)\b|\b[A-Z_]+\(", between)


def _does_something(step: Step) -> bool:
    code = " ".join(step.words)
    statement = step.words[0] in JUMPS or _STATEMENT.match(code)
    return bool(statement) and not _CHECKED_AT_COMPILE_TIME.match(code)


def _evidence_of(
    outline: Outline, step: Step, span: tuple[int, int], executable: Collection[int]
) -> list[int]:
    """For a conditional statement with no counter, such as `return -ENOMEM` often is.

    That its test ran does not show that it did. A neighbour under the same test does, and so
    does every branch of the test having been taken.
    """
    head = step.around[-1].head
    neighbours: list[int] = []
    for line in range(step.lines.start - 1, span[0], -1):
        other = outline.step_at(line)
        if other and other.words == head:
            branches = [-each for each in other.lines if -each in executable]
            # Without branches, the compiler has merged the statement into its test.
            return neighbours[:1] or branches[-1:] or [n for n in other.lines if n in executable]
        if other and other.around == step.around and line in executable and head[0] != "switch":
            neighbours.append(line)
    return []
