"""Chooses what generated tests call: each changed function, or its nearest callable callers."""

import contextlib
import re
from collections.abc import Sequence
from typing import Literal

from testwright.kernel.change.edits import Edit
from testwright.kernel.change.lexer import code_lines, split_arguments
from testwright.kernel.change.outline import Definition
from testwright.kernel.change.side_effects import written_variables
from testwright.kernel.generate.interface import (
    Interface,
    NotCallable,
    Parameter,
    Scalar,
    interface_of,
)
from testwright.kernel.generate.mining import calls_of, mine
from testwright.kernel.generate.target import Target
from testwright.kernel.sides import Side
from testwright.kernel.survey.effects import Effect
from testwright.kernel.survey.evidence import Evidence
from testwright.kernel.survey.probe import Probe
from testwright.records.check import TestedFunction

MOST_TARGETS = 40
_MOST_CALLERS = 4
_MOST_CALLER_LEVELS = 4
_MOST_CALLER_UNITS = 2
_MOST_FILES_MINED = 12
_OBSTACLES = [
    (r"\b__(mem)?(init|exit)\b|\b__head\b", "is freed after the boot"),
    (r"\bnoinstr\b|\basmlinkage\b", "runs only in a special context"),
    (r"\b__user\b", "takes a pointer to user space"),
    (r"\b__(iomem|percpu)\b", "takes or gives a pointer that is not to plain memory"),
]


