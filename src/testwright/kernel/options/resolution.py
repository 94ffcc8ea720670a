"""Makes wishes come true in a configuration: plans them, then lets the kernel's `conf` judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from testwright.kernel.options.dotconfig import holds
from testwright.kernel.options.expression import MODULE, parse, two_valued
from testwright.kernel.options.forecast import Forecast
from testwright.kernel.options.kconfig import Kconfig
from testwright.kernel.options.outlook import LAST_RESORT, BlockedError
from testwright.kernel.options.planner import Planner, Promise
from testwright.kernel.options.source import Source

Settle = Callable[[Mapping[str, str]], dict[str, str]]


@dataclass(frozen=True)
class Resolution:
    """The settled configuration, what was set to reach it, and why each other wish failed."""

    config: dict[str, str]
    assigned: dict[str, str]
    refused: dict[str, str]


def satisfy(
    source: Source,
    srcarch: str,
    config: Mapping[str, str],
    wishes: Sequence[str],
    pinned: Mapping[str, str],
    settle: Settle,
    kconfig: Kconfig | None = None,
) -> Resolution:
    """Change a settled configuration so that the wishes hold, the earlier ones first.

    `settle` runs `make olddefconfig` on a proposal. `pinned` options keep their values.
    `kconfig` saves reading the source's again.
    """
    if all(holds(wish, config) for wish in wishes):
        return Resolution(dict(config), {}, {})
    resolver = _Resolver(kconfig or Kconfig(source, srcarch), config, pinned, settle)
    resolver.grant(list(dict.fromkeys(wishes)))
    refused = {w: why for w, why in resolver.refused.items() if not holds(w, resolver.config)}
    return Resolution(resolver.config, resolver.assigned, refused)


class _Resolver:
    def __init__(
        self, kconfig: Kconfig, config: Mapping[str, str], pinned: Mapping[str, str], settle: Settle
    ) -> None:
        self._kconfig = kconfig
        self._pinned = pinned
        self._settle = settle
        self._granted: list[str] = []
        self.config = dict(config)
        self.assigned: dict[str, str] = {}
        self.refused: dict[str, str] = {}

    def grant(self, wishes: list[str]) -> None:
        """All at once if `conf` agrees with the plan; otherwise by halves, to find who fails."""
        settings, refused = self._plan(self.config, wishes)
        planned = [wish for wish in wishes if wish not in refused]
        settled = self._apply(self.config, settings)
        objection = self._objection(settled, planned)
        if objection and len(wishes) > 1:
            self.grant(wishes[: len(wishes) // 2])
            self.grant(wishes[len(wishes) // 2 :])
            return
        if objection:
            # The result shows what the forecast had to guess, such as the toolchain's answers.
            more, refused = self._plan(settled, wishes)
            settings |= more
            settled = self._apply(settled, more)
            if objection := self._objection(settled, wishes):
                self.refused[wishes[0]] = refused.get(wishes[0], objection)
                return
        self.config = settled
        self.assigned |= settings
        self.refused |= refused
        self._granted += planned

    def _apply(self, config: dict[str, str], settings: dict[str, str]) -> dict[str, str]:
        proposal = {**config, **settings, **self._pinned}
        return self._settle(proposal) if settings else config

    def _objection(self, settled: Mapping[str, str], wishes: list[str]) -> str | None:
        for name, value in self._pinned.items():
            if self.config.get(name, "n") == value != settled.get(name, "n"):
                return f"it conflicts with the required {name}={value}"
        for earlier in self._granted:
            if not holds(earlier, settled):
                return f"it conflicts with {earlier}"
        for wish in wishes:
            if not holds(wish, settled):
                return f"the kernel's own configuration step did not accept {wish}"
        return None

    def _plan(
        self, config: Mapping[str, str], wishes: list[str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The settings to propose, and the wishes that none can meet."""
        state = Forecast(self._kconfig, {**config, **self._pinned}, dict(config), {}, {}, set())
        granted = list(self._granted)
        refused = {}
        for wish in wishes:
            try:
                state = foresee(state, wish, granted, self._pinned)
                granted.append(wish)
            except BlockedError as error:
                refused[wish] = error.reason
        settings = state.declined | state.assigned
        if settings.get(LAST_RESORT) == "y" and not holds("WERROR", state.values):
            settings["WERROR"] = "n"  # it defaults to COMPILE_TEST
        return {n: v for n, v in settings.items() if n not in self._pinned}, refused


def foresee(
    state: Forecast, wish: str, earlier: Sequence[str], pinned: Mapping[str, str]
) -> Forecast:
    """The state once a wish holds beside the earlier ones. Raises `BlockedError`."""
    condition, promises = _promise(wish).condition, tuple(map(_promise, earlier))
    try:
        return Planner(state, pinned, last_resort=False).plan(condition, promises)
    except BlockedError:
        return Planner(state, pinned, last_resort=True).plan(condition, promises)


def _promise(wish: str) -> Promise:
    return Promise(two_valued(parse(wish)), MODULE, wish)
