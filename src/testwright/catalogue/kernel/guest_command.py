"""Runs one command in a pristine guest, and keeps what it printed."""

from collections.abc import Sequence

from testwright.catalogue.kernel.answers import OUTPUT_LIMIT, CommandOutcome, KernelCrash
from testwright.catalogue.kernel.steps import builder_for
from testwright.catalogue.kernel.subject import Subject
from testwright.environments import memory_dumps
from testwright.environments.guest import GuestLost
from testwright.kernel import session
from testwright.kernel.execute.machine import Machine, fault_of
from testwright.store.home import Home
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
        userland = subject.userland()
        session.require_runnable(builder, userland, command)
        try:
            session.in_guest(builder, subject.kernel(builder), userland, None, work)
        except session.KernelCrashed as crash:
            outcome.memory_dump = write_dump(context, crash.state)
            if not outcome.timed_out:
                outcome.crash = _crash(crash.title, crash.report)
    return outcome


def write_dump(context: Context, state: str) -> str | None:
    """The path of the memory dump that a guest's state names, if it does."""
    if not (key := memory_dumps.dump_in(state)):
        return None
    path = Home.of(context.settings).run_folder(context.run_id) / memory_dumps.FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(context.artifacts.get(key))
    return str(path)


def _crash(title: str, report: str) -> KernelCrash:
    return KernelCrash(title=title, report=report[-OUTPUT_LIMIT:])
