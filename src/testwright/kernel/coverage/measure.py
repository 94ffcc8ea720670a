"""Measures the tests that there are: the tree's, the scenes' and the user's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from testwright.analysis.profiles import gains
from testwright.kernel.build.builder import Builder
from testwright.kernel.coverage.meter import Meter, library_of, metered
from testwright.kernel.coverage.subject import Subject
from testwright.kernel.coverage.summary import Traces
from testwright.kernel.execute.machine import Userland
from testwright.kernel.programs.library import is_users
from testwright.kernel.programs.program import Program
from testwright.kernel.scenes.scene import DEFAULT_FOLDER
from testwright.kernel.selftests import GuestProgram, UserTest, gather
from testwright.kernel.stress.rig import Rig
from testwright.records.coverage import TestKind, Trace
from testwright.records.profile_sum import merge

_Test = Callable[[Meter], Trace]


def measure(
    builder: Builder, subject: Subject, userland: Userland, user_tests: Sequence[UserTest]
) -> Traces:
    if not subject.objects:
        return Traces(unmeasured=subject.unmeasured)
    progress = builder.context.progress
    functions = [name for names in subject.functions.values() for name in names]
    gathered = gather(builder, subject.plain.source, list(subject.functions), functions, user_tests)
    library = library_of(builder, subject)
    with metered(builder, subject, userland, library, gathered.tests) as meter:
        boot = meter.boot()
        ran = [(test, test(meter)) for test in _tests(meter, gathered.tests, progress)]
    repeats = []
    if needed := list(_needed(boot, ran)):
        with metered(builder, subject, userland, library, gathered.tests) as second:
            progress("Measuring again, to see what depends on timing")
            repeats = [test(second) for test in needed]
    unset = [f"The scene {name} was not set: {why}" for name, why in meter.rig.stage.failed.items()]
    unusable = [
        f"An example of the scene {scene.name} was left out: {why}"
        for scene in filter(is_users, subject.scenes)
        for why in library.left_out.get(scene.name, [])
    ]
    uncounted = {
        file: "it has no code that gcov counts, or its Makefile turns gcov off"
        for file in subject.functions
        if file not in boot.profile
    }
    return Traces(
        traces=[boot, *(trace for _, trace in ran if _is_worth_listing(trace))],
        repeats=repeats,
        finished=sorted(meter.finished),
        toolchain=builder.toolchain,
        unmeasured=subject.unmeasured | uncounted,
        notes=[*gathered.notes, *unset, *unusable, *meter.notes],
    )


def _tests(
    meter: Meter, programs: Sequence[GuestProgram], progress: Callable[[str], None]
) -> Iterator[_Test]:
    for name in dict.fromkeys(meter.rig.machine.suites()):
        progress(f"Running the KUnit suite {name}")
        yield partial(Meter.suite, name=name, kind="kunit")
    progress("Running the scenes' programs")
    # Reading the counters is slow, so first they all run together, to see which get there.
    examples = meter.rig.library.examples
    meter.rig.reset()
    for example, run in zip(examples, meter.rig.run(examples), strict=True):
        if run.blocks or not run.complete:
            progress(f"Running {_name_of(example)}")
            yield partial(Meter.program, program=example, name=_name_of(example), kind="example")
        else:
            meter.finished.add(_name_of(example))
    meter.finished.difference_update(map(_name_of, _without_their_scene(meter.rig)))
    for program in programs:
        progress(f"Running {program.name}")
        kind: TestKind = "user" if program.origin == "user" else "kselftest"
        yield partial(Meter.guest_program, test=program, kind=kind)


def _name_of(example: Program) -> str:
    return example.name + ("" if example.folder == DEFAULT_FOLDER else f" (in {example.folder})")


def _without_their_scene(rig: Rig) -> list[Program]:
    unset = [scene for scene in rig.library.scenes if scene.name in rig.stage.failed]
    names = tuple(f"{scene.name}: " for scene in unset)
    folders = {scene.folder for scene in unset if scene.mounts}
    return [e for e in rig.library.examples if e.name.startswith(names) or e.folder in folders]


def _needed(boot: Trace, ran: Sequence[tuple[_Test, Trace]]) -> Iterator[_Test]:
    """Those that ran a line or took a branch that none before them did."""
    known = boot.profile
    if any(each.ran for each in known.values()):
        yield Meter.boot
    for test, trace in ran:
        if any(gains(known, trace.profile)):
            yield test
            known = merge([known, trace.profile])


def _is_worth_listing(trace: Trace) -> bool:
    return bool(trace.profile) or trace.kind == "user" or trace.status == "crash"
