"""Programs as text. It is written as Python is, and is read as a syntax tree and never run."""

import ast
import operator
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from testwright.kernel.programs.program import (
    MOST_CALLS,
    WORD,
    Call,
    Data,
    Group,
    Made,
    Measure,
    Node,
    Number,
    Program,
    Use,
    pattern,
    pointer,
)

LARGEST_DATA = 128 * 1024
_MOST_ARGUMENTS = 6
_LARGEST_UNIT = 64
_MEASURES: dict[str, Measure] = {
    "size": Measure("size"),
    "next_size": Measure("next_size"),
    "own_size": Measure("own_size"),
    "own_checksum": Measure("own_checksum"),
}
_WIDTH = re.compile(r"(u|be)(8|16|32|64)")
_GROUPS: dict[str, Literal["struct", "packed", "nlmsg", "attr", "frame"]] = {
    "struct": "struct",
    "packed": "packed",
    "nlmsg": "nlmsg",
    "attr": "attr",
    "frame": "frame",
}
HEADER_FIELDS = {"nlmsg": 2, "attr": 1}
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: lambda value, places: value << places % 64,
}


class Malformed(ValueError):
    """Its text names the cause."""


class UnknownName(Malformed):
    """A constant that this tree does not define."""


def examples_in(text: str) -> Iterator[tuple[str, str]]:
    """The name and text of each."""
    for block in re.split(r"\n\s*\n", textwrap.dedent(text).strip()):
        if any(line.strip()[:1] not in ("#", "") for line in block.splitlines()):
            yield block.partition("\n")[0].lstrip("# ").strip(), block


