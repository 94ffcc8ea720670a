"""Joins two-valued conditions and keeps them short.

These laws fail for Kconfig's own three-valued expressions, where `X || !X` is not always y.
"""

from collections.abc import Iterable

from testwright.kernel.options.expression import And, Expression, Or, negate


def all_of(*conditions: Expression) -> Expression:
    return _join(And, Or, "y", conditions)


def any_of(*conditions: Expression) -> Expression:
    joined = _join(Or, And, "n", conditions)
    if not isinstance(joined, Or):
        return joined
    first, *others = choices = [_terms(And, term) for term in joined.terms]
    shared = [term for term in first if all(term in other for other in others)]
    if not shared:
        return joined
    rests = (all_of(*(term for term in choice if term not in shared)) for choice in choices)
    return all_of(*shared, any_of(*rests))


def _terms(kind: type[And | Or], condition: Expression) -> tuple[Expression, ...]:
    return condition.terms if isinstance(condition, kind) else (condition,)


def _join(
    kind: type[And | Or], dual: type[And | Or], neutral: str, conditions: Iterable[Expression]
) -> Expression:
    terms = dict.fromkeys(t for c in conditions for t in _terms(kind, c) if t != neutral)
    if len(terms) <= 1:
        return next(iter(terms), neutral)
    decisive = negate(neutral)
    if decisive in terms or any(
        all(part in terms for part in _terms(kind, negate(term))) for term in terms
    ):
        return decisive
    kept = [t for t in terms if not (isinstance(t, dual) and any(p in terms for p in t.terms))]
    return kind(tuple(kept)) if len(kept) > 1 else kept[0]
