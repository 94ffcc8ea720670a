"""Reads values and limits for a function's arguments out of its code, kernel-doc and callers."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from testwright.kernel.change.lexer import CHARACTER, STRING, identifiers, split_arguments
from testwright.kernel.generate.interface import Interface, Parameter
from testwright.kernel.generate.kernel_doc import ParameterDoc
from testwright.kernel.generate.target import Hints

_MOST_VALUES = 48
_NUMBER = re.compile(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]*\b", re.ASCII)
_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.BitXor: operator.xor,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.LShift: lambda value, by: value << min(by, 64),
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
}
_LITERAL = re.compile(f"{STRING}|{CHARACTER}")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(.))", re.ASCII | re.DOTALL)
_ESCAPED = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


class Constants:
    """Evaluates integer expressions over the macros that a unit defines."""

    def __init__(self, macros: Mapping[str, str]) -> None:
        self._macros = macros
        self._known: dict[str, int | None] = {}

    def value(self, expression: str, depth: int = 0) -> int | None:
        text = re.sub(CHARACTER, lambda c: str(ord(unescape(c[0][1:-1])[:1] or "\0")), expression)
        text = re.sub(r"~\s*(\w+[uU])\b", r"(0xffffffff ^ \1)", text)
        text = _NUMBER.sub(lambda number: f" {_literal(number[1])} ", text)
        try:
            return self._evaluate(ast.parse(text.strip(), mode="eval").body, depth)
        except (SyntaxError, KeyError, ArithmeticError, ValueError, RecursionError, MemoryError):
            return None

    def _evaluate(self, node: Any, depth: int) -> int:
        match node:
            case ast.Constant(value=int(value)):
                return value
            case ast.Name(id="true" | "false"):
                return int(node.id == "true")
            case ast.Name(id=name) if depth < 8:
                if name not in self._known:
                    self._known[name] = self.value(self._macros[name], depth + 1)
                if (found := self._known[name]) is not None:
                    return found
            case ast.Call(func=ast.Name(id="BIT" | "BIT_ULL"), args=[bit]):
                return 1 << min(self._evaluate(bit, depth), 64)
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._evaluate(operand, depth))
            case ast.BinOp(left=left, op=op, right=right):
                operands = [self._evaluate(side, depth) for side in (left, right)]
                # These depend on the type of a negative operand, which is not known.
                if min(operands) >= 0 or not isinstance(op, ast.Div | ast.RShift):
                    return _OPERATORS[type(op)](*operands)
        raise ValueError(node)


def unescape(literal: str) -> str:
    """The bytes between a C literal's quotes, one character each."""

    def character(escape: re.Match[str]) -> str:
        octal, hexadecimal, other = escape.groups()
        if other:
            return _ESCAPED.get(other, other)
        return chr((int(octal, 8) if octal else int(hexadecimal, 16)) % 256)

    return _ESCAPE.sub(character, literal.encode(errors="replace").decode("latin-1"))


def calls_of(name: str, code: str) -> list[list[str]]:
    """The arguments of each call. A member or a string of that name is none."""
    found = re.finditer(rf"{STRING}|{CHARACTER}|(?<![\w.])(?<!->)({name})\s*\(", code)
    return [split_arguments(code, call.end() - 1) for call in found if call[1]]


def mine(
    interface: Interface,
    *,
    code: str,
    documentation: str,
    calls: Sequence[list[str]],
    all_calls_known: bool,
    constants: Constants,
) -> Hints:
    plain = _LITERAL.sub(lambda literal: literal[0] * literal[0].startswith("'"), code)
    numbers = [_literal(number) for number in _NUMBER.findall(f"{plain} {documentation}")]
    numbers += [constants.value(literal) or 0 for literal in re.findall(CHARACTER, plain)]
    named = sorted(name for name in identifiers(code) if name.isupper())
    numbers += [value for name in named if (value := constants.value(name)) is not None]
    quoted = re.findall(rf"{STRING}|\B{CHARACTER}\B", documentation)  # not between apostrophes
    literals = sorted([*_LITERAL.findall(code), *quoted], key=lambda text: text.startswith("'"))
    texts = [unescape(text[1:-1]) for text in literals]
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
        # NULL with a length of 0 says nothing of other lengths.
        hints.may_be_null += [] if parameter.lengths else [parameter.name]
    elif known and all(argument.startswith(("&", '"')) for argument in arguments):
        hints.never_null.append(parameter.name)


def _mine_documentation(hints: Hints, parameter: Parameter, documentation: str) -> None:
    doc = ParameterDoc(parameter.name, documentation)
    if parameter.scalar:
        hints.rules[parameter.name] = doc.limits()
    elif parameter.is_pointer and doc.forbids_null():
        hints.never_null.append(parameter.name)
    elif parameter.is_pointer and doc.allows_null():
        hints.may_be_null.append(parameter.name)


def _is_short_text(text: str) -> bool:
    return len(text) <= 64 and all(0 < ord(character) < 256 for character in text)


def _literal(digits: str) -> int:
    if digits[:2].lower() == "0x":
        return int(digits[:26], 16)
    return int(digits[:26], 8) if re.fullmatch("0[0-7]+", digits) else int(digits[:24])
