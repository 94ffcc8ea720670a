"""Finds changes whose effect no result and no written argument would show."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from testwright.kernel.change.edits import Edit
from testwright.kernel.change.lexer import STRING
from testwright.kernel.change.outline import Outline
from testwright.kernel.sides import Side

_UNSEEN_CALLS = {
    "what is freed": r"\w*free\w*|put_\w+|\w+_put|\w+_release|\w+_destroy",
    "locking": r"\w*_(try|un)?lock\w*|(up|down)(_read|_write)?|smp_\w*mb\w*|[rw]?mb"
    r"|\w+_(en|dis)able",
    "device access": r"(io)?write(\d+|[bwlq])\w*|out[bwl]|wrmsr\w*|reg(map)?_\w*(write|update)\w*",
    "deferred work": r"wake_up\w*|complete(_all)?|\w+_work(_sync)?|\w*_timer\w*"
    r"|call_rcu|synchronize_\w+",
}
_ASSIGNED = r"(?:\s*(?:\[[^]]*\]|\.\w+|->\w+))*\s*(?:(?:[-+*/%|&^]|<<|>>)?=(?!=)|\+\+|--)"


def written_variables(code: str, variables: Collection[str]) -> list[str]:
    """Those that the code assigns to, or hands to something that could."""
    code = re.sub(STRING, "", code)
    return [
        name
        for name in variables
        if name in code
        and re.search(
            rf"(?<![\w.>]){name}{_ASSIGNED}|(\+\+|--|[(,]\s*&|WRITE_ONCE\()\s*{name}\b", code
        )
    ]


def unseen_effect(edit: Edit, outlines: Mapping[Side, Outline], observed: Collection[str]) -> str:
    """`observed` are the variables that generated cases compare."""
    statements = {
        side: Counter(
            " ".join(" ".join(outline.lines[each.start - 1 : each.stop - 1]).split())
            for each in {outline.statement_at(line) for line in edit.on(side).text}
        )
        for side, outline in outlines.items()
    }
    code = "\n".join(
        (statements["base"] - statements["head"]) + (statements["head"] - statements["base"])
    )
    for what, names in _UNSEEN_CALLS.items():
        if call := re.search(rf"(?:^|[;){{]\s*)({names})\s*\(", code, re.MULTILINE):
            return f"it changes a call of {call[1]}(), and {what} is not compared"
    variables = {d.name for d in outlines["head"].definitions if d.kind == "variable" and d.name}
    if written := written_variables(code, sorted(variables - set(observed))):
        return f"it changes how {written[0]} is written, which is not compared"
    return ""
