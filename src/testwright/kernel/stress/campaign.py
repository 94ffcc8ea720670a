"""One search for what a change breaks: programs, then faults, then leaks and races."""

import contextlib
import contextvars
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import structlog
from pydantic import BaseModel

from testwright.environments.guest import BootFailure, GuestLost
from testwright.kernel.execute.meter import Lines, Meter
from testwright.kernel.programs import integrity
from testwright.kernel.sides import Side
from testwright.kernel.stress import faults, races, samples
from testwright.kernel.stress.aim import Aim
from testwright.kernel.stress.attempt import Attempt, FaultKind
from testwright.kernel.stress.behaviour import Comparer
from testwright.kernel.stress.breakdowns import Breakdowns
from testwright.kernel.stress.kmemleak import NoLeakScan
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.leaks import LeakHunt, swept
from testwright.kernel.stress.reached import Reached
from testwright.kernel.stress.rig import InterpreterRefused
from testwright.kernel.stress.search import Entry, Outcome, Search

log = structlog.get_logger()

Disturbance = Literal["slab", "page", "io", "timing"]
DISTURBANCES: tuple[Disturbance, ...] = ("slab", "page", "io", "timing")
DEFAULT_BUDGET = 60
_SEARCH_SHARE, _FAULTS_SHARE = 0.6, 0.6
"""Each of what is left by then."""
_ESSENTIAL_CALLS, _MOST_CALLS = 3, 12
_MOST_SCANNED_PROGRAMS, _MOST_SCANNED_FAULTS = 100, 600
_RACING_SECONDS, _RACING_SECONDS_FOR_LOCKS = 3, 15


class Effort(BaseModel):
    budget: float = DEFAULT_BUDGET
    seed: int = 0
    persist: bool = False
    """Use the whole budget, on all of the change."""
    disturbances: list[Disturbance] = list(DISTURBANCES)
    cpus: int = 2
    keep_sources: bool = False


@dataclass(frozen=True)
class Quest:
    aim: Aim
    meters: dict[Side, Meter]
    is_covered: Callable[[Lines], bool]
    traceable: bool
    """Whether all that changed is in the aim's functions."""
    changes_frees: bool
    changes_locks: bool


