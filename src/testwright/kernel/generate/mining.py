"""Reads values and limits for a function's arguments out of its code, kernel-doc and callers."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from testwright.kernel.change.lexer import CHARACTER, STRING, identifiers, split_arguments
from testwright.kernel.generate.interface import Interface, Parameter
from testwright.kernel.generate.target import Hints

_MOST_VALUES = 48
_NUMBER = re.compile(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]*\b")
_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.LShift: lambda value, by: value << min(by, 64),
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
}
_FORBIDS_NULL = r"(not|never|cannot|can't) be %?NULL|non-?%?NULL"
_DOCUMENTED_LIMITS = [
    (r"non-?zero|(not|never|cannot|can't) be (zero|0)\b", "nonzero"),
    (r"must be positive|(greater|larger) than (zero|0)\b|> 0\b", ">=1"),
    (r"non-?negative|(not|never|cannot|can't) be negative", ">=0"),
    (r"power[- ]of[- ](two|2)", "power-of-two"),
]
_DOCUMENTED_RANGE = re.compile(
    r"(?:between|from|range:?|\(|\[)\s*(-?\d+)\s*(?:and|to|\.\.\.?|-|,)\s*(\d+)\b"
)


class Constants:
    """Evaluates integer expressions over the macros that a unit defines."""

    def __init__(self, macros: Mapping[str, str]) -> None:
        self._macros = macros

    def value(self, expression: str, depth: int = 0) -> int | None:
        text = re.sub(CHARACTER, lambda c: str(ord(unescape(c[0][1:-1])[:1] or "\0")), expression)
        text = _NUMBER.sub(lambda number: str(_literal(number[1])), text)
        try:
            return self._evaluate(ast.parse(text.strip(), mode="eval").body, depth)
        except (SyntaxError, KeyError, ArithmeticError, ValueError, RecursionError):
            return None

    def _evaluate(self, node: Any, depth: int) -> int:
        match node:
            case ast.Constant(value=int(value)):
                return value
            case ast.Name(id="true" | "false"):
                return int(node.id == "true")
            case ast.Name(id=name) if depth < 8:
                if (found := self.value(self._macros[name], depth + 1)) is not None:
                    return found
            case ast.Call(func=ast.Name(id="BIT" | "BIT_ULL"), args=[bit]):
                return 1 << min(self._evaluate(bit, depth), 64)
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._evaluate(operand, depth))
            case ast.BinOp(left=left, op=op, right=right):
                operands = (self._evaluate(side, depth) for side in (left, right))
                return _OPERATORS[type(op)](*operands)
        raise ValueError(node)


def unescape(literal: str) -> str:
    """The bytes between a C literal's quotes, one character each."""
    encoded = literal.encode(errors="replace")
    return re.sub(rb"\\([^0-7xabfnrtv\\'\"])", rb"\1", encoded).decode("unicode_escape", "replace")


def calls_of(name: str, code: str) -> list[list[str]]:
    return [split_arguments(code, call.end() - 1) for call in re.finditer(rf"\b{name}\s*\(", code)]


def mine(
    interface: Interface,
    *,
    code: str,
    documentation: str,
    calls: Sequence[list[str]],
    all_calls_known: bool,
    constants: Constants,
) -> Hints:
    plain = re.sub(STRING, "", code)
    numbers = [_literal(number) for number in _NUMBER.findall(f"{plain} {documentation}")]
    numbers += [constants.value(literal) or 0 for literal in re.findall(CHARACTER, plain)]
    named = sorted(name for name in identifiers(code) if name.isupper())
    numbers += [value for name in named if (value := constants.value(name)) is not None]
    texts = [unescape(text[1:-1]) for text in re.findall(STRING, f"{code}\n{documentation}")]
    texts += [unescape(text[1:-1]) for text in re.findall(CHARACTER, f"{plain}\n{documentation}")]
    hints = Hints(
        numbers=list(dict.fromkeys(numbers))[:_MOST_VALUES],
        texts=[text for text in dict.fromkeys(texts) if _is_short_text(text)][:_MOST_VALUES],
    )
    complete = [call for call in calls if len(call) == len(interface.parameters)]
    for index, parameter in enumerate(interface.parameters):
        arguments = [call[index] for call in complete]
        known = all_calls_known and bool(arguments) and len(complete) == len(calls)
        _mine_arguments(hints, parameter, arguments, known, constants)
        _mine_documentation(hints, parameter, documentation)
    return hints


def _mine_arguments(
    hints: Hints, parameter: Parameter, arguments: list[str], known: bool, constants: Constants
) -> None:
    passed: list[int | str | None] = []
    enumerators = parameter.scalar.enumerators if parameter.scalar else {}
    for argument in arguments:
        if argument == "NULL" and parameter.is_pointer:
            passed.append(None)
        elif argument in enumerators:
            passed.append(argument)
        elif re.fullmatch(STRING, argument) and parameter.role == "text":
            passed += [text for text in [unescape(argument[1:-1])] if _is_short_text(text)]
        elif parameter.scalar and (value := constants.value(argument)) is not None:
            passed.append(parameter.scalar.wrap(value))
    hints.passed[parameter.name] = list(dict.fromkeys(passed))[:_MOST_VALUES]
    if known and len(passed) == len(arguments):
        hints.only_passed.append(parameter.name)
    if None in passed:
        hints.may_be_null.append(parameter.name)
    elif known and all(argument.startswith(("&", '"')) for argument in arguments):
        hints.never_null.append(parameter.name)


def _mine_documentation(hints: Hints, parameter: Parameter, documentation: str) -> None:
    prose = re.sub(r"\n\s*\*", "\n", documentation)
    own = re.search(rf"@{parameter.name}:(.*?)(?=\n\s*@|\n\s*\n|\Z)", prose, re.DOTALL)
    description = " ".join(own[1].split()) if own else ""
    sentences = [
        " ".join(sentence.split())
        for sentence in re.split(r"\.\s|\n\s*\n|\n\s*(?=@\w+:)", prose)
        if re.findall(r"@(\w+)\b(?!:)", sentence) == [parameter.name]
    ]
    if parameter.is_pointer:
        said = " ".join([description, *sentences])
        if re.search(_FORBIDS_NULL, said, re.IGNORECASE):
            hints.never_null.append(parameter.name)
        elif re.search(r"\bNULL\b(?![- ](termin|byte|char))|\b[Oo]ptional\b", said):
            hints.may_be_null.append(parameter.name)
    elif parameter.scalar:
        # Only a demand is a limit: "returns 0 if @n is a power of two" is none.
        demands = [
            s for s in [description, *sentences] if re.search(r"\b(must|cannot|has to)\b", s)
        ]
        said = " ".join(demands)
        rules = [
            rule for words, rule in _DOCUMENTED_LIMITS if re.search(words, said, re.IGNORECASE)
        ]
        if limits := _DOCUMENTED_RANGE.search(f"{description} {said}"):
            rules += [f">={limits[1]}", f"<={limits[2]}"] * (int(limits[1]) < int(limits[2]))
        hints.rules[parameter.name] = rules


def _is_short_text(text: str) -> bool:
    return len(text) <= 64 and all(0 < ord(character) < 256 for character in text)


def _literal(digits: str) -> int:
    if digits[:2].lower() == "0x":
        return int(digits, 16)
    return int(digits, 8) if re.fullmatch("0[0-7]+", digits) else int(digits[:24])