class TargetChooser:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.targets: dict[str, Target] = {}
        self.uncallable: dict[str, TestedFunction] = {}
        self.left_out: set[int] = set()
        """The edits for which a target was not made, for the number of them."""
        self._changed = {(e.file, e.name) for e in evidence.change.edits if e.kind == "function"}
        self._referrers = evidence.referring_to({name for _, name in self._changed})
        self.caller_count = len({unit for each in self._referrers.values() for unit in each})

    def choose(self, edits: Sequence[Edit], effects: Sequence[Effect]) -> None:
        """All changed functions come before any caller, in case there are too many."""
        wanted: list[tuple[int, str, str, str, bool]] = []
        for index, (edit, effect) in enumerate(zip(edits, effects, strict=True)):
            units = [unit for unit in effect.units if "head" in self._evidence.probes[unit]]
            if edit.kind == "function" and edit.head.span and units:
                unit = min(units, key=lambda u: self._compiled(u, edit.name) is False)
                if not self._evidence.probes[unit]["head"].disabled_by(
                    edit.file, edit.head.span[1]
                ):
                    wanted.insert(0, (index, unit, edit.file, edit.name, effect.identical))
            if effect.macro_type:
                self._add_macro(index, edit, units, effect.macro_type)
            affected = effect.affected[: _MOST_CALLERS if effect.macro_type else None]
            wanted += [(index, each.unit, each.file, each.name, False) for each in affected]
        wanted.sort(key=lambda each: ((each[2], each[3]) not in self._changed, each[0]))
        found = [self._add(*each[:4]) for each in wanted]
        for (index, unit, file, name, identical), target in zip(wanted, found, strict=True):
            if not identical and not _suffices(target):
                self._add_callers(index, unit, file, name)

    def _compiled(self, unit: str, name: str) -> bool:
        return name in self._evidence.probes[unit]["head"].code.functions

    def _add_callers(self, index: int, unit: str, file: str, name: str) -> None:
        level, seen, added = [(unit, file, name)], {(file, name)}, 0
        for _ in range(_MOST_CALLER_LEVELS):
            callers = [caller for each in level for caller in self._callers(*each, far=not added)]
            level = []
            for caller in callers:
                if caller[1:] in seen or added == _MOST_CALLERS:
                    continue
                seen.add(caller[1:])
                target = self._add(index, *caller)
                added += bool(target)
                if not _suffices(target):
                    level.append(caller)

    def _callers(self, unit: str, file: str, name: str, *, far: bool) -> list[tuple[str, str, str]]:
        evidence, units = self._evidence, [unit]
        # Other files cost a compile each, so only those that call what changed are opened.
        if far and (file, name) in self._changed:
            if file.endswith(".h"):
                others = evidence.mentioning({name}, evidence.includers([file]))
            else:
                static = _find(evidence.probes[unit]["head"], name)[1].static
                others = [] if static else self._referrers[name]
            units += [other for other in others if other != unit][:_MOST_CALLER_UNITS]
            evidence.probe(units)
        callers = []
        for each in units:
            if probe := evidence.probes.get(each, {}).get("head"):
                names = probe.with_users({name}, "macro")
                functions = probe.definitions("function")
                callers += [(d.static, each, f, d.name) for f, d in functions if d.mentions & names]
        return [caller[1:] for caller in sorted(callers, key=lambda caller: caller[0])]

    def _add(self, index: int, unit: str, file: str, name: str) -> Target | None:
        key = f"{file}:{name}"
        if key not in self.targets and key not in self.uncallable:
            if len(self.targets) >= MOST_TARGETS:
                self.left_out.add(index)
                return None
            try:
                self.targets[key] = self._describe(unit, file, name)
            except NotCallable as why:
                role: Literal["changed", "caller"] = (
                    "changed" if (file, name) in self._changed else "caller"
                )
                self.uncallable[key] = TestedFunction(
                    name=name, file=file, role=role, cases=0, note=f"it {why}"
                )
        target = self.targets.get(key)
        if target and index not in target.for_edits:
            target.for_edits.append(index)
        return target

    def _describe(self, unit: str, file: str, name: str) -> Target:
        pair = self._evidence.probes[unit]
        probe = pair["head"]
        function = _find(probe, name)[1]
        known = [
            side
            for side in pair
            if any(d.name == name for _, d in pair[side].definitions("function"))
        ]
        code = "\n".join(_with_helpers(pair[side], name) for side in known)
        interfaces: dict[Side, Interface] = {"head": _interface(probe, name, code)}
        if "base" in known:
            with contextlib.suppress(NotCallable):
                before = _interface(pair["base"], name, code)
                if interfaces["head"].accepts_cases_of(before):
                    interfaces["base"] = before
        private = function.static and file.endswith(".c")
        users = [
            d
            for _, d in probe.definitions("function", "macro", "variable", "other")
            if name in d.mentions
        ]
        # A prototype mentions the function too, but calls nothing.
        users = [
            d for d in users if d.kind != "other" or not re.match(r"\s*(static|extern)\b", d.code)
        ]
        constants = probe.constants()
        target = Target(
            name=name,
            file=file,
            line=function.first,
            unit=unit,
            role="new"
            if "base" not in interfaces
            else "changed"
            if (file, name) in self._changed
            else "caller",
            interfaces=interfaces,
            private=private,
            inline=function.static,
            shadowed=any(
                f"#define {name}(" in text
                for each in probe.preprocessed.values()
                for _, text in each
            ),
            header=file.removeprefix("include/")
            if file.startswith("include/")
            else probe.header_declaring(name),
            callers=[each.name or "a table" for each in users] if private else [],
        )
        callers_code = [each.code for each in users if each.kind in ("function", "macro")]
        if not private:
            callers_code += self._far_callers_code(unit, file, name)
        target.hints = mine(
            target.interface,
            code=code,
            documentation=probe.outlines[file].comment_above(function),
            calls=[call for each in callers_code for call in calls_of(name, each)],
            all_calls_known=private
            and all(d.kind == "function" and calls_of(name, d.code) for d in users),
            constants=constants,
        )
        target.blind_spot = _blind_spot(target, function)
        return target

    def _far_callers_code(self, unit: str, file: str, name: str) -> list[str]:
        evidence = self._evidence
        if file.endswith(".h"):
            units = evidence.mentioning({name}, evidence.includers([file]))
        else:
            units = self._referrers.get(name, [])
        source = evidence.builder.source(evidence.change.revision.head)
        others = [each for each in units if each != unit and each in source][:_MOST_FILES_MINED]
        return ["\n".join(code_lines(source.text(each))) for each in others]

    def _add_macro(self, index: int, edit: Edit, units: list[str], argument_type: str) -> None:
        pairs = self._evidence.probes
        unit = next(u for u in units if all(edit.name in p.macros for p in pairs[u].values()))
        scalar = Scalar(spelling=argument_type, bits=64, signed="unsigned" not in argument_type)
        interfaces, code = {}, ""
        for side, probe in pairs[unit].items():
            macro = next(each for _, each in probe.definitions("macro") if each.name == edit.name)
            code += macro.code + "\n"
            parameters = [
                Parameter(name=name, role="integer", spelling=argument_type, scalar=scalar)
                for name in split_arguments(macro.head, 0)
            ]
            interfaces[side] = Interface(parameters=parameters, result=scalar)
        if not interfaces["head"].accepts_cases_of(interfaces["base"]):
            return
        hints = mine(
            interfaces["base"],
            code=code,
            documentation=probe.outlines[edit.file].comment_above(macro),
            calls=[],
            all_calls_known=False,
            constants=probe.constants(),
        )
        target = Target(
            name=edit.name,
            file=edit.file,
            line=macro.first,
            unit=unit,
            role="changed",
            interfaces=interfaces,
            hints=hints,
            private=edit.language == "c",
            inline=True,
            macro_type=argument_type,
            header=edit.file.removeprefix("include/") if edit.file.startswith("include/") else None,
            for_edits=[index],
        )
        self.targets[target.key] = target