class Campaign:
    def __init__(self, lab: Lab, quest: Quest, effort: Effort) -> None:
        self._lab, self._quest, self._effort, self._result = lab, quest, effort, lab.result
        self._left = effort.budget
        self._search = Search(lab.rigs, lab.library, quest.aim, effort.seed)
        lab.places = self._search.places
        self._breakdowns = Breakdowns(lab)
        self._injector = faults.Injector(lab, self._breakdowns)
        self._reached = Reached(lab, quest.meters)
        self._checks = list(integrity.checks(lab.library, effort.seed))

    def run(self) -> None:
        result = self._result
        with self._phase("programs"):
            self._explore()
        inside = sorted((e for e in self._search.entries if e.inside), key=lambda e: -e.weight)
        if inside and not self._is_broken():
            with self._phase("faults"):
                self._inject(inside)
        if inside and not self._is_broken():
            with self._phase("leaks and schedules"):
                self._hunt_leaks_and_races(inside)
        self._reached.add_cures(self._breakdowns.cures)
        result.ran, result.entered = self._reached.lines, self._reached.spans
        result.samples = samples.listed(self._lab, self._search, self._injector.survived["head"])
        if self._effort.keep_sources:
            result.sources = samples.sources(self._lab, inside)
        result.notes += [
            f"Programs make the base fail too: {title}."
            for title in sorted(set(self._breakdowns.old_news.values()))
            if title
        ]

    @contextlib.contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._result.seconds[name] = seconds = round(time.monotonic() - started, 3)
        log.info("phase", name=name, seconds=seconds)

    def _is_broken(self) -> bool:
        """Then nothing could make the verdict worse, and each further crash costs seconds."""
        found = self._result.witnesses
        return any(each.side == "head" and each.symptom in ("crash", "hang") for each in found)

    def _explore(self) -> None:
        lab, search, result = self._lab, self._search, self._result
        comparer = Comparer(lab, only_traced=self._quest.traceable)
        promises = {check.program: check for check in self._checks}
        confirming = 0.0

        def watch(outcomes: Sequence[Outcome]) -> float | None:
            nonlocal confirming
            started, known = time.monotonic(), len(result.witnesses)
            self._breakdowns.consider(outcomes)
            comparer.consider(outcomes)
            for outcome in (each for each in outcomes if each.program in promises):
                check, head = promises[outcome.program], outcome.runs["head"]
                damaged = [side for side, run in outcome.runs.items() if faults.damage(check, run)]
                if damaged == ["head"]:
                    faults.report_damage(lab, check, outcome.attempt, head)
            if not self._is_broken() and comparer.is_due:
                comparer.settle()
            lab.progress(f"Running system-call programs ({search.programs_run} so far)")
            extra = (time.monotonic() - started) * (len(result.witnesses) > known)
            confirming += extra
            return None if self._is_broken() else extra

        def covered() -> bool:
            self._reached.add_programs(search.entries)
            return self._quest.is_covered(self._reached.lines)

        lab.progress("Running system-call programs")
        started = time.monotonic()
        search.run(
            self._left * _SEARCH_SHARE, watch=watch, covered=covered, persist=self._effort.persist
        )
        self._left -= time.monotonic() - started - confirming
        if not self._is_broken():
            comparer.settle()
        for text in comparer.doubts[:1] if not result.witnesses else ():
            lab.doubt(text)
        self._reached.add_programs(search.entries)
        result.programs, result.ran_out = search.programs_run, search.ran_out
        if search.ran_out and search.essential_left:
            result.left.append(
                f"{search.essential_left} programs with boundary values were not run"
            )

    def _inject(self, entries: Sequence[Entry]) -> None:
        lab, result = self._lab, self._result
        kinds: list[FaultKind] = [each for each in self._effort.disturbances if each != "timing"]
        stage = lab.rigs["head"].stage
        on_disks = {scene.folder for scene in stage.scenes if scene.disk}
        chosen = self._reached.telling_calls(entries, _MOST_CALLS * (1 + 3 * self._effort.persist))
        groups = [
            list(
                faults.points_of(
                    faults.with_second_try(program, call),
                    [call],
                    kinds,
                    on_disk=program.folder in on_disks,
                )
            )
            for program, call in chosen
        ]
        points = [point for group in groups for point in group]
        essential = sum(map(len, groups[:_ESSENTIAL_CALLS]))
        for check in self._checks:
            calls = [*check.results, min(check.expected)]
            if check.program.folder in on_disks:
                points += faults.points_of(
                    check.program, calls, [k for k in kinds if k == "io"], on_disk=True
                )
        lab.progress("Injecting faults")
        started = time.monotonic()
        seconds = max(self._left, self._effort.budget * (1 - _SEARCH_SHARE)) * _FAULTS_SHARE
        try:
            done = self._injector.inject(points, started + seconds, self._checks)
        except InterpreterRefused as refusal:
            result.notes.append(f"No faults were injected: {refusal.cause}.")
            return
        self._left -= time.monotonic() - started
        self._reached.add_attempts(self._injector.vouching)
        if done < essential:
            result.ran_out = True
            result.left.append(f"{essential - done} sweeps of faults were not run")
        elif done < len(points):
            result.notes.append(
                f"The budget left {len(points) - done} of {len(points)} sweeps of faults unrun."
            )

    def _hunt_leaks_and_races(self, entries: Sequence[Entry]) -> None:
        """At the same time, since a leak scan mostly waits."""
        lab, hunt = self._lab, LeakHunt(self._lab)
        lab.progress("Looking for leaks and races")
        with ThreadPoolExecutor(1) as pool:
            scanned = pool.submit(contextvars.copy_context().run, self._scan, hunt, entries)
            if "timing" in self._effort.disturbances:
                self._race(entries)
            if scanned.result() and not self._is_broken():
                hunt.conclude()
                self._result.leaks_checked = True

    def _scan(self, hunt: LeakHunt, entries: Sequence[Entry]) -> bool:
        programs = [each.program for each in entries] + [
            each.program for each in self._search.samples
        ]
        plain = list(map(Attempt, dict.fromkeys(programs)))[:_MOST_SCANNED_PROGRAMS]
        try:
            for side in reversed(self._lab.sides):
                if side == "head" or hunt.leaks_on("head") or self._quest.changes_frees:
                    faulted = swept([attempt for attempt, _ in self._injector.survived[side]])
                    hunt.scan(side, plain + faulted[:_MOST_SCANNED_FAULTS])
                    if side == "head" and len(faulted) > _MOST_SCANNED_FAULTS:
                        self._result.notes.append(
                            "Leaks were looked for under the first faults alone."
                        )
        except (NoLeakScan, BootFailure, GuestLost) as obstacle:
            self._result.notes.append(f"Leaks were not looked for: {obstacle.cause}.")
            if hunt.leaks_on("head"):
                self._lab.doubt("head leaks memory, and the base could not be scanned")
            return False
        return True

    def _race(self, entries: Sequence[Entry]) -> None:
        lab, effort = self._lab, self._effort
        suspect = self._quest.changes_locks or bool(lab.builder.options.detectors)
        seconds = min(_RACING_SECONDS_FOR_LOCKS if suspect else _RACING_SECONDS, effort.budget / 4)
        racer = races.Racer(lab, effort.cpus, kcsan="kcsan" in lab.builder.options.detectors)
        try:
            racer.race(
                races.races_of(entries, lab.library), max(seconds, self._left * effort.persist)
            )
        except BootFailure as failure:
            if self._result.schedules:
                raise  # something was found, and could not be followed up
            self._result.notes.append(
                f"No calls raced: with {effort.cpus} processors, {failure.cause}."
            )
