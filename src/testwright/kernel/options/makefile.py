"""Reads a makefile's assignments, conditionals and includes, for all configurations at once."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from testwright.kernel.options.expression import Compare, Expression, is_constant, negate
from testwright.kernel.options.logic import all_of, any_of
from testwright.kernel.options.make_words import (
    Word,
    expand,
    merged,
    nonempty,
    spellings,
    split_outside_brackets,
    under,
)

_CONDITIONAL = re.compile(r"(else\b\s*)?(?:(ifdef|ifndef|ifeq|ifneq)\b\s*(.*))?")
_MODIFIERS = re.compile(r"^(?:(?:export|override|private)\s+)+")
_OPTION = re.compile(r"\$[({]CONFIG_(\w+)[)}]")
# Flags and commands name no objects, and are the bulk of what there would be to expand.
_NO_OBJECTS = re.compile(r"FLAGS|flags-|^(quiet_)?cmd_|-$")


class Statement(NamedTuple):
    lines: range
    condition: Expression
    variables: tuple[str, ...] = ()
    value: str = ""


@dataclass
class _Variable:
    """Holds words if it was set with `:=`, and text still to be expanded if with `=`."""

    deferred: bool
    parts: list[Word] = field(default_factory=list)


class Makefile:
    """One run of make in one folder. `fixed` variables cannot be assigned, as on a command line."""

    def __init__(self, read: Callable[[str], str | None], fixed: Mapping[str, list[Word]]) -> None:
        self._read = read
        self._fixed = fixed
        self._variables: dict[str, _Variable] = {}
        self._expanding: set[str] = set()
        self._including: set[str] = set()
        self.exported: set[str] = set()
        self.statements: dict[str, list[Statement]] = {}

    def defines(self, name: str) -> bool:
        return name in self._variables

    def expand(self, text: str) -> list[Word]:
        return expand(text, self.words)

    def words(self, name: str) -> list[Word]:
        if name in self._fixed:
            return self._fixed[name]
        variable = self._variables.get(name)
        if variable is None or name in self._expanding:
            return [Word("y", name.removeprefix("CONFIG_"))] if name.startswith("CONFIG_") else []
        if not variable.deferred:
            return variable.parts
        self._expanding.add(name)
        words = [
            w for part in variable.parts for w in under(part.condition, self.expand(part.text))
        ]
        self._expanding.remove(name)
        return words

    def include(self, path: str, condition: Expression = "y") -> None:
        text = self._read(path)
        if text is None or path in self._including:
            return
        self._including.add(path)
        statements = self.statements.setdefault(path, [])
        # For each open conditional: when its next branch is reached, and when it was itself.
        blocks: list[tuple[Expression, Expression]] = []
        for lines, line in _logical_lines(text):
            conditional = _CONDITIONAL.fullmatch(line) if line else None
            if conditional and (blocks or not conditional[1]):
                reached, outer = blocks.pop() if conditional[1] else (condition, condition)
                test = self._test(conditional[2], conditional[3]) if conditional[2] else "y"
                blocks.append((all_of(reached, negate(test)), outer))
                condition = all_of(reached, test)
            statement = Statement(lines, condition)
            if line == "endif" and blocks:
                _, condition = blocks.pop()
            elif line and not conditional and condition != "n":
                statement = self._execute(line, statement)
            statements.append(statement)
        self._including.remove(path)

    def _test(self, keyword: str, argument: str) -> Expression:
        if keyword.endswith("def"):
            test = nonempty(self.expand(f"$({argument})"))
        elif argument.startswith("("):
            test = self._equal(*split_outside_brackets(argument[1:-1] + ",", ",")[:2])
        else:
            test = self._equal(*[*re.findall(r"""["'](.*?)["']""", argument), "", ""][:2])
        return negate(test) if keyword.startswith("ifn") else test

    def _equal(self, left: str, right: str) -> Expression:
        for one, other in ((left.strip(), right.strip()), (right.strip(), left.strip())):
            if (option := _OPTION.fullmatch(one)) and re.fullmatch(r"[\w./-]+", other):
                return Compare(option[1], "=", other if is_constant(other) else f'"{other}"')
        lefts, rights = (merged(spellings(self.expand(side))) for side in (left, right))
        return any_of(*(all_of(lefts[text], rights[text]) for text in lefts if text in rights))

    def _execute(self, line: str, statement: Statement) -> Statement:
        keyword, *rest = line.split(maxsplit=1)
        if keyword in ("include", "-include", "sinclude"):
            for path, condition in merged(self.expand("".join(rest))).items():
                if (reached := all_of(statement.condition, condition)) != "n":
                    self.include(posixpath.normpath(path), reached)
            return statement
        target, *values = split_outside_brackets(_MODIFIERS.sub("", line), "=", 1)
        name = target.rstrip(":+?!")
        if keyword == "export":
            self.exported.update(name.split())
        rule, *prerequisites = split_outside_brackets(name, ":", 1)
        if prerequisites or not values:
            return statement._replace(value=rule)
        names = merged(under(statement.condition, self.expand(name)))
        for each, condition in names.items():
            self._assign(each, target[len(name) :], values[0], condition)
        # With its option off, `obj-$(CONFIG_X)` names `obj-`, which nothing reads.
        effective = any_of(*(c for each, c in names.items() if not each.endswith("-")))
        return Statement(statement.lines, effective, tuple(names), values[0])

    def _assign(self, name: str, operator: str, value: str, condition: Expression) -> None:
        if condition == "n" or (operator == "?" and self.defines(name)):
            return
        old = self._variables.get(name)
        if operator == "+" and old:
            variable = old
        else:
            variable = _Variable(deferred=not operator.startswith(":"))
            if old and condition != "y":
                kept = old.parts if old.deferred and variable.deferred else self.words(name)
                variable.parts = under(negate(condition), kept)
        if not _NO_OBJECTS.search(name):
            parts = [Word(value)] if variable.deferred else self.expand(value)
            variable.parts = variable.parts + under(condition, parts)
        self._variables[name] = variable


def _logical_lines(text: str) -> Iterator[tuple[range, str]]:
    """Continued lines are joined. Comments, recipes and `define` bodies come out empty."""
    first, pending = 1, ""
    in_rule = in_define = False
    for number, physical in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        if physical.endswith("\\"):
            pending += physical[:-1] + " "
            continue
        whole = pending + physical
        line = whole.partition("#")[0].strip()
        if in_define or line.startswith("define "):
            in_define, line = line != "endef", ""
        elif in_rule and whole.startswith("\t"):
            line = ""
        elif line and line != "endif" and not _CONDITIONAL.fullmatch(line):
            in_rule = re.match(r"[^=]*:(?!:?=)[^=]*$", line) is not None
        yield range(first, number + 1), line
        first, pending = number + 1, ""
