"""Student's t distribution, which the standard library lacks."""

import math
from statistics import NormalDist

# From here on it is the normal distribution, to the digits that matter.
_ALMOST_NORMAL = 1e6
_MOST_TERMS = 10_000


def tail(t: float, freedom: float) -> float:
    """The chance of a value above `t`."""
    if freedom > _ALMOST_NORMAL:
        return NormalDist().cdf(-t)
    beyond = _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t)) / 2
    return beyond if t > 0 else 1 - beyond


def critical(chance: float, freedom: float) -> float:
    """The value whose `tail` is `chance`, which is below a half."""
    low, high = 0.0, 2.0
    while tail(high, freedom) > chance:
        low, high = high, 2 * high
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if tail(middle, freedom) > chance else (low, middle)
    return high


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Regularised, by its continued fraction, which converges quickly below about the mean."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    fraction, upper, lower = 1.0, 1.0, 0.0
    for index in range(1, _MOST_TERMS):
        m = index // 2
        rise = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = rise * x / ((a + index - 1) * (a + index))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
