"""Sets the call chains that perf sampled on two kernels against each other."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from testwright.records.benchmarks import HotSpot, Profile, Stack

Chains = Counter[tuple[str, ...]]
"""Samples by call chain, the outermost function first."""
USER_SPACE = "[user space]"

_FRAME = re.compile(r"^\s+([0-9a-f]+) (.+)$")
# What the compiler adds to the name of a copy or a part of a function.
_CLONE = re.compile(r"(\.(isra|constprop|part|cold|llvm|lto_priv)(\.\d+)?)+$")
_MOST_HOT_SPOTS = 12
_DEEPEST = 60
_SMALLEST_SHARE = 0.001


def fold(script: str) -> Chains:
    """Reads `perf script -F ip,sym`: the frames of a sample, the innermost first, and a gap."""
    chains: Chains = Counter()
    for sample in script.split("\n\n")[:-1] if script else []:
        frames = filter(None, map(_FRAME.match, sample.split("\n")))
        # The kernel has the upper half of the addresses.
        names = [_CLONE.sub("", frame[2]) for frame in frames if int(frame[1], 16) >> 63]
        chains[tuple(reversed(names[:_DEEPEST])) or (USER_SPACE,)] += 1
    return chains


def profile_of(base: Chains, head: Chains) -> Profile:
    own = [_by_leaf(chains) for chains in (base, head)]
    spots = [HotSpot(function=f, base=own[0][f], head=own[1][f]) for f in own[0] + own[1]]
    spots.sort(key=lambda spot: (not stands_out(spot), spot.base - spot.head))
    grown = [spot for spot in spots if stands_out(spot)][: _MOST_HOT_SPOTS // 2]
    busiest = sorted((spot for spot in spots if spot not in grown), key=lambda spot: -spot.head)
    return Profile(hot_spots=(grown + busiest)[:_MOST_HOT_SPOTS], stacks=_pruned(base, head))


def stands_out(spot: HotSpot) -> bool:
    """Whether it grew by more than chance would make it."""
    return spot.head - spot.base > 3 * math.sqrt(spot.head + spot.base)


def growth_under(profile: Profile, names: Sequence[str]) -> Mapping[str, int]:
    """The further samples in each of those functions, and in what it calls outside the others."""
    growth: Counter[str] = Counter()
    for stack in profile.stacks:
        if inner := next((frame for frame in reversed(stack.frames) if frame in names), None):
            growth[inner] += stack.head - stack.base
    return growth


def _by_leaf(chains: Chains) -> Counter[str]:
    own: Counter[str] = Counter()
    for frames, count in chains.items():
        own[frames[-1]] += count
    return own


def _pruned(base: Chains, head: Chains) -> list[Stack]:
    """A call that is too rare to be drawn counts for its caller."""
    under: Chains = Counter()
    for frames, count in (base + head).items():
        for depth in range(1, len(frames) + 1):
            under[frames[:depth]] += count
    least = _SMALLEST_SHARE * (base.total() + head.total())
    kept: dict[tuple[str, ...], Stack] = {}
    for frames in sorted(base + head):
        depth = max(sum(under[frames[: n + 1]] >= least for n in range(len(frames))), 1)
        stack = kept.setdefault(frames[:depth], Stack(frames=list(frames[:depth]), base=0, head=0))
        stack.base += base[frames]
        stack.head += head[frames]
    return list(kept.values())
