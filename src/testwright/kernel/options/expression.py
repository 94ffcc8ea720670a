"""Kconfig expressions: parsing, printing and three-valued evaluation."""

import functools
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from testwright.errors import UsageError

NO, MODULE, YES = 0, 1, 2
TRISTATE = ("n", "m", "y")


@dataclass(frozen=True, slots=True)
class Not:
    """Negation is pushed down to the names, so that nothing else is ever negated."""

    name: str


@dataclass(frozen=True, slots=True)
class Compare:
    left: str
    relation: str
    right: str


@dataclass(frozen=True, slots=True)
class And:
    terms: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Or:
    terms: tuple["Expression", ...]


Expression: TypeAlias = str | Not | Compare | And | Or

RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_OPERAND = re.compile(r"""[\w-]+|"(?:\\.|[^"\\])*"|'[^']*'""")
_TOKEN = re.compile(rf"{_OPERAND.pattern}|&&|\|\||[!<>]=|\S")
_NUMBER = re.compile(r"-?[0-9]+|(0[xX][0-9a-fA-F]+)")


@functools.lru_cache(maxsize=1 << 15)
def parse(text: str) -> Expression:
    tokens = ["", *reversed(_TOKEN.findall(text))]

    def malformed() -> UsageError:
        return UsageError(f"{text!r} is not a Kconfig expression", "write it like A && (B || !C)")

    def take(token: str) -> bool:
        found = tokens[-1] == token
        if found:
            tokens.pop()
        return found

    def operand() -> str:
        if not _OPERAND.fullmatch(tokens[-1]):
            raise malformed()
        token: str = tokens.pop()
        return token[1] if token[1:-1] in TRISTATE and token[0] in "\"'" else token

    def factor() -> Expression:
        if take("!"):
            return negate(factor())
        if take("("):
            inner = disjunction()
            if not take(")"):
                raise malformed()
            return inner
        left = operand()
        return Compare(left, tokens.pop(), operand()) if tokens[-1] in RELATIONS else left

    def conjunction() -> Expression:
        terms = [factor()]
        while take("&&"):
            terms.append(factor())
        return And(tuple(terms)) if len(terms) > 1 else terms[0]

    def disjunction() -> Expression:
        terms = [conjunction()]
        while take("||"):
            terms.append(conjunction())
        return Or(tuple(terms)) if len(terms) > 1 else terms[0]

    expression = disjunction()
    if tokens[-1]:
        raise malformed()
    return expression


def render(expression: Expression) -> str:
    match expression:
        case str():
            return expression
        case Not(name):
            return f"!{name}"
        case Compare(left, relation, right):
            return f"{left}{relation}{right}"
        case And(terms):
            return " && ".join(f"({render(t)})" if isinstance(t, Or) else render(t) for t in terms)
        case Or(terms):
            return " || ".join(map(render, terms))


def negate(expression: Expression) -> Expression:
    match expression:
        case str():
            return {"y": "n", "n": "y", "m": "m"}.get(expression) or Not(expression)
        case Not(name):
            return name
        case Compare(left, relation, right):
            return Compare(left, _OPPOSITE[relation], right)
        case And(terms):
            return Or(tuple(map(negate, terms)))
        case Or(terms):
            return And(tuple(map(negate, terms)))


def two_valued(expression: Expression) -> Expression:
    """Read `!X` as C and make do: false when X is m, where Kconfig answers m."""
    match expression:
        case Not(name):
            return Compare(name, "=", "n")
        case And(terms) | Or(terms):
            return type(expression)(tuple(map(two_valued, terms)))
        case _:
            return expression


def is_constant(operand: str) -> bool:
    return operand in TRISTATE or operand[0] in "\"'" or _NUMBER.fullmatch(operand) is not None


def value_of(operand: str, config: Mapping[str, str]) -> str:
    """An operand's value, as a .config would write it."""
    return config.get(operand) or (operand if is_constant(operand) else "n")


def as_number(value: str) -> int | None:
    if value in TRISTATE:
        return TRISTATE.index(value)
    match = _NUMBER.fullmatch(value)
    return int(value, 16 if match[1] else 10) if match else None


def evaluate(expression: Expression, config: Mapping[str, str]) -> int:
    """NO, MODULE or YES. An option that holds a number or a string counts as YES."""
    if isinstance(expression, str):
        value = config.get(expression, "n")
        if value != "n":
            return MODULE if value == "m" else YES
        if expression == "m":
            return min(MODULE, evaluate("MODULES", config))
        return YES if expression == "y" else NO
    if isinstance(expression, And):
        level = YES
        for term in expression.terms:
            level = min(level, evaluate(term, config))
            if level == NO:
                break
        return level
    if isinstance(expression, Or):
        return max((evaluate(term, config) for term in expression.terms), default=NO)
    if isinstance(expression, Not):
        return YES - evaluate(expression.name, config)
    left = value_of(expression.left, config).strip("\"'")
    right = value_of(expression.right, config).strip("\"'")
    related = RELATIONS[expression.relation]
    left_number, right_number = as_number(left), as_number(right)
    if left_number is None or right_number is None:
        return YES if related(left, right) else NO
    return YES if related(left_number, right_number) else NO
