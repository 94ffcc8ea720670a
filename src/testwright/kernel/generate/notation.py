"""Values, calls and outcomes written the way a C programmer reads them."""

import errno

from testwright.kernel.generate.interface import Parameter
from testwright.kernel.generate.memory import initial_bytes
from testwright.kernel.generate.slots import Case, Value, field_key
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import RESULT, Outcome, Trial

_ESCAPES = {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_MOST_SHOWN = 24
# Small negative numbers, such as a comparison's, are seldom meant as error codes.
_LIKELY_ERRORS = {2, 5, 7, 11, 12, 13, 14, 16, 17, 19, 22, 28, 33, 34, 36, 38, 61, 74, 75, 90, 95}


def string_literal(text: str) -> str:
    # Octal escapes have a fixed width, so the next character cannot join one.
    escaped = (_ESCAPES.get(c) or (c if " " <= c <= "~" else f"\\{ord(c):03o}") for c in text)
    return '"' + "".join(escaped).replace("??", "?\\?") + '"'


def number(value: Value) -> str:
    if not isinstance(value, int):
        return str(value)
    return f"{value:#x}" if abs(value) >= 65536 else str(value)


def result(value: Value) -> str:
    named = isinstance(value, int) and -value in _LIKELY_ERRORS - {2, 5, 7}
    return (
        f"{value} (-{errno.errorcode[-value]})"
        if named and isinstance(value, int)
        else number(value)
    )


def call(target: Target, case: Case) -> str:
    return (
        f"{target.name}({', '.join(_argument(each, case) for each in target.interface.parameters)})"
    )


def outcome(target: Target, trial: Trial, of: Outcome) -> str:
    """The result, and what was written where the sides disagree."""
    if of.fault:
        return of.fault.title
    buffers = {each.name for each in target.interface.parameters if each.role in ("text", "buffer")}
    objects = {each.name for each in target.interface.parameters if each.role == "object"}
    parts = [f"returns {result(of.values[RESULT])}"] if RESULT in of.values else []
    for key in [key for key in trial.differing if key != RESULT][:4]:
        value = of.values[key]
        if key in buffers:
            start = max(0, first_difference(trial, key) - 8)
            offset = f"[{start}...]" if start else ""
            parts.append(f"{key}{offset} = {_excerpt(str(value)[start:])}")
        else:
            name = key.replace(".", "->", 1) if key.partition(".")[0] in objects else key
            parts.append(f"{name.replace(RESULT, 'result')} = {number(value)}")
    return ", ".join(parts) or "returns normally"


def first_difference(trial: Trial, key: str) -> int:
    base, head = (str(each.values[key]) for each in trial.outcomes.values())
    return next(
        (i for i, pair in enumerate(zip(base, head, strict=False)) if pair[0] != pair[1]), 0
    )


def _argument(parameter: Parameter, case: Case) -> str:
    value = case.get(parameter.name, 0)
    if parameter.role == "constant":
        return parameter.expression
    if value is None:
        return "NULL"
    if parameter.role == "integer":
        return number(value)
    if parameter.role in ("object", "value"):
        values = {
            each.path: case.get(field_key(parameter.name, each.path)) for each in parameter.fields
        }
        fields = [f"{path} = {number(v)}" if path else number(v) for path, v in values.items() if v]
        return f"{'&' * parameter.is_pointer}({parameter.spelling}){{{', '.join(fields) or 0}}}"
    content = initial_bytes(parameter, case).decode("latin-1")
    if parameter.role == "buffer":
        return _excerpt(content)
    return "&" * (parameter.role == "cursor") + _excerpt(content.partition("\0")[0])


def _excerpt(content: str) -> str:
    more = f"... ({len(content)} bytes)" if len(content) > _MOST_SHOWN else ""
    return string_literal(content[:_MOST_SHOWN]) + more
