"""A campaign of the built-in engine: rounds on head, and then the corpus on both sides."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testwright.environments import clock
from testwright.kernel.fuzz.commands import Command
from testwright.kernel.fuzz.fuzzer import Fuzzer
from testwright.kernel.fuzz.record import ROUND_SECONDS, Logbook
from testwright.kernel.fuzz.sightings import Sightings
from testwright.kernel.fuzz.strategy import has_a_network, strategy_of, surface_of
from testwright.kernel.programs.language import Malformed, show
from testwright.kernel.programs.program import Program
from testwright.kernel.scenes.scene import DEFAULT_FOLDER
from testwright.kernel.stress import samples
from testwright.kernel.stress.behaviour import Comparer
from testwright.kernel.stress.campaign import Effort, Quest
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.reached import Reached
from testwright.kernel.stress.search import Outcome, Search
from testwright.records.fuzzing import Surface
from testwright.store.corpus import Stored

_MOST_REUSED, _MOST_COMPARED, _COMPARED_AT_ONCE = 2000, 400, 96
_LONGEST_STORED = 20_000
_MOST_HOMES = 4


class FuzzCampaign:
    def __init__(
        self,
        lab: Lab,
        quest: Quest,
        effort: Effort,
        logbook: Logbook,
        files: Sequence[str],
        commands: Sequence[Command],
    ) -> None:
        """`files` are the traced ones, under which the corpus is stored."""
        self._lab, self._quest, self._effort, self._files = lab, quest, effort, files
        self._logbook, self._progress = logbook, logbook.progress
        self._fuzzing = fuzzing = logbook.progress.fuzzing
        self._stored = logbook.store.programs(files, _MOST_REUSED)
        self._known = set(self._stored)
        usable = list(self._usable(self._stored))
        if not self._progress.rounds:
            fuzzing.strategy, fuzzing.corpus_reused = strategy_of(lab, commands), len(usable)
        # A resumed campaign must not make the same mutants again.
        seed = effort.seed + (self._progress.rounds << 32)
        head = lab.rigs["head"]
        self._fuzzer = Fuzzer(head, quest.aim, seed, usable, commands, packets=has_a_network(lab))
        self._both = Search(lab.rigs, lab.library, quest.aim, effort.seed)
        self._both.places["head"] = self._fuzzer.places["head"]
        lab.places = self._both.places
        lab.result.witnesses += self._progress.witnesses
        lab.result.doubts += self._progress.doubts
        self._sightings = Sightings(lab, self._progress)

    def run(self, *, fail_fast: bool) -> None:
        lab, fuzzing, budget = self._lab, self._fuzzing, self._effort.budget
        for approach in fuzzing.strategy:
            lab.progress(f"Strategy for {approach.surface}: {approach.plan}")
        lab.rest()
        while fuzzing.seconds < budget and not (fail_fast and lab.result.head_is_broken):
            lab.progress(
                f"Fuzzing: {fuzzing.seconds:.0f} of {budget:g} s, {fuzzing.programs:,} programs, "
                f"{len(self._fuzzer.entries)} in the corpus"
            )
            self._round(min(ROUND_SECONDS, budget - fuzzing.seconds))
        lab.result.programs = fuzzing.programs
        lab.progress("Running the corpus on each side")
        self._compare_corpus()
        lab.result.notes += self._sightings.notes
        self._save()

    def _round(self, seconds: float) -> None:
        """It ends early at a new reproducer, which is then saved at once."""
        lab, fuzzing, started = self._lab, self._fuzzing, clock.now()

        def watch(outcomes: Sequence[Outcome]) -> float | None:
            nonlocal started
            self._count(outcomes)
            known, before = self._sightings.reproducers, clock.now()
            self._sightings.consider(outcomes)
            if "base" in lab.rigs and lab.rigs["base"].since_reset:
                lab.rigs["base"].reset()  # which stops it
            if self._sightings.reproducers == known:
                return 0
            started += clock.now() - before
            return None

        self._fuzzer.run(seconds, watch=watch, persist=True)
        fuzzing.seconds += clock.now() - started
        self._progress.rounds += 1
        self._save()

    def _count(self, outcomes: Sequence[Outcome]) -> None:
        places, reached = self._fuzzer.places["head"], collections.Counter[Surface]()
        for outcome in outcomes:
            steps = zip(outcome.program.calls, outcome.runs["head"].answers, strict=False)
            reached.update({surface_of(c) for c, answer in steps if places.inside(answer.blocks)})
        self._fuzzing.programs += len(outcomes)
        planned = [each.surface for each in self._fuzzing.strategy]
        for approach in self._fuzzing.strategy:
            others = [each for each in reached if each not in planned]
            own = [approach.surface, *others * (approach.surface == "syscalls")]
            approach.reached = (approach.reached or 0) + sum(reached[each] for each in own)

    def _save(self) -> None:
        useful = {
            Stored(text, program.folder): entered or self._files[:_MOST_HOMES]
            for program, entered in self._fuzzer.take_finds()
            if len(text := show(program)) <= _LONGEST_STORED
        }
        self._fuzzing.corpus_added += len(useful.keys() - self._known)
        self._known.update(useful)
        self._progress.witnesses = [each for each in self._lab.result.witnesses if each.group]
        for text in self._sightings.doubts:
            self._lab.doubt(text)
        self._progress.doubts = self._lab.result.doubts
        self._logbook.save(useful)

    def _usable(self, stored: Sequence[Stored]) -> Iterator[Program]:
        """Another kernel may lack a program's constants, and another change its disk."""
        stage = self._lab.rigs["head"].stage
        folders = {DEFAULT_FOLDER, *(scene.folder for scene in stage.scenes)}
        for text, folder in stored:
            with contextlib.suppress(Malformed):
                program = replace(self._lab.library.parse(text), folder=folder)
                if folder in folders and self._lab.library.fits(program):
                    yield program

    def _compare_corpus(self) -> None:
        """This gives the lines that ran, and shows whether the base answers alike."""
        lab, both, result = self._lab, self._both, self._lab.result
        inside = sorted((e for e in self._fuzzer.entries if e.inside), key=lambda e: -e.weight)
        telling = [*self._fuzzer.ways.values(), *(entry.program for entry in inside)]
        if not self._fuzzer.entries:
            # The run was resumed with no time left, or nothing entered a changed file.
            telling += self._usable(self._stored)
        waiting = [
            lab.library.with_observers(each, [name for call in each.calls for name in call.uses])
            for each in list(dict.fromkeys(telling))[:_MOST_COMPARED]
        ]
        waiting.sort(key=lambda program: program.changes_settings)
        comparer = Comparer(lab, only_traced=self._quest.traceable)
        lab.rest()
        while waiting:
            outcomes = both.try_out(*waiting[:_COMPARED_AT_ONCE])
            self._sightings.consider(outcomes)
            comparer.consider(outcomes)
            # What a fault took along has not been seen on both sides.
            lost = [each.program for each in outcomes[:-1] if not each.complete]
            faulted = any(run.fault for run in outcomes[-1].runs.values())
            waiting = lost * faulted + waiting[len(outcomes) :]
        if not result.head_is_broken:
            comparer.settle()
        for text in [] if result.witnesses else comparer.doubts[:1]:
            lab.doubt(text)
        reached = Reached(lab, self._quest.meters)
        reached.add_programs(both)
        reached.add_cures(self._sightings.breakdowns.cures)
        result.ran, result.entered = reached.lines, reached.spans
        result.samples = samples.listed(lab, both, [])
        if self._effort.keep_sources:
            result.sources = samples.sources(lab, inside)
