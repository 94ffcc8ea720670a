"""Fills gaps with system-call programs, written as C files that stand alone."""

from collections.abc import Sequence

from testwright.analysis.profiles import gains
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import digest
from testwright.kernel.coverage.filling import Filling
from testwright.kernel.coverage.meter import Meter, metered
from testwright.kernel.programs.program import Program
from testwright.kernel.selftests import UserTest, read_user_tests
from testwright.kernel.stress.aim import Aim, Span
from testwright.kernel.stress.search import Outcome, Search
from testwright.kernel.stress.standalone import program_as_test
from testwright.records.coverage import Profile
from testwright.records.profile_sum import merge

_MOST_TESTS = 40


def fill_by_programs(filling: Filling, seconds: float, seed: int) -> None:
    if not filling.open_lines():
        return
    builder, library, notes = filling.builder, filling.library, filling.result.notes
    context = builder.context
    with metered(builder, filling.subject, filling.userland, library) as meter:
        context.progress("Searching for programs that fill gaps")
        corpus = _search(filling, meter, seconds, seed)
        context.progress(f"Measuring {len(corpus)} programs")
        promising = _promising(meter, corpus, filling.known)
        sources = [program_as_test(context, meter.rig, library, p) for p in promising[:_MOST_TESTS]]
    notes += meter.notes
    if len(promising) > _MOST_TESTS:
        notes.append(f"{len(promising)} programs filled gaps; the best {_MOST_TESTS} were written.")
    if not sources:
        return
    # Named by content, so that a later search writes over no other test in the same folder.
    programs = {f"fill-{digest(source)[:8]}.c": source for source in sources}
    tests = _compiled(builder, programs)
    with metered(builder, filling.subject, filling.userland, library, tests) as meter:
        context.progress(f"Running {len(tests)} generated programs")
        for test in tests:
            filling.offer(test.name, programs[test.name], meter.guest_program(test, "generated"))
    notes += meter.notes


def _search(filling: Filling, meter: Meter, seconds: float, seed: int) -> list[Program]:
    spans = [
        Span(file, each.first, each.last)
        for file, functions in filling.open_functions().items()
        for each in functions
    ]
    aim = Aim(lines={"head": filling.open_lines()}, spans={"head": spans})
    search = Search({"head": meter.rig}, filling.library, aim, seed)
    faults: set[str] = set()

    def watch(outcomes: Sequence[Outcome]) -> bool:
        faults.update(fault.title for each in outcomes if (fault := each.runs["head"].fault))
        return False

    search.run(seconds, watch=watch)
    filling.result.notes += [f"A generated program ended in: {title}." for title in sorted(faults)]
    return [entry.program for entry in search.entries if entry.inside]


def _promising(meter: Meter, corpus: list[Program], known: Profile) -> list[Program]:
    """Those that add something to the ones before them, the one that adds most first."""
    measured = [
        (program, meter.program(program, "A generated program", "generated").profile)
        for program in corpus
    ]
    measured.sort(key=lambda each: _gain(known, each[1]), reverse=True)
    chosen = []
    for program, profile in measured:
        if any(_gain(known, profile)):
            chosen.append(program)
            known = merge([known, profile])
    return chosen


def _gain(known: Profile, new: Profile) -> tuple[int, ...]:
    return tuple(sum(map(len, by_file.values())) for by_file in gains(known, new))


def _compiled(builder: Builder, programs: dict[str, str]) -> list[UserTest]:
    with builder.context.cache.scratch() as scratch:
        for name, source in programs.items():
            (scratch / name).write_text(source, encoding="utf-8")
        files = [scratch / name for name in programs]
        return read_user_tests(files, builder.context, builder.options.toolchain)
