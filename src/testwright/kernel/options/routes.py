"""The ways to meet one elementary need, read off an option's definition."""

from collections.abc import Mapping
from typing import NamedTuple

from testwright.kernel.options.expression import (
    MODULE,
    RELATIONS,
    YES,
    And,
    Compare,
    Expression,
    Not,
    Or,
    as_number,
    negate,
    two_valued,
    value_of,
)
from testwright.kernel.options.kconfig import Kconfig, Option

_SWITCHES = ("bool", "tristate")


class Route(NamedTuple):
    """First bring `needs` up to `level`, then answer the prompts in `settings`."""

    needs: Expression
    level: int
    settings: Mapping[str, str] = {}


def plain(need: Compare, kconfig: Kconfig) -> tuple[Expression, int] | None:
    """A comparison of tristates, said with names alone where it can be."""
    left, relation, right = need.left, need.relation, need.right
    if left not in kconfig.options and right in kconfig.options and relation in ("=", "!="):
        left, right = right, left
    match relation, right:
        case "=", "y":
            return left, YES
        case "!=", "n":
            return left, MODULE
        case ("=", "n") | ("!=", "y"):
            return Not(left), YES
        case "!=", "m":
            return Or((left, Not(left))), YES
    if right in kconfig.options and kconfig.options[right].kind in _SWITCHES:
        both_sides: dict[str, Expression] = {"=": And((left, right)), ">=": left, "<=": right}
        if relation in both_sides:
            return both_sides[relation], YES
    return None


def is_never(need: Expression) -> bool:
    """Whether it is false in every configuration, like the prompt of an option that has none."""
    if isinstance(need, And | Or):
        return (any if isinstance(need, And) else all)(map(is_never, need.terms))
    return need == "n"


def to_turn_on(option: Option, level: int) -> list[Route]:
    """Every route honours the option's own dependencies, which `select` would not."""
    needed = level if option.kind == "tristate" else MODULE
    if option.kind not in _SWITCHES:
        return [Route(condition, needed) for _, condition in option.defaults]
    routes = []
    if option.visibility != Or(()):
        siblings = option.choice.members if option.choice else []
        settings = {sibling.name: "n" for sibling in siblings}
        settings[option.name] = "y" if level == YES else "m"
        offered = option.choice.visibility if option.choice else "y"
        routes.append(Route(And((option.visibility, offered)), needed, settings))
    if option.choice:
        return routes
    overruled: list[Expression] = []
    for value, condition in option.defaults:
        if value != "n":
            routes.append(Route(And((condition, value, *overruled)), needed))
        if value != "y":
            overruled.append(Or((two_valued(negate(condition)), value)))
    for cause in option.selections + option.implications:
        routes.append(Route(And((option.dependency, cause)), needed))
    return routes


def to_turn_off(option: Option) -> list[Route]:
    unselected = negate(Or(option.selections))
    unavailable = Route(And((unselected, negate(option.dependency))), YES)
    if option.choice:
        others = [member.name for member in option.choice.members if member is not option]
        return [*(Route(other, YES) for other in others), unavailable]
    defaults = [And((condition, value)) for value, condition in option.defaults]
    routes = [Route(And((unselected, negate(Or((*defaults, *option.implications))))), YES)]
    if option.visibility != Or(()):
        answerable = And((two_valued(unselected), option.visibility))
        routes.insert(0, Route(answerable, MODULE, {option.name: "n"}))
    return [*routes, unavailable]


def to_compare(option: Option, need: Compare, values: Mapping[str, str]) -> list[Route]:
    """Answer the option's prompt with the nearest value that fits, or reach a default that does."""
    wanted = value_of(need.right, values)
    number = as_number(wanted)
    if option.kind in ("int", "hex") and number is not None:
        related = RELATIONS[need.relation]
        fitting = next(n for n in (number, number + 1, number - 1) if related(n, number))
        wanted = hex(fitting) if option.kind == "hex" else str(fitting)
    elif need.relation != "=":
        return []
    needs = And((option.visibility, "MODULES" if wanted == "m" else "y"))
    return [
        Route(needs, MODULE, {option.name: wanted}),
        *(
            Route(condition, MODULE)
            for value, condition in option.defaults
            if isinstance(value, str) and value_of(value, values) == wanted
        ),
    ]
