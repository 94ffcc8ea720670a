"""Which options make modules of the changed files, and whether that is worth its time."""

import functools
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from testwright.kernel.options import holds
from testwright.kernel.options.expression import YES, Expression, evaluate, render
from testwright.kernel.options.kbuild import Folder, Kbuild
from testwright.kernel.options.kconfig import Kconfig, Option
from testwright.kernel.options.source import Source
from testwright.kernel.source import graft

_SMALL_MODULE = 14


@dataclass
class Choice:
    options: list[str] = field(default_factory=list)
    """To be set to m."""
    units: dict[str, list[str]] = field(default_factory=dict)
    """The changed source files that these make modules of, each with its own options."""
    notes: list[str] = field(default_factory=list)


def choose(
    source: Source, config: Mapping[str, str], units: Iterable[str], arch: str, *, any_size: bool
) -> Choice:
    chooser = _Chooser(source, config, arch, any_size)
    for unit in units:
        chooser.consider(unit)
    chooser.choice.notes = list(dict.fromkeys(chooser.choice.notes))
    return chooser.choice


def is_plain_bool(source: Source, name: str, unit: str, arch: str) -> bool:
    """As the Kconfig files above the unit show. Reading all of them takes seconds."""
    plain_bool = re.compile(rf"(?m)^(?:menu)?config {name}\n\s+(?:def_)?bool\b")
    folders = [unit[: index + 1] for index, letter in enumerate(unit) if letter == "/"]
    nearby = [f"{folder}Kconfig" for folder in (*folders, "init/", f"arch/{arch}/")]
    return any(plain_bool.search(source.text(path)) for path in nearby if path in source)


class _Chooser:
    def __init__(
        self, source: Source, config: Mapping[str, str], arch: str, any_size: bool
    ) -> None:
        self._source, self._config, self._any_size = source, config, any_size
        self._arch, self._kbuild = arch, Kbuild(source, arch)
        self.choice = Choice()

    def consider(self, unit: str) -> None:
        if graft.is_grafted(unit):
            self.choice.units[unit] = [graft.OPTION]
            return
        target = f"{posixpath.splitext(unit)[0]}.o"
        folders = [folder for folder, _ in next(self._kbuild.surroundings(target, search=False))]
        home = next((folder for folder in folders if target in folder.builds), None)
        if not home or not holds(
            render(self._kbuild.condition(target, search=False)), self._config
        ):
            return
        # Only the object's own rule counts: what is `obj-y` in a module's folder is still built in.
        own = [name for name in self._names(home.builds[target]) if self._is_tristate(name, unit)]
        if not own:
            return
        options, forcing = self._with_selectors(own, home)
        objects = sum(
            name.endswith(".o")
            and holds(render(condition), self._config)
            and not set(options).isdisjoint(self._names(condition))
            for name, condition in home.builds.items()
        )
        built_in = any(self._config[name] == "y" for name in own)
        if forcing:
            self._decline(own[0], f"CONFIG_{forcing} keeps it built in")
        elif built_in and objects > _SMALL_MODULE and not self._any_size:
            self._decline(own[0], "it is large, and the change is not to its init or exit")
        else:
            self.choice.units[unit] = own
            self.choice.options += [name for name in options if name not in self.choice.options]

    def _decline(self, option: str, why: str) -> None:
        self.choice.notes.append(f"CONFIG_{option} was not tested as a module: {why}.")

    def _with_selectors(self, own: list[str], home: Folder) -> tuple[list[str], str]:
        """Neighbours that select it become modules too. Also gives a selector that cannot."""
        neighbours = {name for each in home.builds.values() for name in self._names(each)}
        options = list(own)
        for name in options:
            option = self._options[name]
            for (entry, _), selection in zip(option.selected_by, option.selections, strict=True):
                if entry.name in options or evaluate(selection, self._config) != YES:
                    continue
                if entry.name not in neighbours or not self._can_be_module(entry.name):
                    return options, entry.name
                options.append(entry.name)
        return options, ""

    def _names(self, condition: Expression) -> list[str]:
        names = dict.fromkeys(re.findall(r"\w+", render(condition)))
        return [name for name in names if self._config.get(name) in ("y", "m")]

    def _is_tristate(self, name: str, unit: str) -> bool:
        return not is_plain_bool(self._source, name, unit, self._arch) and self._can_be_module(name)

    def _can_be_module(self, name: str) -> bool:
        return name in self._options and self._options[name].kind == "tristate"

    @functools.cached_property
    def _options(self) -> dict[str, Option]:
        return Kconfig(self._source, self._arch).options
