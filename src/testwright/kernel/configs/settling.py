"""Puts questions about one source to the kernel's own `conf`."""

import functools
import threading
from collections.abc import Mapping, Sequence
from importlib import resources

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.configure import conf_inputs, guest_needs, run_conf
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.options import (
    Resolution,
    build_condition,
    format_config,
    holds,
    parse_config,
    satisfy,
)
from testwright.kernel.options.forecast import Forecast
from testwright.kernel.options.kconfig import Kconfig
from testwright.kernel.options.outlook import BlockedError
from testwright.kernel.options.resolution import foresee
from testwright.kernel.source import Snapshot

Config = dict[str, str]

# A check's guest has these for its call driver. A smoke test does without.
_FOR_CHECKS_ONLY = ("KUNIT", "GCOV_KERNEL", "DEBUG_FS", "DEBUG_FS_ALLOW_ALL")
# Reading them takes seconds, and each step of a run wants the same.
_latest_kconfig: dict[tuple[str, str], Kconfig] = {}
_reading = threading.Lock()


class Settler:
    """All that calls `conf` raises `BuildFailure` if it refuses the Kconfig files."""

    def __init__(self, builder: Builder, snapshot: Snapshot) -> None:
        self.builder = builder
        self.snapshot = snapshot
        self.source = builder.source(snapshot)
        self.inputs = conf_inputs(self.source)
        self.fragments = parse_config("\n".join(builder.options.fragments))

    @functools.cached_property
    def kconfig(self) -> Kconfig:
        key = self.inputs, self.builder.options.source_arch
        with _reading:
            if key not in _latest_kconfig:
                _latest_kconfig.clear()
                _latest_kconfig[key] = Kconfig(self.source, key[1])
            return _latest_kconfig[key]

    def make(self, target: str, start: Mapping[str, str] = {}) -> Config:
        return run_conf(self.builder, self.snapshot, self.inputs, target, format_config(start))

    def settle(self, proposal: Mapping[str, str]) -> Config:
        return self.make("olddefconfig", proposal)

    def with_values(self, config: Config, values: Mapping[str, str]) -> Config:
        """As merging a fragment does: nothing is turned on for their sake."""
        if not lacking(config, values):
            return config
        # They go last, since of a choice's members conf takes the last that is on.
        rest = {name: value for name, value in config.items() if name not in values}
        return self.settle(rest | dict(values))

    def satisfy(
        self, config: Config, wishes: Sequence[str], pinned: Mapping[str, str] = {}
    ) -> Resolution:
        if all(holds(wish, config) for wish in wishes):
            return Resolution(config, {}, {})
        held = {name: value for name, value in pinned.items() if config.get(name, "n") == value}
        arch = self.builder.options.source_arch
        return satisfy(self.source, arch, config, wishes, held, self.settle, self.kconfig)

    def builds(self, file: str, config: Config) -> bool:
        arch = self.builder.options.source_arch
        condition = build_condition(self.source, file, arch) if file in self.source else None
        return condition is not None and holds(condition, config)

    def forecast(self, config: Config) -> Forecast:
        return Forecast(self.kconfig, config, dict(config), {}, {}, set())

    def foresee(self, config: Config, wish: str) -> Forecast | None:
        """What it would take, without asking `conf`. None if it cannot be done."""
        try:
            return foresee(self.forecast(config), wish, [], {})
        except BlockedError:
            return None

    @functools.cached_property
    def boot_needs(self) -> Config:
        needs = {
            name: value
            for name, value in guest_needs(self.builder.options).items()
            if value != "n" and name not in _FOR_CHECKS_ONLY and name in self.kconfig.options
        }
        own = resources.files(__package__).joinpath("bootable.config")
        return needs | parse_config(own.read_text())

    def bootable(self, config: Config) -> Resolution:
        return self.satisfy(config, wishes_for(self.boot_needs))

    def recipe(self, config: Mapping[str, str]) -> Recipe:
        key = self.builder.context.artifacts.put(format_config(config).encode())
        return Recipe(source=self.snapshot, config=key, bare=True)

    def stored(self, key: str) -> Config:
        return parse_config(self.builder.context.artifacts.get(key).decode())


def lacking(config: Mapping[str, str], values: Mapping[str, str]) -> Config:
    return {name: value for name, value in values.items() if config.get(name, "n") != value}


def wishes_for(values: Mapping[str, str]) -> list[str]:
    # The .config of an empty number reads CONFIG_X=, which is no expression.
    return [f"{name}={value}" for name, value in values.items() if value]
