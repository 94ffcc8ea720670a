"""Runs one command in a pristine guest, and keeps what it printed."""

from collections.abc import Sequence

from testwright.catalogue.kernel.answers import OUTPUT_LIMIT, CommandOutcome, KernelCrash
from testwright.catalogue.kernel.steps import builder_for
from testwright.catalogue.kernel.subject import Subject
from testwright.environments.guest import GuestLost
from testwright.kernel import session
from testwright.kernel.execute.machine import Machine, fault_of
from testwright.tool import Context


def run(
    subject: Subject, command: Sequence[str], timeout: float | None, context: Context
) -> CommandOutcome:
    """Raises `SubjectError` if the kernel does not build or boot."""
    outcome, subject = CommandOutcome(), subject.settled(context)

    def work(machine: Machine) -> int:
        try:
            done = machine.guest.run(command, timeout=seconds)
        except GuestLost as lost:
            outcome.timed_out, fault = lost.why == "timeout", fault_of(lost, seconds)
            if outcome.timed_out and fault.crash:
                outcome.crash = _crash(fault.title, fault.crash.report)
            raise
        outcome.exit_status, streams = done.status, (done.stdout, done.stderr)
        outcome.stdout, outcome.stderr = (
            s[:OUTPUT_LIMIT].decode(errors="replace") for s in streams
        )
        outcome.truncated = max(map(len, streams)) > OUTPUT_LIMIT
        return done.status

    with builder_for(context, subject.options(), subject.project) as builder:
        seconds = timeout or builder.context.settings.test_timeout
        try:
            session.in_guest(builder, subject.kernel(builder), subject.userland(), None, work)
        except session.KernelCrashed as crash:
            if not outcome.timed_out:
                outcome.crash = _crash(crash.title, crash.report)
    return outcome


def _crash(title: str, report: str) -> KernelCrash:
    return KernelCrash(title=title, report=report[-OUTPUT_LIMIT:])
