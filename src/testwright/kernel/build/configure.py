"""Works out the .config of each side. The kernel's own `conf` has the last word."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from importlib import resources

from pydantic import BaseModel

from testwright.errors import UsageError
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions, Recipe, digest
from testwright.kernel.options import format_config, holds, parse_config, satisfy
from testwright.kernel.source import Snapshot, SourceTree

# The files that decide what `conf` answers.
_CONF_INPUT = re.compile(r"Kconfig|^scripts/|^kernel/configs/|/configs/|^(arch/\w+/)?Makefile$")
_SANITIZERS = {"KASAN": "y", "UBSAN": "y"}


class Configuration(BaseModel):
    text: str
    assigned: dict[str, str]
    """The options that were set for the sake of the wishes."""
    refused: dict[str, str]
    """Why, for each wish that does not hold."""
    ignored: list[str]
    """Lines of the user's fragments that did not survive, and sanitizers that did not."""


def check_defconfig(source: SourceTree, options: BuildOptions) -> None:
    folder = f"arch/{options.machine.kernel.source_arch}/configs/"
    known = [p.removeprefix(folder) for p in source.listing if p.startswith(folder)]
    targets = ["defconfig", "tinyconfig", *(n for n in known if n.endswith("_defconfig"))]
    if options.defconfig and options.defconfig not in targets:
        raise UsageError(
            f"this tree has no defconfig {options.defconfig!r}", f"use one of {', '.join(targets)}"
        )


def conf_inputs(source: SourceTree) -> str:
    """Equal for two sources on which `conf` answers alike."""
    return digest(sorted(item for item in source.listing.items() if _CONF_INPUT.search(item[0])))


def run_conf(
    builder: Builder, snapshot: Snapshot, inputs: str, target: str, start: str
) -> dict[str, str]:
    """What a make target, with any variables after it, makes of a .config. Raises `BuildFailure`.

    `inputs` are the source's `conf_inputs`.
    """
    key = digest(builder.toolchain, inputs, target, start)
    with builder.context.cache.entry("config", key) as entry:
        if not (entry / "settled").exists():
            builder.context.progress("Configuring")
            config = builder.context.artifacts.put(start.encode())
            with builder.workspace(Recipe(source=snapshot, config=config)) as workspace:
                workspace.make(*target.split(), jobs=builder.jobs)
                (entry / "partial").write_bytes((workspace.build / ".config").read_bytes())
            (entry / "partial").rename(entry / "settled")
        return parse_config((entry / "settled").read_text())


def configure(
    builder: Builder,
    snapshot: Snapshot,
    wishes: Sequence[str] = (),
    given: Mapping[str, str] = {},
) -> Configuration:
    """Layer the start, the checks, `given`, the user's fragments and the guest's needs.

    Then make as many of the wishes hold as can. Raises `BuildFailure`.
    """
    source = builder.source(snapshot)
    options = builder.options
    inputs = conf_inputs(source)

    conf = functools.partial(run_conf, builder, snapshot, inputs)

    def settle(proposal: Mapping[str, str]) -> dict[str, str]:
        return conf("olddefconfig", format_config(dict(proposal)))

    if options.config is not None:
        start = _without_modules(parse_config(options.config))
    elif options.defconfig:
        start = _without_modules(conf(options.defconfig, ""))
    else:
        small = _shipped("small.config") | parse_config(options.machine.kernel.small_config)
        start = conf("tinyconfig", "") | small
        if not options.sanitizers:
            start |= _shipped("speed.config")
    detectors = {n: v for each in options.detectors for n, v in _shipped(f"{each}.config").items()}
    users = detectors | parse_config("\n".join(options.fragments))
    pinned = users | guest_needs(options)
    checks = _shipped("checks.config" if options.sanitizers else "unchecked.config")
    settled = settle(start | checks | dict(given) | pinned)

    # What is pinned may itself need options that the start lacks.
    needs = [name for name, value in pinned.items() if value in ("y", "m")]
    all_wishes = [*needs, *wishes]
    companions = options.machine.kernel.companions
    all_wishes += [name for wish in all_wishes for name in companions.get(wish, ())]
    key = digest(builder.toolchain, inputs, settled, all_wishes, pinned)
    with builder.context.cache.entry("wishes", key) as entry:
        if not (entry / "settled").exists():
            held = {
                name: value for name, value in pinned.items() if settled.get(name, "n") == value
            }
            arch = options.machine.kernel.source_arch
            resolution = satisfy(source, arch, settled, all_wishes, held, settle)
            answer = [resolution.config, resolution.assigned, resolution.refused]
            (entry / "partial").write_text(json.dumps(answer))
            (entry / "partial").rename(entry / "settled")
        config, assigned, refused = json.loads((entry / "settled").read_text())
    return Configuration(
        text=format_config(config),
        assigned=dict(given) | assigned,
        refused={w: refused.get(w, f"{w} is off") for w in wishes if not holds(w, config)},
        ignored=[
            f"CONFIG_{name}={value}" + (f" ({refused[name]})" if name in refused else "")
            for name, value in ((_SANITIZERS if options.sanitizers else {}) | users).items()
            if config.get(name, "n") != value
        ],
    )


def guest_needs(options: BuildOptions) -> dict[str, str]:
    return _shipped("guest.config") | parse_config(options.machine.kernel.config)


def _shipped(name: str) -> dict[str, str]:
    return parse_config(resources.files(__package__).joinpath(name).read_text())


def _without_modules(config: dict[str, str]) -> dict[str, str]:
    """No guest would load them, and a distribution's thousands take hours to build."""
    return {name: "n" if value == "m" else value for name, value in config.items()}
