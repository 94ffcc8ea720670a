"""Builds both sides, and compiles the units that a change touches one by one."""

import filecmp
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import DRIVER_FOLDER
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import Change
from testwright.kernel.change.outline import Outline
from testwright.kernel.setups import Failure, Setups
from testwright.kernel.sides import SIDES, Side, on_each
from testwright.kernel.survey.fingerprint import fingerprint
from testwright.kernel.survey.probe import Probe, probe_unit
from testwright.kernel.survey.units import Unit, built_units

MOST_OTHER_UNITS = 6
SPARE_HOST = f"{DRIVER_FOLDER}/host.c"
_PUBLIC_HEADER = re.compile(r"(?:arch/\w+/)?include/(?!asm-generic/)(.+\.h)")
# Code that runs before instrumentation works, or that is part of it.
_DELICATE = ("arch/", "init/", "mm/kasan/", "kernel/gcov/", "lib/kunit/", f"{DRIVER_FOLDER}/")


class Evidence:
    """Units go by their paths in head, on both sides. Failures are recorded in `setups`."""

    def __init__(self, builder: Builder, change: Change, setups: Setups) -> None:
        self.builder, self.change, self.setups = builder, change, setups
        self.units: dict[Side, dict[str, Unit]] = {}
        self.probes: dict[str, dict[Side, Probe]] = {}
        self.build_logs: dict[Side, str] = {}
        self.unexamined: list[str] = []
        """Units whose code differs, or may, and which were not probed."""
        self.preamble = ""
        self.names = {name for edit in change.edits for name in edit.names}
        self._c_files = sorted({edit.file for edit in change.edits if edit.is_c})
        self._outlines: dict[tuple[Side, str], Outline] = {}

    def gather(self) -> None:
        if "base" in self.setups.sides:
            self._build("base")
        if self._few_units_can_differ():
            self.units["head"] = self.units["base"]
            chosen = self.includers(self._c_files)
        else:
            self._build("head")
            if not self.setups.sides:
                return
            chosen = self._choose_units()
        self.builder.context.progress("Comparing the object code")
        self.probe(chosen)
        self._host_orphan_headers()

    def probe(self, paths: Iterable[str]) -> None:
        wanted = [path for path in paths if path not in self.probes and path.endswith(".c")]
        if not wanted:
            return
        for side, found in on_each(lambda s: self._probe(s, wanted), self.setups.sides).items():
            if isinstance(found, BuildFailure):
                self.setups.failures[side] = Failure(stage="build", output=found.output)
                continue
            for path, probe in found.items():
                self.probes.setdefault(path, {})[side] = probe
        if "base" in self.setups.failures:
            for pair in self.probes.values():
                pair.pop("base", None)

    def includers(self, files: Collection[str]) -> list[str]:
        paths = {self.change.path_on(side, file) for side in SIDES for file in files}
        return sorted(
            {
                path
                for units in self.units.values()
                for path, unit in units.items()
                if unit.changed_inputs & paths and not path.startswith(f"{DRIVER_FOLDER}/")
            }
        )

    def mentioning(self, names: Collection[str], among: Iterable[str]) -> list[str]:
        """The units whose own source has one of the names, the handiest first."""
        source = self.builder.source(self.change.revision.head)
        words = [name.encode() for name in names]
        pattern = re.compile(rb"\b(?:%b)\b" % b"|".join(map(re.escape, words)))
        ranked = [
            (path.startswith(_DELICATE), len(content), path)
            for path, content in source.read_many(path for path in among if path in source)
            if any(word in content for word in words) and pattern.search(content)
        ]
        return [path for *_, path in sorted(ranked)]

    def referring_to(self, symbols: Collection[str]) -> dict[str, list[str]]:
        """For each global symbol, the units whose object file names it, the smallest first."""
        side: Side = "base" if "base" in self.build_logs else "head"
        found: dict[str, list[tuple[bool, int, str]]] = {symbol: [] for symbol in symbols}
        with self.builder.objects_folder(self.setups.recipes[side]) as build:
            for path, unit in self.units[side].items() if symbols else []:
                content = (build / unit.object).read_bytes()
                for symbol in symbols:
                    if b"\0%b\0" % symbol.encode() in content:
                        found[symbol].append((path.startswith(_DELICATE), len(content), path))
        return {symbol: [path for *_, path in sorted(each)] for symbol, each in found.items()}

    def outline(self, side: Side, file: str) -> Outline:
        if (side, file) not in self._outlines:
            source = self.builder.source(self.change.snapshot(side))
            self._outlines[side, file] = Outline(source.text(file) if file in source else "")
        return self._outlines[side, file]

    def _build(self, side: Side) -> None:
        if side not in self.setups.sides:
            return
        recipe = self.setups.recipes[side]
        trusted = recipe.source == self.change.revision.base
        try:
            self.build_logs[side] = self.builder.objects(recipe, side, trusted=trusted)
        except BuildFailure as failure:
            self.setups.failures[side] = Failure(stage="build", output=failure.output)
            return
        files = {edit.on(side).file for edit in self.change.edits}
        with self.builder.objects_folder(recipe) as build:
            units = built_units(build, files, self.builder.context.settings.sandbox)
        in_head = {old: new for new, old in self.change.renames.items() if side == "base"}
        self.units[side] = {in_head.get(path, path): unit for path, unit in units.items()}

    def _few_units_can_differ(self) -> bool:
        """Then compiling those few tells all that a whole build of head would."""
        if self.setups.sides != list(SIDES) or self.change.renames:
            return False
        head = self.builder.source(self.change.revision.head)
        includers = self.includers(self._c_files)
        return (
            all(edit.is_c and edit.file in head for edit in self.change.edits)
            and self.setups.recipes["base"].config == self.setups.recipes["head"].config
            and all(self.includers([file]) for file in self._c_files if file.endswith(".c"))
            and all(path.endswith(".c") and path in head for path in includers)
            and len(set(includers) - set(self._c_files)) <= MOST_OTHER_UNITS
        )

    def _choose_units(self) -> list[str]:
        chosen = [f for f in self._c_files if any(f in units for units in self.units.values())]
        for file in self._c_files:
            includers = [path for path in self.includers([file]) if path.endswith(".c")]
            if includers and not set(includers) & set(chosen):
                names = {name for e in self.change.edits if e.file == file for name in e.names}
                plain = min(
                    includers, key=lambda path: (path.startswith(_DELICATE), path[:3] != "lib")
                )
                chosen += self.mentioning(names, includers)[:1] or [plain]
        if "base" not in self.setups.sides:
            return chosen
        with (
            self.builder.objects_folder(self.setups.recipes["base"]) as base,
            self.builder.objects_folder(self.setups.recipes["head"]) as head,
        ):
            objects = {
                path: (base / self.units["base"][path].object, head / unit.object)
                for path, unit in self.units["head"].items()
                if path in self.units["base"] and not path.startswith(f"{DRIVER_FOLDER}/")
            }
            rebuilt = [
                path
                for path, pair in objects.items()
                if path not in chosen and not filecmp.cmp(*pair, shallow=False)
            ]
            others: list[str] = []
            source = self.builder.source(self.change.revision.head)
            for path in dict.fromkeys(self.mentioning(self.names, rebuilt) + rebuilt):
                if len(self.unexamined) > MOST_OTHER_UNITS or _code_differs(*objects[path]):
                    probable = path.endswith(".c") and path in source
                    room = len(others) < MOST_OTHER_UNITS
                    (others if probable and room else self.unexamined).append(path)
        return chosen + others

    def _host_orphan_headers(self) -> None:
        """A public header that nothing built includes can still be compiled and called."""
        seen = {file for pair in self.probes.values() for p in pair.values() for file in p.outlines}
        head = self.builder.source(self.change.revision.head)
        orphans = [
            _PUBLIC_HEADER.fullmatch(f) for f in self._c_files if f not in seen and f in head
        ]
        preamble = "".join(f"#include <{orphan[1]}>\n" for orphan in orphans if orphan)
        if not preamble or not self.setups.sides:
            return
        found = on_each(lambda side: self._probe(side, [SPARE_HOST], preamble), self.setups.sides)
        # Not every header compiles by itself, so only a base that does can put head at fault.
        if isinstance(found["head"], BuildFailure):
            if isinstance(found.get("base"), dict):
                self.setups.failures["head"] = Failure(stage="build", output=found["head"].output)
            return
        self.preamble = preamble
        self.probes[SPARE_HOST] = {
            side: probes[SPARE_HOST] for side, probes in found.items() if isinstance(probes, dict)
        }

    def _probe(
        self, side: Side, paths: list[str], preamble: str = ""
    ) -> dict[str, Probe] | BuildFailure:
        units = {path: self.units[side][path] for path in paths if path in self.units[side]}
        changed = [self.change.path_on(side, file) for file in self._c_files]
        start = self.setups.recipes[side if side in self.build_logs else "base"]
        with self.builder.workspace(self.setups.recipes[side], start=start) as workspace:
            try:
                return {
                    path: probe_unit(
                        workspace,
                        unit,
                        {file: self.outline(side, file) for file in [unit.source, *changed]},
                        self.names,
                        preamble,
                    )
                    for path, unit in units.items()
                }
            except BuildFailure as failure:
                return failure


def _code_differs(base: Path, head: Path) -> bool:
    contents = base.read_bytes(), head.read_bytes()
    if not all(content.startswith(b"\x7fELF") for content in contents):
        return True  # bitcode, from a build with link-time optimisation
    return not fingerprint(contents[0]).same_code(fingerprint(contents[1]))
