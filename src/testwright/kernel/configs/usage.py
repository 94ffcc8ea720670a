"""How often stored runs have built with each value of an option."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from testwright.kernel.configs.search import OPTION, options_in
from testwright.kernel.options import build_condition
from testwright.kernel.options.kbuild import is_makefile
from testwright.kernel.options.kconfig import Kconfig
from testwright.kernel.options.kconfig_syntax import DEFINERS, statements
from testwright.kernel.options.source import Source, read_texts
from testwright.records.configs import OptionUse, Usage

_SELDOM = 2


class Sighting(NamedTuple):
    run_id: str
    values: Mapping[str, str]
    whole: bool
    """Then it is a linked kernel's, and an option that it does not name was off."""


def usage_of(kconfig: Kconfig, names: Iterable[str], sightings: Iterable[Sighting]) -> Usage:
    levels = {
        name: "nmy" if option.kind == "tristate" else "ny"
        for name in names
        if (option := kconfig.options.get(name)) and option.kind in ("bool", "tristate")
    }
    runs: dict[tuple[str, str], set[str]] = defaultdict(set)
    read = set()
    for run_id, values, whole in sightings:
        read.add(run_id)
        for name in levels:
            if whole or name in values:
                runs[name, values.get(name, "n")].add(run_id)
    on = {name: len(runs[name, "y"] | runs[name, "m"]) for name in levels}
    uses = [
        OptionUse(
            option=f"CONFIG_{name}",
            standing="covered" if on[name] > _SELDOM else "seldom" if on[name] else "never",
            runs={value: len(runs[name, value]) for value in levels[name]},
        )
        for name in sorted(levels, key=lambda name: (on[name], name))
    ]
    return Usage(runs=len(read), options=uses)


def options_under(source: Source, paths: Sequence[str], srcarch: str) -> list[str]:
    """Those that a folder's Kconfig files define and its makefiles use, or a file's own."""
    names: list[str] = []
    for path in paths:
        folder = "" if path == "." else f"{path}/"
        files = [path] * (path in source) or [
            each
            for each in source.listing
            if each.startswith(folder) and (is_makefile(each) or "Kconfig" in each)
        ]
        if path.endswith((".c", ".S")):
            names += options_in(build_condition(source, path, srcarch) or "")
        for file, text in read_texts(source, files).items():
            if "Kconfig" in file:
                names += [rest for _, _, word, rest in statements(text) if word in DEFINERS]
            else:
                names += OPTION.findall(text)
    return list(dict.fromkeys(names))
