"""Runs more and more programs on both sides, steered by how near they come to the aim."""

import collections
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import structlog

from testwright.environments import clock
from testwright.kernel.programs import variants
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.mutate import Mutator, is_sound
from testwright.kernel.programs.program import Call, Program
from testwright.kernel.sides import Side, on_each
from testwright.kernel.stress.aim import NEAR, NEAR_WEIGHT, Aim, Places, Span
from testwright.kernel.stress.attempt import Attempt, Run
from testwright.kernel.stress.queues import Queue, Queued
from testwright.kernel.stress.rig import Rig
from testwright.kernel.stress.seeds import seeds_of

__all__ = ["Aim", "Entry", "Outcome", "Search"]

log = structlog.get_logger()

_BATCH, _BATCH_SECONDS = 96, 2
_SEED_COST = 0.025
_SOONER = 0.01
_PLAIN_COST = 0.01
_SECONDS_FOR_VARIANTS, _FEWEST_VARIANTS = 3, 6
_PROGRAMS_A_RESTORE = 1000
_MOST_ESSENTIAL_CALLS = 4
_MOST_BOUNDARIES, _MOST_SUGGESTIONS = 160, 120
_CALLS_A_COMPARISON = 3
_MOST_WAYS = 40
# Mutants without a new block, after which the search ends. A slow one counts as many.
_PATIENCE_WHEN_COVERED, _PATIENCE_INSIDE, _PATIENCE_OUTSIDE = 300, 2500, 800


@dataclass
class Outcome:
    attempt: Attempt
    runs: dict[Side, Run]
    spans: dict[Side, set[Span]] = field(default_factory=dict)
    """The aimed functions that it entered."""
    varied: int | None = None
    """The call that has a boundary value, if it was made so."""

    @property
    def program(self) -> Program:
        return self.attempt.program

    @property
    def complete(self) -> bool:
        return all(run.complete for run in self.runs.values())


@dataclass
class Entry:
    """A program that entered a block that no earlier one did."""

    program: Program
    calls: list[int]
    """Those that did, the nearest to the aim first."""
    weight: float
    inside: bool
    """Whether that block is in an aimed function."""
    cost: float
    """In seconds."""


