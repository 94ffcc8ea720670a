"""Measures the tests that there are: the tree's, the scenes' and the user's."""

from collections.abc import Iterator, Sequence

from testwright.kernel.build.builder import Builder
from testwright.kernel.coverage.meter import Meter, library_of, metered
from testwright.kernel.coverage.subject import Subject
from testwright.kernel.coverage.summary import Traces
from testwright.kernel.execute.machine import Userland
from testwright.kernel.programs.program import Program
from testwright.kernel.scenes.scene import DEFAULT_FOLDER
from testwright.kernel.selftests import UserTest, gather
from testwright.records.coverage import Trace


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
        traces = []
        for name in dict.fromkeys(meter.rig.machine.suites()):
            progress(f"Running the KUnit suite {name}")
            traces.append(meter.suite(name, "kunit"))
        progress("Running the scenes' programs")
        traces += _examples(meter, library.examples)
        for test in gathered.tests:
            progress(f"Running {test.name}")
            traces.append(
                meter.guest_program(test, "user" if test.origin == "user" else "kselftest")
            )
    unset = [f"The scene {name} was not set: {why}" for name, why in meter.rig.stage.failed.items()]
    uncounted = {
        file: "it has no code that gcov counts, or its Makefile turns gcov off"
        for file in subject.functions
        if file not in boot.profile
    }
    return Traces(
        traces=[boot, *filter(_is_worth_listing, traces)],
        unmeasured=subject.unmeasured | uncounted,
        notes=[*gathered.notes, *unset, *meter.notes],
    )


def _examples(meter: Meter, examples: Sequence[Program]) -> Iterator[Trace]:
    """Reading the counters is slow, so first they all run together, to see which get there."""
    meter.rig.reset()
    for program, run in zip(examples, meter.rig.run(examples), strict=True):
        if run.blocks or not run.complete:
            place = "" if program.folder == DEFAULT_FOLDER else f" (in {program.folder})"
            yield meter.program(program, program.name + place, "example")


def _is_worth_listing(trace: Trace) -> bool:
    return bool(trace.profile) or trace.kind == "user" or trace.status == "crash"
