"""Tells a function's error paths by the kernel's idioms."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from testwright.kernel.change.flow import JUMPS, Guard, Step

# These are matched against a statement's words, with one space between them.
_ERROR = r"(- E[A-Z0-9_]+ ;|(ERR_PTR|PTR_ERR|ERR_CAST) \()"
_RETURNS_ERROR = re.compile(f"return {_ERROR}")
_SETS_ERROR = re.compile(f" = {_ERROR}")
_COMPLAINS = re.compile(r"(\w+_(err|warn|crit|error)(_\w+)?|WARN\w*|BUG|panic) \(")
_LABEL = r"(\w+_)?(efault|einval|e?nomem|err|error|errout|fail|failed|bad|undo)(_\w+|\d*)"
_GOES_TO_ERROR = re.compile(rf"goto {_LABEL} ;", re.IGNORECASE)
_ERROR_LABEL = re.compile(rf"{_LABEL} :", re.IGNORECASE)
_FAILED = re.compile(
    r"if (\( |unlikely )+((err|error|ret|rc|retval|res) (< 0 )?\)|IS_ERR\w* \("
    r"|WARN\w* \(|(copy_(to|from)|get|put)_user \()"
)
_IS_NULL = re.compile(r"if (?:\( |unlikely )+! (.+?)(?: \))+$")


class ErrorPaths(NamedTuple):
    lines: set[int]
    tests: set[int]
    """The lines of the conditions that lead to them."""


def error_paths(steps: Sequence[Step]) -> ErrorPaths:
    """`steps` are those of one function."""
    texts = [" ".join(step.words) for step in steps]
    found = ErrorPaths(set(), set())
    for place, step in enumerate(steps):
        if _RETURNS_ERROR.match(texts[place]):
            found.lines.update(step.lines)
        elif _ERROR_LABEL.fullmatch(texts[place]) and place and _always_jumps(steps[place - 1]):
            for later in steps[place:]:
                found.lines.update(later.lines)
                if _always_jumps(later):
                    break
        elif step.words[0] == "if":
            body = _body(steps, place)
            own = [" ".join(each.words) for each in body if each.around == body[0].around]
            if own and _handles_failure(texts[place - 1] if place else "", texts[place], own):
                found.tests.update(step.lines)
                found.lines.update(line for each in body for line in each.lines)
    return found


def _body(steps: Sequence[Step], place: int) -> list[Step]:
    inside = (*steps[place].around, Guard(steps[place].words))
    return list(
        itertools.takewhile(lambda step: step.around[: len(inside)] == inside, steps[place + 1 :])
    )


def _handles_failure(before: str, test: str, body: list[str]) -> bool:
    if _FAILED.match(test) or _RETURNS_ERROR.match(body[-1]) or _GOES_TO_ERROR.match(body[-1]):
        return True
    if any(_SETS_ERROR.search(text) or _COMPLAINS.match(text) for text in body):
        return True
    if not body[-1].startswith(("goto ", "return ")):
        return False
    null = _IS_NULL.match(test)
    allocated = null and re.search(rf"{re.escape(null[1])} = \w*(alloc|dup)\w* \(", before)
    # As in `err = -EINVAL; if (flags) goto out;`
    return bool(allocated or (_SETS_ERROR.search(before) and body[-1].startswith("goto ")))


def _always_jumps(step: Step) -> bool:
    return step.words[0] in JUMPS and not step.around
