"""Writes trials as a KUnit suite in the kernel's style."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import jinja2

from testwright.kernel.generate import notation
from testwright.kernel.generate.interface import Parameter, Scalar
from testwright.kernel.generate.memory import FILL, initial_bytes, size_of
from testwright.kernel.generate.slots import Value, field_key
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.trial import ELSEWHERE, RESULT, Trial

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_LITERAL_BYTES_A_LINE = 16
# Bytes checked behind the last that the function wrote.
_MARGIN = 8


def case_names(suite: str, trials: Sequence[Trial]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for trial in trials:
        seen[trial.input_class] += 1
        names.append(f"{suite}_{trial.input_class}_{seen[trial.input_class]}")
    return names


def render(target: Target, suite: str, trials: Sequence[Trial], purpose: str) -> str:
    """The file goes by the name of `file_name`, and compiles at the end of the target's unit."""
    cases = [
        _Case(name, suite, target, trial).write()
        for name, trial in zip(case_names(suite, trials), trials, strict=True)
    ]
    standalone = target.header and not target.private
    use = (
        "Build this file as an object of its own, or include it at the end of"
        if standalone
        else "To build this file, include it at the end of"
    )
    home = "a file that includes the header" if target.file.endswith(".h") else target.unit
    paragraphs = [
        textwrap.wrap(text.replace("*/", "* /"), 74) for text in (purpose, f"{use} {home}.")
    ]
    opening = len(f"static void *{suite}_bytes(")
    return _TEMPLATES.get_template("suite.c.j2").render(
        name=suite,
        description=[*paragraphs[0], "", *paragraphs[1]],
        headers=sorted({"linux/err.h", "linux/string.h", *filter(None, [target.header])}),
        helpers={helper for case in cases for helper in case.helpers},
        cases=cases,
        fill=FILL,
        continuation="\t" * (opening // 8) + " " * (opening % 8),
    )


def file_name(suite: str) -> str:
    return f"{suite}_kunit.c"


@dataclass
class _Case:
    name: str
    suite: str
    target: Target
    trial: Trial
    declarations: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    helpers: set[str] = field(default_factory=set)

    def write(self) -> "_Case":
        interface = self.target.interface
        arguments = [self._argument(parameter) for parameter in interface.parameters]
        callee = f"({self.target.name})" if self.target.shadowed else self.target.name
        call = f"{callee}({', '.join(arguments)})"
        expected = self.trial.expected.values
        if returned := interface.returned_struct:
            self.declarations.append(f"{returned.spelling} actual;")
            self.statements.append(f"actual = {call};")
            for each in returned.fields:
                self._expect(f"actual{each.path}", each.scalar, expected.get(RESULT + each.path))
        elif interface.result and RESULT in expected:
            # Where base and head return different types, each keeps its own.
            same = (
                len(
                    {
                        each.result.spelling
                        for each in self.target.interfaces.values()
                        if each.result
                    }
                )
                == 1
            )
            spelling = interface.result.spelling if same else f"typeof({call})"
            self.declarations.append(
                _declare("const void *" if interface.result.pointer else spelling, "actual") + ";"
            )
            self.statements.append(f"actual = {call};")
            self._expect("actual", interface.result, expected[RESULT])
        elif interface.result:
            self.declarations.append(f"__maybe_unused typeof({call}) actual;")
            self.statements.append(f"actual = {call};")
        else:
            self.statements.append(f"{call};")
        for parameter in interface.parameters:
            if parameter.writable and self.trial.case.get(parameter.name) is not None:
                self._expect_written(parameter)
        # A variable also holds what earlier cases left in it, so only a difference is checked.
        for variable in interface.variables:
            for each in variable.fields:
                if (key := variable.name + each.path) in self.trial.differing:
                    self._expect(key, each.scalar, expected[key])
        if not self.trial.clean or not (
            expected.keys() - {v.name + f.path for v in interface.variables for f in v.fields}
        ):
            # KUnit itself does not fail a case for a warning or a sanitizer's report.
            for taint in ("TAINT_WARN", "TAINT_BAD_PAGE"):
                self.statements.append(f"KUNIT_EXPECT_FALSE(test, test_taint({taint}));")
        return self

    def _variable(self, parameter_name: str) -> str:
        taken = parameter_name in ("test", "actual", self.target.name) or parameter_name[0] == "_"
        return f"arg_{parameter_name.strip('_')}" if taken else parameter_name

    def _argument(self, parameter: Parameter) -> str:
        case, name = self.trial.case, self._variable(parameter.name)
        value = case.get(parameter.name, 0)
        if parameter.role == "constant":
            return parameter.expression
        if parameter.scalar and not self.target.inline:
            return _literal(value, parameter.scalar)
        if parameter.scalar or value is None:
            # With a constant, the compiler could take another path, or none at all.
            initial = _literal(value, parameter.scalar) if parameter.scalar else "NULL"
            spelling = parameter.spelling if parameter.scalar else "void *"
            self.declarations.append(f"{_declare(spelling, name)} = {initial};")
            self.statements.append(f"OPTIMIZER_HIDE_VAR({name});")
            return name
        size = size_of(parameter, case)
        if parameter.role in ("object", "value"):
            return self._object(parameter, name, size)
        content = initial_bytes(parameter, case).decode("latin-1")
        if parameter.role == "buffer":
            pattern = str(value)[: max(size, 1)]
            self.helpers.add("bytes")
            made = f"{self.suite}_bytes(test, {_long_literal(pattern)}, {len(pattern)}, {size})"
            self.declarations.append(f"void *{name} = {made};")
            return name
        self.helpers.add("text")
        text = _long_literal(content.partition("\0")[0])
        self.declarations.append(f"char *{name} = {self.suite}_text(test, {text}, {size});")
        if parameter.role == "cursor":
            self.declarations.append(f"{_declare(parameter.spelling, f'{name}_cursor')} = {name};")
            return f"&{name}_cursor"
        return name

    def _object(self, parameter: Parameter, name: str, size: int) -> str:
        count = size // parameter.size
        amount = f"sizeof(*{name})" if count == 1 else f"{count} * sizeof(*{name})"
        pointer = _declare(parameter.spelling, f"*{name}")
        self.declarations.append(f"{pointer} = kunit_kzalloc(test, {amount}, GFP_KERNEL);")
        self.statements.append(f"KUNIT_ASSERT_NOT_NULL(test, {name});")
        for each in parameter.fields:
            if value := self.trial.case.get(field_key(parameter.name, each.path)):
                self.statements.append(
                    f"{_member(name, each.path)} = {_literal(value, each.scalar)};"
                )
        return name if parameter.role == "object" else f"*{name}"

    def _expect_written(self, parameter: Parameter) -> None:
        name, expected = self._variable(parameter.name), self.trial.expected.values
        if parameter.role == "cursor":
            pointer = Scalar(spelling="char *", bits=64, pointer=True)
            self._expect(f"{name}_cursor", pointer, expected.get(f"*{parameter.name}"))
        for each in parameter.fields:
            value = expected.get(field_key(parameter.name, each.path))
            self._expect(_member(name, each.path), each.scalar, value)
        after = expected.get(parameter.name)
        if isinstance(after, str) and after:
            before = initial_bytes(parameter, self.trial.case).decode("latin-1")
            written = [
                i for i, pair in enumerate(zip(before, after, strict=True)) if pair[0] != pair[1]
            ]
            if parameter.name in self.trial.differing:
                written.append(notation.first_difference(self.trial, parameter.name))
            checked = after[: max(written, default=-1) + 1 + _MARGIN]
            comparison = f"memcmp({name}, {_long_literal(checked)}, {len(checked)})"
            self.statements.append(f"KUNIT_EXPECT_EQ(test, {comparison}, 0);")

    def _expect(self, actual: str, scalar: Scalar, value: Value) -> None:
        if value is None:
            return
        if not scalar.pointer:
            # KUnit's macros use typeof, which a bit-field does not allow.
            cast = f"({scalar.spelling})" * scalar.bit_field
            check = f"EQ(test, {cast}{actual}, {_literal(value, scalar)})"
        elif value == "NULL":
            check = f"NULL(test, {actual})"
        elif value == ELSEWHERE:
            check = f"FALSE(test, IS_ERR_OR_NULL({actual}))"
        elif str(value).startswith('"'):
            self.statements.append(f"KUNIT_ASSERT_NOT_ERR_OR_NULL(test, {actual});")
            check = f"STREQ(test, {actual}, {value})"
        else:
            into = re.fullmatch(r"(\w+) \+ (\d+)", str(value))
            place = f"{self._variable(into[1])} + {into[2]}" if into else value
            check = f"PTR_EQ(test, (void *){actual}, {'(void *)' * bool(into)}{place})"
        self.statements.append(f"KUNIT_EXPECT_{check};")


def _declare(spelling: str, name: str) -> str:
    return f"{spelling}{name}" if spelling.endswith("*") else f"{spelling} {name}"


def _member(name: str, path: str) -> str:
    return f"{name}->{path[1:]}" if path else f"*{name}"


def _literal(value: Value, scalar: Scalar) -> str:
    if not isinstance(value, int):
        return str(value)
    if scalar.spelling == "bool":
        return "true" if value else "false"
    if value in (-(2**31), -(2**63)):
        return f"S{value.bit_length()}_MIN"
    if -(2**31) < value < 2**31:
        return notation.number(value)
    return notation.number(value) + "U" * (not scalar.signed) + "LL" * (scalar.bits > 32)


def _long_literal(content: str) -> str:
    if len(whole := notation.string_literal(content)) <= 40:
        return whole
    starts = range(0, len(content), _LITERAL_BYTES_A_LINE)
    pieces = [notation.string_literal(content[at : at + _LITERAL_BYTES_A_LINE]) for at in starts]
    return "\n\t\t".join(pieces)
