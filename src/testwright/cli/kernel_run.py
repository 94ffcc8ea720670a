"""`kernel run`: from its flags to a guest."""

import dataclasses
import sys
from pathlib import Path

from testwright import logs
from testwright.catalogue.kernel.guest_command import write_dump
from testwright.catalogue.kernel.steps import sources_of
from testwright.catalogue.kernel.subject import require_tools
from testwright.cli.context import open_context
from testwright.cli.display import complain
from testwright.cli.kernel_flags import KernelFlags
from testwright.config import Settings
from testwright.environments.guest import BootFailure
from testwright.environments.userland import WORK
from testwright.errors import TestwrightError, UsageError
from testwright.formats.text import safe_line
from testwright.kernel import session
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.execute.machine import Machine
from testwright.kernel.replay import REPLAY_FILE, Replay
from testwright.kernel.source import restore_source
from testwright.tool import Context

OWN_FAULT = 125
_GUESTS_OWN = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def run(
    flags: KernelFlags,
    command: list[str],
    *,
    finding_id: str | None,
    on: str | None,
    timeout: float | None,
    gdb_port: int | None,
) -> int:
    if finding_id and command:
        raise UsageError("--finding runs its own test", "leave the command out")
    if on and (not finding_id or flags.names_a_change):
        raise UsageError(
            "--on picks a side for --finding", "use it with that, and without --patch or --base"
        )
    if timeout is not None and not timeout >= 0:
        raise UsageError("--timeout is negative", "give seconds, or 0 for no limit")
    try:
        return _run(flags, command, finding_id, on, timeout, gdb_port)
    except UsageError:
        raise
    except Exception as error:
        _show_log(error)
        fault = error if isinstance(error, TestwrightError) else logs.log_failure(error).as_error()
        complain(str(fault))
        return OWN_FAULT


def _run(
    flags: KernelFlags,
    command: list[str],
    finding_id: str | None,
    on: str | None,
    timeout: float | None,
    gdb_port: int | None,
) -> int:
    settings = flags.settings()
    replay = _replay_of(settings, finding_id) if finding_id else None
    if replay and not flags.builds_as(replay):
        raise UsageError("--finding builds as its check did", "leave out the flags of the build")
    flags, command = with_program(flags, command)
    if timeout is None and command:
        timeout = settings.test_timeout

    def work(machine: Machine) -> int:
        return machine.guest.attach(command, timeout=timeout or None)

    with open_context(settings) as context:
        flags = flags.settled(context)
        userland = flags.userland(replay)
        with Builder(context, replay.options if replay else flags.options()) as builder:
            if not replay:
                session.require_runnable(builder, userland, command)
            recipe = _recipe(builder, flags, finding_id, replay, on)
            try:
                if replay:
                    return session.replay_in_guest(builder, recipe, userland, gdb_port, replay)
                return session.in_guest(builder, recipe, userland, gdb_port, work)
            except (session.KernelCrashed, BootFailure) as error:
                if dump := write_dump(context, error.state):
                    error.cure = f"its memory is in {dump}"
                raise


def _recipe(
    builder: Builder,
    flags: KernelFlags,
    finding_id: str | None,
    replay: Replay | None,
    on: str | None,
) -> Recipe:
    context = builder.context
    checked_here = replay and replay.tree == flags.tree.resolve()
    if (
        finding_id
        and replay
        and not flags.names_a_change
        and (on or ("head" if checked_here else "tree")) != "tree"
    ):
        require_tools(context.settings, builder.options)
        _restore_source_of(finding_id, replay, context)
        context.progress(f"Replaying on the {on or 'head'} of the check")
        return session.kernel_as_checked(builder, replay, "base" if on == "base" else "head")
    recipe = flags.kernel(builder, replay.wishes if replay else [])
    return session.with_reproducer(recipe, replay) if replay else recipe


def _replay_of(settings: Settings, finding_id: str) -> Replay:
    from testwright.cli.checks import find_finding  # the database, which a command does not need

    finding, _ = find_finding(settings, finding_id)
    if REPLAY_FILE not in finding.evidence:
        raise UsageError(
            f"finding {finding_id} is a {finding.kind}, and has nothing to run", "repeat the check"
        )
    return Replay.model_validate_json(Path(finding.evidence[REPLAY_FILE]).read_bytes())


def _restore_source_of(finding_id: str, replay: Replay, context: Context) -> None:
    """A worker may have run the check, or the cache may have been pruned since."""
    from testwright.store.home import Home
    from testwright.store.runs import RunStore

    with RunStore(Home.of(context.settings)) as store:
        plan = store.newest_with_finding(finding_id).plan
    for source in sources_of(plan):
        if replay.snapshots["head"].tree_id in source.tree_ids:
            restore_source(source, context)


def with_program(flags: KernelFlags, command: list[str]) -> tuple[KernelFlags, list[str]]:
    """A program that is given by a path on the host goes into the guest."""
    if not command or "/" not in command[0] or not Path(command[0]).is_file():
        return flags, command
    program = Path(command[0])
    if str(program.parent) in _GUESTS_OWN or (flags.rootfs and program.is_absolute()):
        return flags, command
    inside = f"{WORK}/{program.name}"
    copies = [*flags.copies, f"{program}:{inside}"]
    return dataclasses.replace(flags, copies=copies), [inside, *command[1:]]


def _show_log(error: Exception) -> None:
    if isinstance(error, session.KernelCrashed):
        log = error.report
    elif isinstance(error, BuildFailure):
        log = error.output
    else:
        log = error.console if isinstance(error, BootFailure) else ""
    for line in log.splitlines()[-200:]:
        print(safe_line(line), file=sys.stderr)
