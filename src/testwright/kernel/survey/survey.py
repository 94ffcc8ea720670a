"""All that can be known of a change before anything boots."""

import math

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change
from testwright.kernel.diagnostics import Diagnostic, new_warnings, parse_diagnostics
from testwright.kernel.generate.target import Target
from testwright.kernel.setups import Setups
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.survey.effects import Effect, effect_of
from testwright.kernel.survey.evidence import Evidence
from testwright.kernel.survey.targets import TargetChooser
from testwright.records.check import TestedFunction


class Place(BaseModel):
    source: str
    object: str


class Survey(BaseModel):
    setups: Setups
    effects: list[Effect] = []
    """One for each edit."""
    targets: list[Target] = []
    uncallable: list[TestedFunction] = []
    measured: dict[Side, dict[str, Place]] = {}
    """The units to instrument, by their paths in head."""
    preamble: str = ""
    test_files: list[str] = []
    warnings: list[Diagnostic] = []
    impact: int = 0

    def objects(self, side: Side) -> list[str]:
        return [place.object for place in self.measured[side].values()]

    def files(self, change: Change) -> set[str]:
        """Those whose lines matter."""
        edited = {edit.on(side).file for edit in change.edits for side in SIDES}
        return edited | {each.file for effect in self.effects for each in effect.affected}


def survey(builder: Builder, change: Change, setups: Setups, *, calls: bool = True) -> Survey:
    """Without `calls`, nothing is chosen for KUnit or to be called directly."""
    result = Survey(setups=setups.model_copy(deep=True), impact=_impact(change, users=0))
    if not setups.sides:
        return result
    evidence = Evidence(builder, change, result.setups)
    evidence.gather()
    if not result.setups.sides:
        return result
    result.warnings = _new_warnings(evidence)
    result.effects = [effect_of(edit, evidence) for edit in change.edits]
    chooser = TargetChooser(evidence)
    if calls:
        chooser.choose(change.edits, result.effects)
    for index in chooser.left_out:
        result.effects[index].gaps.append(("budget", "the change has too many functions to call"))
    result.targets = list(chooser.targets.values())
    result.uncallable = list(chooser.uncallable.values())
    result.preamble = evidence.preamble
    result.test_files = [path for path in change.test_files if calls and _is_built(path, evidence)]

    units = {target.unit for target in result.targets}
    for edit, effect in zip(change.edits, result.effects, strict=True):
        units.update(effect.units if edit.kind == "function" else [])
        units.update(each.unit for each in effect.affected)
    for side in result.setups.sides:
        probes = {unit: evidence.probes[unit].get(side) for unit in sorted(units)}
        result.measured[side] = {
            unit: Place(source=probe.unit.source, object=probe.unit.object)
            for unit, probe in probes.items()
            if probe
        }
    includers = evidence.includers([edit.file for edit in change.edits])
    result.impact = _impact(change, users=max(chooser.caller_count, len(includers)))
    return result


def _is_built(test_file: str, evidence: Evidence) -> bool:
    """A test file is a unit, or the file that it tests includes it."""
    name = test_file.rpartition("/")[2]
    return test_file in evidence.units["head"] or any(
        file.endswith(name)
        for pair in evidence.probes.values()
        for probe in pair.values()
        for file in probe.preprocessed
    )


def _new_warnings(evidence: Evidence) -> list[Diagnostic]:
    if "base" not in evidence.setups.sides:
        return []

    def of_probes(side: Side) -> list[Diagnostic]:
        outputs = [pair[side].warnings for pair in evidence.probes.values() if side in pair]
        return parse_diagnostics("\n".join(outputs))

    def in_head_paths(warnings: list[Diagnostic]) -> list[Diagnostic]:
        moved: dict[str | None, str] = {old: new for new, old in evidence.change.renames.items()}
        return [w.model_copy(update={"file": moved.get(w.file, w.file)}) for w in warnings]

    base = of_probes("base") + parse_diagnostics(evidence.build_logs["base"])
    head = of_probes("head")
    elsewhere = parse_diagnostics(evidence.build_logs.get("head", ""))
    if new_warnings(base + head, elsewhere):
        # The base's log holds only what its last build compiled, so compile the same files.
        files = [edit.base.file for edit in evidence.change.edits]
        recipe = evidence.setups.recipes["base"]
        with evidence.builder.workspace(recipe, start=recipe, remake=files) as workspace:
            base += parse_diagnostics(evidence.builder.make_all(workspace))
    return new_warnings(in_head_paths(base), head + elsewhere)


def _impact(change: Change, users: int) -> int:
    """Up to 30 for its size, 50 for how many files use what changed, and 20 for its spread."""
    edits = change.edits + change.foreign_edits
    lines = sum(len(edit.base.text) + len(edit.head.text) for edit in edits)
    subsystems = {change.subsystems[edit.file] for edit in edits}
    size, reach = min(30, 3 * math.log2(1 + lines)), min(50, 6 * math.log2(1 + users))
    return round(size + reach + min(20, 5 * len(subsystems)))
