"""Chooses what generated tests call: each changed function, or its nearest callable callers."""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from testwright.kernel.change.edits import Edit
from testwright.kernel.change.lexer import code_lines
from testwright.kernel.generate.interface import NotCallable
from testwright.kernel.generate.target import Target
from testwright.kernel.survey.describe import describe_function, describe_macro, find_function
from testwright.kernel.survey.effects import Effect
from testwright.kernel.survey.evidence import Evidence
from testwright.records.check import TestedFunction

MOST_TARGETS = 40
_MOST_CALLERS = 4
_MOST_CALLER_LEVELS = 4
_MOST_CALLER_UNITS = 2
_MOST_FILES_MINED = 12


class _Function(NamedTuple):
    unit: str
    file: str
    name: str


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
        changed, affected = [], []
        for index, (edit, effect) in enumerate(zip(edits, effects, strict=True)):
            if unit := self._unit_defining(edit, effect):
                changed.append((index, _Function(unit, edit.file, edit.name)))
            self._add_macro(index, edit, effect)
            users = effect.affected[: _MOST_CALLERS if effect.macro_types else None]
            affected += [(index, _Function(each.unit, each.file, each.name)) for each in users]
        added = [(index, each, self._add(index, each)) for index, each in changed + affected]
        for index, function, target in added:
            if not (effects[index].identical or effects[index].macro_types or _suffices(target)):
                self._add_callers(index, function)
        for target in self.targets.values():
            target.adds_assertion = any(_adds_assertion(edits[index]) for index in target.for_edits)

    def _unit_defining(self, edit: Edit, effect: Effect) -> str | None:
        if edit.kind != "function" or not edit.head.span:
            return None
        probes = {unit: self._evidence.probes[unit].get("head") for unit in effect.units}
        ranked = [
            (edit.name not in probe.code.functions, place, unit)
            for place, (unit, probe) in enumerate(probes.items())
            if probe
            and edit.file in probe.outlines
            and not probe.disabled_by(edit.file, edit.head.span[1])
        ]
        return min(ranked)[2] if ranked else None

    def _add(self, index: int, function: _Function) -> Target | None:
        unit, file, name = function
        key, changed = f"{file}:{name}", (file, name) in self._changed
        if key not in self.targets and key not in self.uncallable:
            if len(self.targets) >= MOST_TARGETS:
                self.left_out.add(index)
                return None
            source = self._evidence.builder.source(self._evidence.change.revision.head)
            others = [each for each in self._other_users(function) if each in source]
            code = ["\n".join(code_lines(source.text(each))) for each in others[:_MOST_FILES_MINED]]
            pair = self._evidence.probes[unit]
            try:
                self.targets[key] = describe_function(unit, pair, name, code, changed=changed)
            except NotCallable as why:
                self.uncallable[key] = TestedFunction(
                    name=name,
                    file=file,
                    role="changed" if changed else "caller",
                    cases=0,
                    note=f"it {why}",
                )
        target = self.targets.get(key)
        if target and index not in target.for_edits:
            target.for_edits.append(index)
        return target

    def _add_macro(self, index: int, edit: Edit, effect: Effect) -> None:
        for unit, pair in self._evidence.probes.items() if effect.macro_types else []:
            if sum(edit.name in probe.macros for probe in pair.values()) == 2:
                for argument_type in effect.macro_types:
                    with contextlib.suppress(NotCallable):
                        target = describe_macro(unit, pair, edit.name, argument_type)
                        self.targets.setdefault(target.key, target).for_edits.append(index)
                return

    def _add_callers(self, index: int, start: _Function) -> None:
        level, seen, added = [start], {start[1:]}, 0
        for _ in range(_MOST_CALLER_LEVELS):
            callers = [caller for each in level for caller in self._callers(each)]
            level = []
            for caller in callers:
                if caller[1:] in seen or added == _MOST_CALLERS:
                    continue
                seen.add(caller[1:])
                target = self._add(index, caller)
                added += bool(target)
                if not _suffices(target):
                    level.append(caller)

    def _callers(self, function: _Function) -> list[_Function]:
        """Those that are not static come first."""
        units = [function.unit, *self._other_users(function)[:_MOST_CALLER_UNITS]]
        self._evidence.probe(units)
        callers = []
        for unit in units:
            if probe := self._evidence.probes.get(unit, {}).get("head"):
                names = probe.with_users({function.name}, "macro")
                callers += [
                    (each.static, _Function(unit, file, each.name))
                    for file, each in probe.definitions("function")
                    if each.mentions & names
                ]
        return [caller for _, caller in sorted(callers, key=lambda each: each[0])]

    def _other_users(self, function: _Function) -> list[str]:
        """Other units cost a compile each, so they are sought only for what has changed."""
        evidence, (unit, file, name) = self._evidence, function
        if (file, name) not in self._changed:
            return []
        if file.endswith(".h"):
            units = evidence.mentioning({name}, evidence.includers([file]))
        else:
            static = find_function(evidence.probes[unit]["head"], name)[1].static
            units = [] if static else self._referrers[name]
        return [each for each in units if each != unit]


def _adds_assertion(edit: Edit) -> bool:
    return any(re.search(r"\b(VM_)?(WARN|BUG)\w*\(", line) for line in edit.head.text.values())


def _suffices(target: Target | None) -> bool:
    """Whether calling it shows what the rest of the kernel would see."""
    if not target or target.private or target.blind_spot or target.role == "new":
        return False
    # What a pointer to new memory holds, only a caller shows.
    result = target.interface.result
    takes_memory = any(parameter.is_pointer for parameter in target.interface.parameters)
    return not (
        result and result.pointer and not takes_memory and not target.interface.returns_text
    )
