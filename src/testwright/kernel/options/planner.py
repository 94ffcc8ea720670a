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
    render,
)
from testwright.kernel.options.forecast import Forecast
from testwright.kernel.options.outlook import BlockedError, Outlook, blocked
from testwright.kernel.options.routes import (
    Route,
    is_never,
    plain,
)

_ROUTES_COMPARED = 3
_ROUTES_TRIED = 8
_MOST_FORECASTS = 400
_DECIDED_ELSEWHERE = "is decided by the toolchain or by other options"
_NO_OTHER_WAY = ", and no alternative worked"


class Promise(NamedTuple):
    """Something already true that must stay so, and what to call it in a refusal."""

    condition: Expression
    level: int
    label: str


class Planner:
    """Plans one wish. Rough costs put the routes in order, and forecasts decide among the best."""

    def __init__(self, start: Forecast, pinned: Mapping[str, str], *, last_resort: bool) -> None:
        self._start = start
        self._kconfig = start.kconfig
        self._pinned = pinned
        self._held = {n: v for n, v in pinned.items() if start.values.get(n, "n") == v}
        self._last_resort = last_resort
        self._outlooks: dict[Forecast, Outlook] = {}
        self._active: set[tuple[Expression, int]] = set()
        self._forecasts = 0

    def plan(self, wish: Expression, promises: tuple[Promise, ...]) -> Forecast:
        state = self._meet(self._start, wish, MODULE, promises)
        return self._pruned(state, (*promises, Promise(wish, MODULE, render(wish))))

    def _pruned(self, state: Forecast, promises: tuple[Promise, ...]) -> Forecast:
        """Take back what a later step made needless: I2C for `PCI || I2C`, once PCI is on."""
        settings = dict(state.assigned.items() - self._start.assigned.items())
        for name in sorted(settings):
            if len(settings) > 1 and not self._kconfig.options[name].choice:
                fewer = {other: settings[other] for other in sorted(settings) if other != name}
                trial = self._start.assign(fewer)
                intact = all(trial.values.get(n, "n") == value for n, value in fewer.items())
                if intact and not self._broken(trial, promises):
                    state, settings = trial, fewer
        return state

    def _broken(self, state: Forecast, promises: tuple[Promise, ...]) -> str | None:
        for name, value in self._held.items():
            if state.values.get(name, "n") != value:
                return f"the required {name}={value}"
        unkept = (p for p in promises if evaluate(p.condition, state.values) < p.level)
        return next((promise.label for promise in unkept), None)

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
        if obstacle := self._outlook(state).obstacle(need, level):
            raise obstacle
        if (need, level) in self._active:
            raise blocked(render(need), "depends on itself")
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
            _conjuncts(need),
            key=lambda t: (self._outlook(state).cost(t, level) < math.inf, isinstance(t, Or)),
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
        if isinstance(need, str):
            # Every route shares these, and with them met it shows which has the least left to do.
            option = self._kconfig.options[need]
            shared = Route(option.dependency, level if option.kind == "tristate" else MODULE)
            state = self._prepare(state, need, shared, promises)
            if evaluate(need, state.values) >= level:
                return state
        return self._best(state, need, level, self._outlook(state).routes(need, level), promises)

    def _best(
        self,
        state: Forecast,
        need: Expression,
        level: int,
        routes: list[Route],
        promises: tuple[Promise, ...],
    ) -> Forecast:
        routes = [route for route in routes if not is_never(route.needs)]
        outlook = self._outlook(state)
        ranked = sorted(
            ((outlook.cost(r.needs, r.level), r) for r in routes), key=lambda pair: pair[0]
        )
        outcomes: list[Forecast] = []
        failures: list[BlockedError] = []
        for cost, route in ranked[:_ROUTES_TRIED]:
            if failures and cost == math.inf:
                break
            if outcomes and cost > ranked[0][0] + 4:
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
            unset = f"has no prompt, and nothing on {self._kconfig.srcarch} sets it"
            raise blocked(render(need), unset if isinstance(need, str) else _DECIDED_ELSEWHERE)
        first = failures[0]
        if (
            len(routes) > 1
            and not isinstance(need, Not)
            and not first.clause.endswith(_NO_OTHER_WAY)
        ):
            raise BlockedError(first.clause + _NO_OTHER_WAY, first.reason + _NO_OTHER_WAY)
        raise first

    def _follow(
        self,
        state: Forecast,
        need: Expression,
        level: int,
        route: Route,
        promises: tuple[Promise, ...],
    ) -> Forecast:
        subject = render(need)
        state = self._prepare(state, need, route, promises)
        if route.settings:
            self._forecasts += 1
            if self._forecasts > _MOST_FORECASTS:
                raise blocked(subject, "took too long to work out")
            state = state.assign(route.settings)
            if broken := self._broken(state, promises):
                raise blocked(subject, f"conflicts with {broken}")
        if evaluate(need, state.values) < level:
            raise blocked(subject, _DECIDED_ELSEWHERE)
        return state

    def _prepare(
        self, state: Forecast, need: Expression, route: Route, promises: tuple[Promise, ...]
    ) -> Forecast:
        try:
            return self._meet(state, route.needs, route.level, promises)
        except BlockedError as error:
            if isinstance(need, Or):
                raise
            raise BlockedError(error.clause, f"{render(need)} depends on {error.clause}") from None

    def _outlook(self, state: Forecast) -> Outlook:
        if state not in self._outlooks:
            self._outlooks[state] = Outlook(state, self._pinned, last_resort=self._last_resort)
        return self._outlooks[state]


def _conjuncts(need: Expression) -> list[Expression]:
    if isinstance(need, And) or (isinstance(need, Or) and len(need.terms) == 1):
        return [conjunct for term in need.terms for conjunct in _conjuncts(term)]
    return [need]
