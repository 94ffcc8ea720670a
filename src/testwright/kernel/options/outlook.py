"""Sizes up needs from one configuration, without working out their side effects."""

import math
from collections.abc import Mapping

from testwright.kernel.options.expression import (
    MODULE,
    YES,
    And,
    Compare,
    Expression,
    Not,
    Or,
    evaluate,
    is_constant,
    render,
)
from testwright.kernel.options.forecast import Forecast
from testwright.kernel.options.routes import Route, plain, to_compare, to_turn_off, to_turn_on

LAST_RESORT = "COMPILE_TEST"


class BlockedError(Exception):
    """`clause` can follow "FOO depends on"; `reason` stands alone."""

    def __init__(self, clause: str, reason: str) -> None:
        super().__init__(reason)
        self.clause = clause
        self.reason = reason


def blocked(subject: str, predicate: str) -> BlockedError:
    return BlockedError(f"{subject}, which {predicate}", f"{subject} {predicate}")


class Outlook:
    def __init__(self, state: Forecast, pinned: Mapping[str, str], *, last_resort: bool) -> None:
        self._kconfig = state.kconfig
        self._values = state.values
        self._pinned = pinned
        self._last_resort = last_resort
        self._costs: dict[tuple[Expression, int], float] = {}

    def obstacle(self, need: str | Not | Compare, level: int) -> BlockedError | None:
        """What rules out an unmet need at first sight."""
        name, srcarch = _subject(need), self._kconfig.srcarch
        if is_constant(name):
            return blocked(render(need), "is never true")
        if name not in self._kconfig.options:
            return BlockedError(
                f"{name}, which {srcarch} does not have", f"there is no option {name} for {srcarch}"
            )
        if name in self._pinned and evaluate(need, self._pinned) < level:
            return blocked(render(need), f"conflicts with the required {name}={self._pinned[name]}")
        option, values = self._kconfig.options[name], self._values
        probes = any(entry.probes_toolchain for entry in option.entries)
        # `conf` writes down every prompt that it shows, so here a probe must have hidden it.
        if probes and name not in values and evaluate(option.visibility, values):
            return BlockedError(
                f"{name}, which the toolchain does not support",
                f"the toolchain does not support {name}",
            )
        if need == LAST_RESORT and not self._last_resort:
            return blocked(name, "is held back")
        return None

    def routes(self, need: str | Not | Compare, level: int) -> list[Route]:
        option = self._kconfig.options[_subject(need)]
        if isinstance(need, Compare):
            return to_compare(option, need, self._values)
        return to_turn_off(option) if isinstance(need, Not) else to_turn_on(option, level)

    def cost(self, need: Expression, level: int) -> float:
        """About how many options must change; infinite if that cannot work."""
        if isinstance(need, And):
            total = 0.0
            for term in need.terms:
                total += self.cost(term, level)
                if total == math.inf:
                    break
            return total
        if evaluate(need, self._values) >= level:
            return 0
        if isinstance(need, Or):
            return min((self.cost(term, level) for term in need.terms), default=math.inf)
        if isinstance(need, Compare) and (simpler := plain(need, self._kconfig)):
            return self.cost(*simpler)
        if need == "m" and level == MODULE:
            return self.cost("MODULES", YES)
        if (need, level) not in self._costs:
            self._costs[need, level] = math.inf  # also ends cycles
            if not self.obstacle(need, level):
                self._costs[need, level] = self._option_cost(need, level)
        return self._costs[need, level]

    def _option_cost(self, need: str | Not | Compare, level: int) -> float:
        cheapest = math.inf
        for route in self.routes(need, level):
            cost = self.cost(route.needs, route.level)
            # With nothing left to do and the need still unmet, a toolchain probe said no.
            if cost or route.settings:
                cheapest = min(cheapest, cost)
            if route.settings and cost < math.inf:
                break
        if isinstance(need, Not):
            # Turning off what the configuration came with is a bigger step than adding to it.
            return cheapest + 5
        # What an option selects also tells how big it is, and keeps i915 from being a means.
        entries = self._kconfig.options[_subject(need)].entries
        selected = {name for entry in entries for name in entry.selects}
        return cheapest + 1 + sum(not evaluate(name, self._values) for name in selected)


def _subject(need: str | Not | Compare) -> str:
    return need if isinstance(need, str) else need.name if isinstance(need, Not) else need.left
