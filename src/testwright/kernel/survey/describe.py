"""Describes one function or macro as a target: its interface, its hints and its blind spot."""

import contextlib
import re
from collections.abc import Sequence

from testwright.kernel.change.lexer import split_arguments
from testwright.kernel.change.outline import Definition
from testwright.kernel.change.side_effects import written_variables
from testwright.kernel.generate.interface import (
    Interface,
    NotCallable,
    Parameter,
    Scalar,
    interface_of,
    keep_common,
)
from testwright.kernel.generate.mining import calls_of, mine
from testwright.kernel.generate.target import Target
from testwright.kernel.sides import Side
from testwright.kernel.survey.probe import Probe

_OBSTACLES = [
    (r"SYSCALL_DEFINE", "is a system call"),
    (r"\b__(mem)?(init|exit)\b|\b__head\b", "is freed after the boot"),
    (r"\bnoinstr\b|\basmlinkage\b", "runs only in a special context"),
    (r"\b__user\b", "takes a pointer to user space"),
    (r"\b__(iomem|percpu)\b", "takes or gives a pointer that is not to plain memory"),
]


def describe_function(
    unit: str, pair: dict[Side, Probe], name: str, other_files: Sequence[str], *, changed: bool
) -> Target:
    """`other_files` is the code of further callers. Raises `NotCallable`."""
    probe = pair["head"]
    file, function = find_function(probe, name)
    known = [
        side for side in pair if any(d.name == name for _, d in pair[side].definitions("function"))
    ]
    code = "\n".join(_with_helpers(pair[side], name) for side in known)
    interfaces: dict[Side, Interface] = {"head": _interface(probe, name, code)}
    if "base" in known:
        with contextlib.suppress(NotCallable):
            before = _interface(pair["base"], name, code)
            if interfaces["head"].accepts_cases_of(before):
                keep_common(before, interfaces["head"])
                interfaces["base"] = before
    private = function.static and file.endswith(".c")
    users = [
        each
        for _, each in probe.definitions("function", "macro", "variable", "other")
        # A prototype mentions the function too, but calls nothing.
        if name in each.mentions
        and (each.kind != "other" or not re.match(r"\s*(static|extern)\b", each.code))
    ]
    target = Target(
        name=name,
        file=file,
        unit=unit,
        role="new" if "base" not in interfaces else "changed" if changed else "caller",
        interfaces=interfaces,
        private=private,
        inline=function.static,
        shadowed=probe.defines_macro(name),
        header=_public_header(file) or probe.header_declaring(name),
        callers=[each.name or "a table" for each in users] if private else [],
    )
    callers = [each.code for each in users if each.kind in ("function", "macro")]
    only_called = all(each.kind == "function" and calls_of(name, each.code) for each in users)
    target.hints = mine(
        target.interface,
        code=code,
        documentation=probe.outlines[file].comment_above(function),
        calls=[call for each in (*callers, *other_files) for call in calls_of(name, each)],
        all_calls_known=private and only_called,
        constants=probe.constants,
    )
    target.blind_spot = _blind_spot(target, function)
    return target


def describe_macro(unit: str, pair: dict[Side, Probe], name: str, argument_type: str) -> Target:
    """As a function whose arguments and result all have one type. Raises `NotCallable`."""
    bits = 64 if "long" in argument_type else 32
    scalar = Scalar(spelling=argument_type, bits=bits, signed="unsigned" not in argument_type)
    interfaces, code = {}, ""
    for side, probe in pair.items():
        file, macro = next(each for each in probe.definitions("macro") if each[1].name == name)
        code += macro.code + "\n"
        parameters = [
            Parameter(name=each, role="integer", spelling=argument_type, scalar=scalar)
            for each in split_arguments(macro.head, 0)
        ]
        interfaces[side] = Interface(parameters=parameters, result=scalar)
    if not interfaces["head"].accepts_cases_of(interfaces["base"]):
        raise NotCallable("takes other arguments than before")
    return Target(
        name=name,
        file=file,
        unit=unit,
        role="changed",
        interfaces=interfaces,
        hints=mine(
            interfaces["base"],
            code=code,
            documentation=probe.outlines[file].comment_above(macro),
            calls=[],
            all_calls_known=False,
            constants=probe.constants,
        ),
        private=file.endswith(".c"),
        inline=True,
        macro_type=argument_type,
        header=_public_header(file),
    )


def find_function(probe: Probe, name: str) -> tuple[str, Definition]:
    return next(each for each in probe.definitions("function") if each[1].name == name)


def _public_header(file: str) -> str | None:
    return file.removeprefix("include/") if file.startswith("include/") else None


def _with_helpers(probe: Probe, name: str) -> str:
    """The source of a function, and of the functions and macros nearby that it uses."""
    function = find_function(probe, name)[1]
    nearby = [each for _, each in probe.definitions("function", "macro")]
    used = [each for each in nearby if each.name in function.mentions]
    further = {name for each in used for name in each.mentions} - function.mentions - {name}
    used += [each for each in nearby if each.name in further]
    return "\n".join(each.code for each in [function, *used])


def _interface(probe: Probe, name: str, code: str) -> Interface:
    function = find_function(probe, name)[1]
    for pattern, obstacle in _OBSTACLES:
        if re.search(pattern, function.head):
            raise NotCallable(obstacle)
    compiled = function.plain_function and name in probe.code.functions
    signature = compiled and probe.debug_info and probe.debug_info.signature(name)
    if not signature or not probe.debug_info:
        raise NotCallable("cannot be compiled as a function of its own")
    # Per-processor variables have no one address, and neither has what the compiler dropped.
    shared = [each.name for _, each in probe.definitions("variable") if "PER_CPU" not in each.code]
    written = written_variables(code, [name for name in shared if name in probe.code.data])
    types = {name: ctype for name in written if (ctype := probe.debug_info.variable(name))}
    return interface_of(signature, code, types)


def _blind_spot(target: Target, function: Definition) -> str:
    if not target.interface.has_output:
        return f"{target.name}() gives nothing back to compare"
    body = function.code.partition("{")[2]
    for parameter in target.interface.parameters:
        if not parameter.partial:
            continue
        passed_on = re.search(rf"\b{parameter.name}\b(?!\s*(->|\.))", body)
        used = set(re.findall(rf"\b{parameter.name}\s*(?:->|\.)\s*(\w+)", body))
        varied = {each.member for each in parameter.fields if not each.scalar.pointer}
        if passed_on or not used <= varied:
            return f"{target.name}() ran only with a made-up {parameter.spelling}"
    return ""
