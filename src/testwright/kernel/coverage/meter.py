"""Runs one test at a time in a pristine kernel, and reads what it covered."""

import contextlib
from collections.abc import Iterator, Sequence

from testwright.environments.guest import GuestLost
from testwright.kernel.build.builder import Builder
from testwright.kernel.coverage.subject import Subject
from testwright.kernel.execute.coverage import Decoded, read_profile, reset_counters
from testwright.kernel.execute.machine import SuiteRun, Userland
from testwright.kernel.generate.trial import Fault
from testwright.kernel.programs.library import Library, open_library
from testwright.kernel.programs.program import Program
from testwright.kernel.selftests import GuestProgram, run_test, with_tests
from testwright.kernel.stress.rig import Rig, rigged
from testwright.records.coverage import Profile, TestKind, TestStatus, Trace


class Meter:
    def __init__(self, builder: Builder, subject: Subject, rig: Rig) -> None:
        self.rig = rig
        self.notes: list[str] = []
        self.finished: set[str] = set()
        self._builder, self._subject = builder, subject
        self._decoded: Decoded = {}

    def boot(self) -> Trace:
        """All that ran before the snapshot. It also has each line that did not."""
        self.rig.reset()
        if not self.rig.stage.failed:
            self.finished.add("boot")
        return Trace(name="boot", kind="boot", profile=self._read())

    def suite(self, name: str, kind: TestKind) -> Trace:
        self._begin()
        run = self.rig.machine.run_suite(name)
        return self._trace(name, kind, _status(run), run.fault)

    def guest_program(self, test: GuestProgram, kind: TestKind) -> Trace:
        self._begin()
        run = run_test(self.rig.machine, test, self._builder.context.settings.test_timeout)
        return self._trace(test.name, kind, _status(run), run.fault)

    def program(self, program: Program, name: str, kind: TestKind) -> Trace:
        self._begin()
        (run,) = self.rig.run([program])
        if run.ends_the_stage and not run.fault:  # the rig has brought the boot's counts back
            self.notes.append(f"{name} broke its guest. What it ran does not count.")
            return Trace(name=name, kind=kind, profile={})
        trace = self._trace(name, kind, "ran", run.fault)
        if not run.complete:
            self.finished.discard(name)
        return trace

    def _begin(self) -> None:
        self.rig.reset()
        reset_counters(self.rig.machine)

    def _trace(self, name: str, kind: TestKind, status: TestStatus, fault: Fault | None) -> Trace:
        if fault:
            # What ran on the way to a crash was not tested, and the counters may be gone.
            self.notes.append(f"{name} ended in: {fault.title}. What it ran does not count.")
            return Trace(name=name, kind=kind, status="crash", profile={})
        try:
            profile = {file: each for file, each in self._read().items() if each.ran}
        except GuestLost as lost:
            self.notes.append(f"After {name}, {lost.cause}. What it ran does not count.")
            return Trace(name=name, kind=kind, status="crash", profile={})
        self.finished.add(name)
        return Trace(name=name, kind=kind, status=status, profile=profile)

    def _read(self) -> Profile:
        subject = self._subject
        return read_profile(
            self._builder, self.rig.machine, subject.objects, subject.functions, self._decoded
        )


def library_of(builder: Builder, subject: Subject) -> Library:
    starts = [(file, name) for file, names in subject.functions.items() for name in names]
    builder.objects(subject.plain, "the kernel", trusted=False)  # in case they were pruned
    return open_library(builder, subject.plain, subject.scenes, starts)


@contextlib.contextmanager
def metered(
    builder: Builder,
    subject: Subject,
    userland: Userland,
    library: Library,
    tests: Sequence[GuestProgram] = (),
) -> Iterator[Meter]:
    kernel = builder.kernel(subject.recipe, "the kernel with counters")
    builder.context.progress("Booting")
    with (
        with_tests(builder.context, userland, tests, builder.options.toolchain) as equipped,
        rigged(builder, kernel, equipped, subject.scenes, library) as rig,
    ):
        yield Meter(builder, subject, rig)


def _status(run: SuiteRun) -> TestStatus:
    statuses = set(run.statuses.values())
    return "fail" if "fail" in statuses else "pass" if "pass" in statuses else "skip"