def parse(text: str, constants: Mapping[str, int], given: tuple[str, ...] = ()) -> Program:
    """`given` are variables that it may use without making them."""
    try:
        statements = ast.parse(text.strip()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Malformed(getattr(error, "msg", str(error))) from None
    if len(statements) > MOST_CALLS:
        raise Malformed(f"it has more than {MOST_CALLS} calls")
    reader, known = _Reader(text.strip(), constants), set(given)
    calls = tuple(map(reader.call, statements))
    for call in calls:
        if strangers := [name for name in call.uses if name not in known]:
            raise Malformed(f"no call before {call.name}() makes {strangers[0]}")
        known.update(call.makes)
    return Program(calls)


def show(program: Program) -> str:
    return "\n".join(map(show_call, program.calls))


def show_call(call: Call) -> str:
    arguments = ", ".join(map(show_argument, call.arguments))
    return f"{call.result} = " * bool(call.result) + f"{call.name}({arguments})"


def show_argument(node: Node) -> str:
    return _show(node, argument=True)


def signed(value: int, width: int = WORD) -> int:
    value &= (1 << 8 * width) - 1
    return value - (1 << 8 * width) if value >> 8 * width - 1 else value


def number(value: int, width: int = WORD, big_endian: bool = False, label: str = "") -> Number:
    return Number(value & (1 << 8 * width) - 1, width, big_endian, label)


class _Reader:
    def __init__(self, text: str, constants: Mapping[str, int]) -> None:
        self._lines, self._constants = text.encode(errors="replace").splitlines(), constants

    def call(self, statement: ast.stmt) -> Call:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name), arguments, [])):
                result = ""
            case ast.Assign([ast.Name(result)], ast.Call(ast.Name(name), arguments, [])):
                _check_variable(result)
            case _:
                raise Malformed(f"`{ast.unparse(statement)}` is no system call")
        if len(arguments) > _MOST_ARGUMENTS:
            raise Malformed(f"{name}() has more than {_MOST_ARGUMENTS} arguments")
        return Call(name, tuple(map(self._argument, arguments)), result)

    def _argument(self, expression: ast.expr) -> Node:
        node = self._node(expression)
        in_memory = isinstance(node, Data | Made | Group) and not (
            isinstance(node, Group) and node.kind == "pointer"
        )
        return pointer(node) if in_memory else node

    def _node(self, expression: ast.expr) -> Node:
        match expression:
            case ast.Constant(str(text)):
                return Data(text.encode(errors="replace") + b"\0")
            case ast.Constant(bytes(content)):
                return Data(content)
            case ast.List(fields):
                return pointer(*map(self._node, fields))
            case ast.Name(name) if name in _MEASURES:
                return _MEASURES[name]
            case ast.Name(name) if name[0].islower():
                return Use(name)
            case ast.BinOp(ast.Name(name), ast.Add() | ast.Sub() as sign, offset) if (
                name[0].islower() and name not in _MEASURES
            ):
                return Use(name, offset=_OPERATORS[type(sign)](0, self._value(offset)))
            case ast.BinOp() if measure := self._scaled(expression):
                return measure
            case ast.Call(ast.Name(form), arguments, []):
                return self._form(form, arguments)
        named = any(isinstance(each, ast.Name) for each in ast.walk(expression))
        return number(self._value(expression), label=self._as_written(expression) if named else "")

    def _scaled(self, expression: ast.expr) -> Measure | None:
        """`own_size // unit * times + offset`, or some of that."""
        match expression:
            case ast.Name("own_size"):
                return _MEASURES["own_size"]
            case ast.BinOp(ast.Name("own_size"), ast.FloorDiv(), right):
                if not 0 < (unit := self._value(right)) <= _LARGEST_UNIT:
                    raise Malformed(f"the unit {unit} is not between 1 and {_LARGEST_UNIT}")
                return Measure("own_size", unit=unit)
            case ast.BinOp(left, ast.Mult(), right) if inner := self._scaled(left):
                times = self._value(right)
                return replace(inner, times=inner.times * times, offset=inner.offset * times)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right) if inner := self._scaled(
                left
            ):
                offset = _OPERATORS[type(sign)](inner.offset, self._value(right))
                return replace(inner, offset=offset)
        return None

    def _as_written(self, expression: ast.expr) -> str:
        if expression.lineno != expression.end_lineno:
            return ast.unparse(expression)
        line = self._lines[expression.lineno - 1]
        return line[expression.col_offset : expression.end_col_offset].decode(errors="replace")

    def _form(self, form: str, arguments: list[ast.expr]) -> Node:
        match form, arguments:
            case _, [inner] if width := _WIDTH.fullmatch(form):
                return self._sized(inner, int(width[2]) // 8, big_endian=width[1] == "be")
            case "zeros", [size]:
                return Data(bytes(self._size(size)))
            case "out", [size]:
                return pointer(Data(bytes(self._size(size))))
            case "fill", [size]:
                return Data(pattern(self._size(size)))
            case "text", [ast.Constant(str(text)), size]:
                room = self._size(size)
                return Data(text.encode(errors="replace").ljust(room, b"\0")[:room])
            case "made", [ast.Name(name)]:
                return Made(_check_variable(name))
            case "made", [ast.Name(name), ast.Constant(int(length))] if length in (1, 2, 4, 8):
                return Made(_check_variable(name), length)
            case _ if form in _GROUPS and len(arguments) >= (count := HEADER_FIELDS.get(form, 0)):
                header = [self._sized(each, 2) for each in arguments[:count]]
                return Group(_GROUPS[form], (*header, *map(self._node, arguments[count:])))
        raise Malformed(f"there is no field {form}({', '.join(map(ast.unparse, arguments))})")

    def _sized(self, expression: ast.expr, width: int, big_endian: bool = False) -> Node:
        node = self._node(expression)
        if isinstance(node, Number):
            return number(node.value, width, big_endian, node.label)
        if isinstance(node, Use | Measure):
            return replace(node, width=width, big_endian=big_endian)
        raise Malformed(f"`{ast.unparse(expression)}` is no number")

    def _size(self, expression: ast.expr) -> int:
        if not 0 <= (size := self._value(expression)) <= LARGEST_DATA:
            raise Malformed(f"the size {size} is not between 0 and {LARGEST_DATA}")
        return size

    def _value(self, expression: ast.expr) -> int:
        match expression:
            case ast.Constant(int(value)):
                return value
            case ast.Name(name) if not name[0].islower():
                try:
                    return self._constants[name]
                except KeyError:
                    raise UnknownName(f"no header defines {name}") from None
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.UnaryOp(ast.Invert(), operand):
                return ~self._value(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(left), self._value(right))
        raise Malformed(f"`{ast.unparse(expression)}` is no number")


def _check_variable(name: str) -> str:
    if not name[0].islower() or name in _MEASURES:
        raise Malformed(f"{name} cannot be a variable")
    return name


def _show(node: Node, *, argument: bool = False, bare: bool = False) -> str:
    match node:
        case Data(content):
            return _show_data(content)
        case Made(name, width):
            return f"made({name})" if width == 4 else f"made({name}, {width})"
        case Group("pointer", (Data(content),)) if not any(content):
            return f"out({len(content)})"
        case Group("pointer", (Data(content),)) if argument and "(" not in _show_data(content)[:6]:
            return _show_data(content)
        case Group(kind, fields):
            header = HEADER_FIELDS.get(kind, 0)
            inner = ", ".join(_show(each, bare=i < header) for i, each in enumerate(fields))
            return f"[{inner}]" if kind == "pointer" else f"{kind}({inner})"
        case Number(value, width, _, label):
            small = abs(signed(value, width)) < 10_000
            text = label or (
                str(signed(value, width) if width > 2 else value) if small else hex(value)
            )
        case Use(name, _, _, offset):
            text = f"{name} {'+-'[offset < 0]} {abs(offset)}" if offset else name
        case Measure(what, _, _, unit, times, offset):
            text = what + f" // {unit}" * (unit != 1) + f" * {times}" * (times != 1)
            text += f" {'+-'[offset < 0]} {abs(offset)}" * bool(offset)
    if bare or (node.width == WORD and not node.big_endian):
        return text
    return f"{'be' if node.big_endian else 'u'}{8 * node.width}({text})"


def _show_data(content: bytes) -> str:
    if not any(content):
        return f"zeros({len(content)})"
    if len(content) > 3 and content == pattern(len(content)):
        return f"fill({len(content)})"
    text = content.rstrip(b"\0")
    if text != content and re.fullmatch(rb"[ -~\n\t]+", text):
        quoted = repr(text.decode())
        return quoted if len(content) == len(text) + 1 else f"text({quoted}, {len(content)})"
    return repr(content)
