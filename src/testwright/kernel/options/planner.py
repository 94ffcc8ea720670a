"""Searches for the few answers that make a condition true without breaking others."""

import math
from collections.abc import Mapping
from typing import NamedTuple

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
_ROUTES_COMPARED = 3
_ROUTES_TRIED = 8
_MOST_FORECASTS = 400


class Promise(NamedTuple):
    """Something already true that must stay so, and what to call it in a refusal."""

    condition: Expression
    level: int
    label: str


class BlockedError(Exception):
    """`clause` can follow "FOO depends on"; `reason` stands alone."""

    def __init__(self, clause: str, reason: str) -> None:
        super().__init__(reason)
        self.clause = clause
        self.reason = reason


def _blocked(subject: str, predicate: str) -> BlockedError:
    return BlockedError(f"{subject}, which {predicate}", f"{subject} {predicate}")


class Planner:
    """Plans one wish. Rough costs put the routes in order, and forecasts decide among the best."""

    def __init__(self, start: Forecast, pinned: Mapping[str, str], *, last_resort: bool) -> None:
        self._start = start
        self._kconfig = start.kconfig
        self._pinned = pinned
        self._held = {n: v for n, v in pinned.items() if start.values.get(n, "n") == v}
        self._last_resort = last_resort
        self._costs: dict[tuple[Expression, int], float] = {}
        self._active: set[tuple[Expression, int]] = set()
        self._forecasts = 0

    def plan(self, wish: Expression, promises: tuple[Promise, ...]) -> Forecast:
        return self._meet(self._start, wish, MODULE, promises)

    def _meet(
        self, state: Forecast, need: Expression, level: int, promises: tuple[Promise, ...]
    ) -> Forecast:
        if evaluate(need, state.values) >= level:
            return state
        if isinstance(need, And):
            return self._meet_all(state, need, level, promises)
        if isinstance(need, Or):
            routes = [Route(term, level) for term in need.terms]
            return self._best(state, need, level, routes, promises)
        if isinstance(need, Compare) and (simpler := plain(need, self._kconfig)):
            return self._meet(state, *simpler, promises)
        if need == "m" and level == MODULE:
            return self._meet(state, "MODULES", YES, promises)
        if obstacle := self._obstacle(need, level):
            raise obstacle
        if (need, level) in self._active:
            raise _blocked(render(need), "depends on itself")
        self._active.add((need, level))
        try:
            return self._set_option(state, need, level, promises)
        finally:
            self._active.remove((need, level))

    def _meet_all(
        self, state: Forecast, need: And, level: int, promises: tuple[Promise, ...]
    ) -> Forecast:
        # The hopeless fails first, and what leaves a choice comes after what leaves none.
        terms = sorted(
            _conjuncts(need), key=lambda t: (self._cost(t, level) < math.inf, isinstance(t, Or))
        )
        for term in terms:
            state = self._meet(state, term, level, promises)
            promises = (*promises, Promise(term, level, render(term)))
        return state

    def _set_option(
        self, state: Forecast, need: str | Not | Compare, level: int, promises: tuple[Promise, ...]
    ) -> Forecast:
        if isinstance(need, str) and level == MODULE:
            try:
                return self._meet(state, need, YES, promises)
            except BlockedError:
                if self._kconfig.options[need].kind != "tristate":
                    raise
        return self._best(state, need, level, self._routes(need, level), promises)

    def _best(
        self,
        state: Forecast,
        need: Expression,
        level: int,
        routes: list[Route],
        promises: tuple[Promise, ...],
    ) -> Forecast:
        ranked = sorted(((self._route_cost(r), r) for r in routes), key=lambda pair: pair[0])
        outcomes: list[Forecast] = []
        failures: list[BlockedError] = []
        for cost, route in ranked[:_ROUTES_TRIED]:
            if failures and cost == math.inf:
                break
            if outcomes and cost > ranked[0][0] + 2:
                break
            try:
                outcomes.append(self._follow(state, need, level, route, promises))
            except BlockedError as failure:
                failures.append(failure)
            else:
                if route.settings or len(outcomes) == _ROUTES_COMPARED:
                    break
        if outcomes:
            return min(outcomes, key=lambda outcome: len(outcome.changed))
        if not failures:
            raise _blocked(render(need), f"nothing on {self._kconfig.srcarch} can turn on")
        raise failures[0]

    def _follow(
        self,
        state: Forecast,
        need: Expression,
        level: int,
        route: Route,
        promises: tuple[Promise, ...],
    ) -> Forecast:
        subject = render(need)
        try:
            state = self._meet(state, route.needs, route.level, promises)
        except BlockedError as error:
            if isinstance(need, Or):
                raise
            raise BlockedError(error.clause, f"{subject} depends on {error.clause}") from None
        if route.settings:
            self._forecasts += 1
            if self._forecasts > _MOST_FORECASTS:
                raise _blocked(subject, "took too long to work out")
            state = state.assign(route.settings)
            for name, value in self._held.items():
                if state.values.get(name, "n") != value:
                    raise _blocked(subject, f"conflicts with the required {name}={value}")
            for promise in promises:
                if evaluate(promise.condition, state.values) < promise.level:
                    raise _blocked(subject, f"conflicts with {promise.label}")
        if evaluate(need, state.values) < level:
            raise _blocked(subject, "is decided by the toolchain or by other options")
        return state

    def _obstacle(self, need: str | Not | Compare, level: int) -> BlockedError | None:
        """What rules out an unmet need at first sight."""
        name, srcarch = _subject(need), self._kconfig.srcarch
        if is_constant(name):
            return _blocked(render(need), "is never true")
        if name not in self._kconfig.options:
            return BlockedError(
                f"{name}, which {srcarch} does not have", f"there is no option {name} for {srcarch}"
            )
        if name in self._pinned and evaluate(need, self._pinned) < level:
            return _blocked(
                render(need), f"conflicts with the required {name}={self._pinned[name]}"
            )
        if need == LAST_RESORT and not self._last_resort:
            return _blocked(name, "is held back")
        return None

    def _routes(self, need: str | Not | Compare, level: int) -> list[Route]:
        option = self._kconfig.options[_subject(need)]
        if isinstance(need, Compare):
            return to_compare(option, need, self._start.values)
        return to_turn_off(option) if isinstance(need, Not) else to_turn_on(option, level)

    def _route_cost(self, route: Route) -> float:
        return self._cost(route.needs, route.level)

    def _cost(self, need: Expression, level: int) -> float:
        """About how many options must change from the start; infinite if that cannot work."""
        if isinstance(need, And):
            total = 0.0
            for term in need.terms:
                total += self._cost(term, level)
                if total == math.inf:
                    break
            return total
        if evaluate(need, self._start.values) >= level:
            return 0
        if isinstance(need, Or):
            return min((self._cost(term, level) for term in need.terms), default=math.inf)
        if isinstance(need, Compare) and (simpler := plain(need, self._kconfig)):
            return self._cost(*simpler)
        if need == "m" and level == MODULE:
            return self._cost("MODULES", YES)
        if (need, level) not in self._costs:
            self._costs[need, level] = math.inf  # also ends cycles
            if not self._obstacle(need, level):
                self._costs[need, level] = self._option_cost(need, level)
        return self._costs[need, level]

    def _option_cost(self, need: str | Not | Compare, level: int) -> float:
        cheapest = math.inf
        for route in self._routes(need, level):
            cost = self._route_cost(route)
            # With nothing left to do and the need still unmet, a toolchain probe said no.
            if cost or route.settings:
                cheapest = min(cheapest, cost)
            if route.settings and cost < math.inf:
                break
        # Turning off what the configuration came with is a bigger step than adding to it.
        return cheapest + (5 if isinstance(need, Not) else 1)


def _subject(need: str | Not | Compare) -> str:
    return need if isinstance(need, str) else need.name if isinstance(need, Not) else need.left


def _conjuncts(need: Expression) -> list[Expression]:
    if isinstance(need, And) or (isinstance(need, Or) and len(need.terms) == 1):
        return [conjunct for term in need.terms for conjunct in _conjuncts(term)]
    return [need]
