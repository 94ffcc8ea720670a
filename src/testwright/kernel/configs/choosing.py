"""Decides which configurations to try on a change, and settles each with the kernel's `conf`."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from testwright.kernel.configs import pairwise
from testwright.kernel.configs.dependencies import Risk, Suspect
from testwright.kernel.configs.scope import Scope
from testwright.kernel.configs.settling import Config, Settler, lacking, wishes_for
from testwright.kernel.options import holds, parse_config
from testwright.kernel.options.forecast import Forecast
from testwright.kernel.options.outlook import BlockedError
from testwright.kernel.options.resolution import foresee
from testwright.records.configs import Dependency, Kind

KINDS: tuple[Kind, ...] = ("minimal", "pairwise", "default", "maximal", "random")
_SMALL_KINDS: tuple[Kind, ...] = ("minimal", "pairwise")
_MOST_VARIED = 4
_MOST_SUSPECTS = 12
_MOST_CONDITIONS = 30
_PAIRWISE_ROWS, _RANDOM_ONES = 10, 1
# New warnings are reported as warnings, and old ones must not stop a build.
_ALWAYS = {"WERROR": "n"}


class Request(BaseModel):
    kinds: list[Kind] = []
    """With none: all, but of the large ones only the affected files are compiled."""
    count: int | None = None
    seed: int = 0
    objects_only: bool = False
    budget: float | None = None


class Candidate(BaseModel):
    name: str
    kind: Kind
    whole: bool
    """Whether it is linked and booted too."""
    values: dict[str, str] = {}
    wishes: list[str] = []
    """After the values, as far as they can hold."""
    seed: int = 0


class Choice(BaseModel):
    candidates: list[Candidate] = []
    depends_on: list[Dependency] = []
    pairs: list[dict[str, str]] = []
    notes: list[str] = []

    @property
    def varied(self) -> list[str]:
        return [each.option.removeprefix("CONFIG_") for each in self.depends_on]


class Settled(NamedTuple):
    config: Config
    added: Config
    dropped: Config


def choose(settler: Settler, scope: Scope, suspects: Sequence[Suspect], request: Request) -> Choice:
    kinds = [kind for kind in KINDS if kind in (request.kinds or KINDS)]
    choice, oracle = Choice(), _Oracle(settler, scope)
    values: dict[str, list[str]] = {}
    left_out = []
    for suspect in [each for each in suspects if each.risk < Risk.REMOTE][:_MOST_SUSPECTS]:
        kind = settler.kconfig.options[suspect.option].kind
        levels = "nym" if kind == "tristate" else "ny"
        possible = [value for value in levels if oracle.possible({suspect.option: value})]
        if len(possible) > 1 and len(values) < _MOST_VARIED:
            values[suspect.option] = possible
            name = f"CONFIG_{suspect.option}"
            choice.depends_on.append(Dependency(option=name, why=suspect.why, values=possible))
        elif len(possible) > 1:
            left_out.append(f"CONFIG_{suspect.option}")
    if left_out and "pairwise" in kinds:
        choice.notes.append(f"The pairwise set does not vary {', '.join(left_out)}.")
    pairs = pairwise.possible_pairs(values, oracle.possible)
    choice.pairs = [dict(sorted(pair)) for pair in pairs]

    files = [each for file, each in scope.units.items() if file in scope.files]
    wishes = list(dict.fromkeys([*files[:_MOST_CONDITIONS], scope.wanted]))
    options = settler.builder.options
    own: list[Kind] = ["default"] if options.config or options.defconfig else []
    for kind in kinds:
        whole = not request.objects_only and kind in (request.kinds or [*_SMALL_KINDS, *own])
        make = functools.partial(Candidate, kind=kind, whole=whole)
        if kind == "pairwise":
            smallest = [settle(settler, each).config for each in choice.candidates]
            given = [{name: each.get(name, "n") for name in values} for each in smallest]
            rows = pairwise.cover(values, pairs, oracle.possible, given)
            planned = oracle.with_all_parts(rows, smallest)[: request.count or _PAIRWISE_ROWS]
            choice.candidates += [
                make(name=f"pairwise-{number}", values=row, wishes=more)
                for number, (row, more) in enumerate(planned, 1)
            ]
        elif kind == "random":
            seeds = range(request.seed, request.seed + (request.count or _RANDOM_ONES))
            choice.candidates += [make(name=f"random-{n}", seed=n, wishes=wishes) for n in seeds]
        else:
            choice.candidates.append(make(name=kind, wishes=wishes))
    return choice


def settle(settler: Settler, candidate: Candidate) -> Settled:
    """Raises `BuildFailure`."""
    start = start_of(settler, candidate.kind, candidate.seed)
    asked = settler.fragments | candidate.values
    # The user's own configuration is tried as it is, and so a finding's repeats it.
    own = candidate.kind == "default" and settler.builder.options.config is not None
    wishes = [*wishes_for(asked), *(() if own else candidate.wishes)]
    resolution = settler.satisfy(start, wishes, settler.fragments)
    added = lacking(start, resolution.assigned)
    return Settled(
        config=resolution.config,
        added={name: value for name, value in added.items() if name not in asked},
        dropped=lacking(resolution.config, asked),
    )


def start_of(settler: Settler, kind: Kind, seed: int = 0, *, fragments: bool = True) -> Config:
    options, fixed = settler.builder.options, _ALWAYS
    if kind == "minimal":
        start = settler.make("tinyconfig")
    elif kind == "pairwise":  # most of them then boot as they are, and need no second kernel
        start = settler.bootable(settler.make("tinyconfig")).config
    elif kind == "maximal":
        start = settler.make("allyesconfig")
    elif kind == "random":
        start = settler.make(f"randconfig KCONFIG_SEED={seed}")
    elif options.config is None:
        start = settler.make(options.defconfig or "defconfig")
    else:
        start, fixed = settler.settle(parse_config(options.config)), {}
    return settler.with_values(start, fixed | (settler.fragments if fragments else {}))


class _Oracle:
    """Foresees which values can hold together with some part of the change."""

    def __init__(self, settler: Settler, scope: Scope) -> None:
        self._pinned, self._wanted = settler.fragments, scope.wanted
        conditions = dict.fromkeys(part.condition for part in scope.parts)
        self._conditions = [each for each in conditions if each != "n"][:_MOST_CONDITIONS]
        self._states: dict[tuple[str, ...], Forecast | None] = {
            (): settler.forecast(start_of(settler, "pairwise"))
        }

    def possible(self, row: Mapping[str, str]) -> bool:
        return self._after((*wishes_for(row), self._wanted)) is not None

    def with_all_parts(
        self, rows: list[pairwise.Row], earlier: list[Config]
    ) -> list[tuple[pairwise.Row, list[str]]]:
        """Each row compiles what it can of the change, and more rows follow for what is left."""
        left = [each for each in self._conditions if not any(holds(each, c) for c in earlier)]
        planned = []
        waiting = list(rows)
        while waiting or (left := [each for each in left if self._after((each,))]):
            row = waiting.pop(0) if waiting else {}
            fixed = tuple(wishes_for(row))
            wishes: list[str] = []
            for condition in dict.fromkeys([*left, *self._conditions]):
                if self._after((*fixed, *wishes, condition)):
                    wishes.append(condition)
            left = [each for each in left if each not in wishes]
            planned.append((row, wishes))
        return planned

    def _after(self, wishes: tuple[str, ...]) -> Forecast | None:
        if wishes not in self._states:
            state = None
            if before := self._after(wishes[:-1]):
                with contextlib.suppress(BlockedError):
                    state = foresee(before, wishes[-1], wishes[:-1], self._pinned)
            self._states[wishes] = state
        return self._states[wishes]