def _suffices(target: Target | None) -> bool:
    """Whether calling it shows what the rest of the kernel would see."""
    return bool(target and not target.private and not target.blind_spot and target.role != "new")


def _find(probe: Probe, name: str) -> tuple[str, Definition]:
    return next(each for each in probe.definitions("function") if each[1].name == name)


def _with_helpers(probe: Probe, name: str) -> str:
    """The source of a function, and of the functions and macros nearby that it uses."""
    function = _find(probe, name)[1]
    nearby = [each for _, each in probe.definitions("function", "macro")]
    used = [each for each in nearby if each.name in function.mentions]
    further = {name for each in used for name in each.mentions} - function.mentions - {name}
    return "\n".join(
        each.code for each in [function, *used, *(d for d in nearby if d.name in further)]
    )


def _interface(probe: Probe, name: str, code: str) -> Interface:
    function = _find(probe, name)[1]
    if "SYSCALL_DEFINE" in function.head:
        raise NotCallable("is a system call")
    for pattern, obstacle in _OBSTACLES:
        if re.search(pattern, function.head):
            raise NotCallable(obstacle)
    signature = probe.debug_info.signature(name) if probe.debug_info else None
    if (
        not (probe.debug_info and signature and function.plain_function)
        or name not in probe.code.functions
    ):
        raise NotCallable("cannot be compiled as a function of its own")
    # Per-processor variables have no one address, and neither has what the compiler dropped.
    shared = [d.name for _, d in probe.definitions("variable") if "PER_CPU" not in d.code]
    written = written_variables(code, [name for name in shared if name in probe.code.data])
    types = {name: ctype for name in written if (ctype := probe.debug_info.variable(name))}
    return interface_of(signature, code, types)


def _blind_spot(target: Target, function: Definition) -> str:
    if not target.interface.has_output:
        return f"{target.name}() gives nothing back to compare"
    body = function.code.partition("{")[2]
    for parameter in target.interface.parameters:
        passed_on = re.search(rf"\b{parameter.name}\b(?!\s*(->|\.))", body)
        if parameter.partial and (passed_on or not parameter.fields):
            return f"{target.name}() ran only with a made-up {parameter.spelling}"
    return ""