class Search:
    essential_share, queued_share = 1.0, 0.75
    """The most of a batch that boundary values and comparisons near the aim, and all, may take."""
    observes = True
    """Whether a program that is kept ends by reading the state of what it touched."""

    def __init__(self, rigs: Mapping[Side, Rig], library: Library, aim: Aim, seed: int) -> None:
        self._rigs, self._library = rigs, library
        self._checks_rights = aim.checks_rights
        self.places = {side: Places(rig, aim, side) for side, rig in rigs.items()}
        self.entries: list[Entry] = []
        self.samples: list[Outcome] = []
        """Those that entered an aimed function, up to a limit."""
        self.ways: dict[frozenset[int], Program] = {}
        """A program for each set of blocks that a call took near the aim, up to a limit.

        A branch that only sets a variable has no block, and shows by the lack of another.
        """
        self.programs_run = 0
        self.ran_out = False
        self._chance = random.Random(seed)
        self._mutator = Mutator(library, self._chance)
        self._likely, self._others, self._essential, self._optional = (Queue() for _ in range(4))
        for queue, seeds in zip(
            (self._likely, self._others), seeds_of(library, rigs["head"], seed), strict=True
        ):
            for program in seeds:
                queue.add(Queued(Attempt(program), _SEED_COST))
        self._tried: set[int] = set()
        self._seen: dict[Side, set[int]] = {side: set() for side in rigs}
        self._varied: set[tuple[str, float, Span]] = set()
        self._suggested: collections.Counter[tuple[Side, int, int]] = collections.Counter()
        self._to_steer: dict[Program, Entry] = {}
        self._fruitless = 0
        self._batch_cost = _BATCH_SECONDS / 2
        """What the programs of a batch may be expected to cost, for it to take its time."""
        self._case_values = {library.constants.values.get(name) for name in library.nearby}

    @property
    def corpus(self) -> list[Program]:
        return [entry.program for entry in self.entries]

    @property
    def essential_left(self) -> int:
        """Programs without which the changed code's boundaries have not been tried."""
        nearest = max((entry.weight for entry in self.entries), default=0)
        return self._essential.count(min(nearest, NEAR_WEIGHT)) + self._likely.count() * (
            not self.samples
        )

    def run(
        self,
        seconds: float,
        *,
        watch: Callable[[Sequence[Outcome]], float | None] = lambda _: 0,
        covered: Callable[[], bool] = lambda: False,
        persist: bool = False,
    ) -> None:
        """`watch` sees each batch. It returns seconds to add, or None to end the search.

        Unless it is to `persist`, the search ends once nothing new appears.
        """
        deadline, self.ran_out = clock.now() + seconds, False
        while batch := self._next_batch():
            if (extra := watch(self._run(batch))) is None:
                return
            deadline += extra
            if not persist and self._is_spent(covered):
                return
            if clock.now() > deadline:
                self.ran_out = True
                return

    def try_out(self, *programs: Program) -> list[Outcome]:
        """From elsewhere, up to the first fault. The next `run` goes on from their new blocks."""
        self._tried.update(map(hash, programs))
        return self._run([Queued(Attempt(program), _SEED_COST) for program in programs])

    def _is_spent(self, covered: Callable[[], bool]) -> bool:
        if self._essential or self._likely or self._fruitless < _PATIENCE_WHEN_COVERED:
            return False
        if self.samples and covered():
            return True
        patience = _PATIENCE_INSIDE if self.samples else _PATIENCE_OUTSIDE
        return not self._others and self._fruitless >= patience

    def _next_batch(self) -> list[Queued]:
        """Of about the same duration, however slow its programs are."""
        batch: list[Queued] = []

        def take(source: Iterator[Queued], fill: float) -> None:
            """Until the batch is so full."""
            while (
                max(len(batch) / _BATCH, sum(each.cost for each in batch) / self._batch_cost) < fill
            ):
                if not (queued := next(source, None)):
                    return
                batch.append(queued)

        seeds = self._likely or self._others
        take(iter(self._essential), min(0.6 if self._likely else 1, self.essential_share))
        share = 1 if not self.entries or self._likely else 0.25 if self.samples else 0.5
        take(iter(seeds), share)
        take(iter(self._optional), self.queued_share)
        take(self._mutants(), 1)
        # A raised limit would hide that limit from all that run after it.
        return sorted(batch, key=lambda each: each.attempt.program.changes_settings)

    def _mutants(self) -> Iterator[Queued]:
        examples = self._library.examples[:60]
        parents = self.entries or [Entry(each, [], 1, False, _SEED_COST) for each in examples]
        worth = (entry.weight**2 / (entry.cost + _SEED_COST) for entry in parents)
        weights = list(itertools.accumulate(worth))
        for _ in range(4 * _BATCH if parents else 0):
            (parent,) = self._chance.choices(parents, cum_weights=weights)
            if self._is_new(program := self._mutator.mutated(parent.program, parent.calls)):
                self._fruitless += max(round(parent.cost / _PLAIN_COST), 1)
                yield Queued(Attempt(program, hasty=True), parent.cost)

    def _is_new(self, program: Program) -> bool:
        known = len(self._tried)
        self._tried.add(hash(program))
        return len(self._tried) > known

    def _run(self, batch: list[Queued]) -> list[Outcome]:
        attempts = [each.attempt for each in batch]
        started = clock.now()
        runs = on_each(lambda side: self._rigs[side].attempt(attempts), list(self._rigs))
        scale = min(_BATCH_SECONDS / (clock.now() - started), 2)
        self._batch_cost = min(max(self._batch_cost * scale, 8 * _SEED_COST), _BATCH_SECONDS)
        done = min(map(len, runs.values()))
        faulted = any(each[-1].fault for each in runs.values())
        worn = any(rig.since_reset > _PROGRAMS_A_RESTORE for rig in self._rigs.values())
        if faulted or worn or attempts[-1].program.changes_settings:
            on_each(lambda side: self._rigs[side].reset(), list(self._rigs))
        for side, each in runs.items():
            self.places[side].learn(block for run in each[:done] for block in run.blocks)
        outcomes = [
            Outcome(attempt, {side: each[index] for side, each in runs.items()}, varied=varied)
            for index, (attempt, _, _, varied) in enumerate(batch[:done])
        ]
        # What a fault cut off, or took along, is still to be tried.
        lost = [
            batch[index]
            for index, outcome in enumerate(outcomes[:-1] if faulted else [])
            if not outcome.complete and any(run.status == "lost" for run in outcome.runs.values())
        ]
        for queued in lost + batch[done:]:
            mutant = queued.attempt.hasty and queued.varied is None
            (self._optional if mutant else self._essential).add(queued)
        for outcome in outcomes:
            self._learn(outcome)
        self.programs_run += done
        return outcomes

    def _learn(self, outcome: Outcome) -> None:
        for side, run in outcome.runs.items():
            spans = (self.places[side][block].span for block in run.blocks)
            outcome.spans[side] = set(filter(None, spans))
        if not outcome.complete:
            return
        if outcome.attempt.comparisons:
            self._steer(outcome)
        elif any(outcome.spans.values()) and (outcome.varied is not None or len(self.samples) < 50):
            self.samples.append(outcome)
        weights: dict[int, float] = {}
        spans_by_call: dict[int, Span] = {}
        for side, run in outcome.runs.items():
            for index, answer in enumerate(run.answers):
                for place in (self.places[side][each] for each in answer.blocks - self._seen[side]):
                    if place.weight > weights.get(index, 0):
                        weights[index] = place.weight
                        spans_by_call |= {index: place.span} if place.span else {}
                self._seen[side] |= answer.blocks
                if outcome.spans[side] and len(self.ways) < _MOST_WAYS:
                    near = (b for b in answer.blocks if self.places[side][b].weight >= NEAR_WEIGHT)
                    self.ways.setdefault(frozenset(near), outcome.program)
        if weights:
            self._keep(outcome, weights, spans_by_call)

    def _keep(self, outcome: Outcome, weights: dict[int, float], spans: dict[int, Span]) -> None:
        program, cost = outcome.program, min(run.seconds for run in outcome.runs.values())
        # A release has no arguments to vary; what it releases was made by the first call.
        own = len(program.calls)
        calls = [each * (each < own) for each in sorted(weights, key=lambda each: -weights[each])]
        if spans and self.observes:
            touched = [program.calls[i] for i in spans if i < len(program.calls)] or program.calls
            names = {name for call in touched for name in (*call.uses, *call.makes)}
            program = self._library.with_observers(program, names)
        entry = Entry(program, calls, max(weights.values()), bool(spans), cost)
        best = max((each.weight for each in self.entries), default=0)
        self.entries.append(entry)
        if spans or entry.weight > best or (not self.samples and entry.weight > 0.1):
            self._fruitless = 0
        if spans or entry.weight >= best:
            self._to_steer[program] = entry
            self._essential.add(
                Queued(Attempt(program, comparisons=True), cost, entry.weight + _SOONER)
            )
        for index, span in spans.items():
            near = weights[index] >= NEAR_WEIGHT
            nearness = weights[index] * near
            index *= index < own
            call = program.calls[index]
            for other in variants.in_other_company(program, index, self._library):
                if self._library.fits(other) and self._is_new(other):
                    self._essential.add(Queued(Attempt(other), cost, entry.weight))
            # One function can serve many commands, of which the first to enter is seldom the one.
            key = call.name, nearness, span
            if key not in self._varied:
                alike = sum(
                    span == each and bool(weight) == near for _, weight, each in self._varied
                )
                essential = alike < (_MOST_ESSENTIAL_CALLS if near else 1)
                self._varied.add(key)
                tries = variants.boundaries(call, self._library)
                self._queue(entry, index, tries, _MOST_BOUNDARIES, essential=essential)

    def _steer(self, outcome: Outcome) -> None:
        """Put what the kernel compared an argument with in its place."""
        entry = self._to_steer.pop(outcome.program, None)
        for side, run in outcome.runs.items() if entry else ():
            places = self.places[side]
            places.learn(each.place for answer in run.answers for each in answer.comparisons)
            for index, answer in enumerate(run.answers[: len(outcome.program.calls)]):
                met = sorted(answer.comparisons, key=lambda each: -places[each.place].weight)
                for left, right, block, size, constant in met[:_MOST_SUGGESTIONS]:
                    place, key = places[block], (side, block, left * constant)
                    if self._suggested[key] >= _CALLS_A_COMPARISON or place.weight < 0.1:
                        continue
                    if place.span and constant:
                        self._mutator.compared[left] = None
                    leads_there = constant and left in self._case_values
                    near = bool(place.span and (place.distance <= NEAR or leads_there))
                    pairs = [(right, left)] if constant else [(right, left), (left, right)]
                    assert entry
                    self._suggested[key] += self._suggest(entry, index, pairs, size, near=near)

    def _suggest(
        self, entry: Entry, index: int, pairs: list[tuple[int, int]], size: int, *, near: bool
    ) -> bool:
        queued = 0
        # An earlier call may have stored the value.
        for source in reversed(range(index + 1)) if near else [index]:
            call = entry.program.calls[source]
            tries = (
                each
                for seen, wanted in pairs
                if source == index or seen > 1
                for each in variants.suggested(call, seen, wanted, size, self._library)
            )
            queued += self._queue(entry, source, tries, 24, essential=near and queued < 24)
        return bool(queued)

    def _queue(
        self, entry: Entry, index: int, calls: Iterable[Call], most: int, *, essential: bool
    ) -> int:
        programs = [entry.program.with_calls(index, call) for call in itertools.islice(calls, most)]
        if self._checks_rights:
            programs = [p for each in programs for p in (each, variants.unprivileged(each, index))]
        fresh = [
            program
            for program in programs
            if is_sound(program) and self._library.fits(program) and self._is_new(program)
        ]
        # Of a slow program's variants, only the first can be insisted on.
        affordable = max(_SECONDS_FOR_VARIANTS / (entry.cost or 1e-3), _FEWEST_VARIANTS) * essential
        for count, program in enumerate(fresh):
            attempt = Attempt(program, hasty=True)
            if count < affordable:
                worth = entry.weight + _SOONER * (count < _FEWEST_VARIANTS)
                self._essential.add(Queued(attempt, entry.cost, worth, index))
            else:
                self._optional.add(
                    Queued(attempt, entry.cost, entry.weight / (entry.cost + _SEED_COST))
                )
        return len(fresh)
