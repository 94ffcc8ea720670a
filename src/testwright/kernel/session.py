"""`kernel run`: one command, a shell or a reproducer in a pristine guest."""

import contextlib
import posixpath
import sys
from collections.abc import Callable, Sequence

from testwright.environments.guest import Guest, GuestLost
from testwright.environments.userland import WORK, require_architecture, require_shell
from testwright.errors import SubjectError, UsageError
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.configure import configure
from testwright.kernel.build.recipe import RULES_FILE, Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import analyse
from testwright.kernel.crashes import Crash, find_crashes
from testwright.kernel.execute.machine import Machine, Userland, booted
from testwright.kernel.execute.witness import HANG_TIMEOUT
from testwright.kernel.guest_test import TEST_SECONDS, staged_for
from testwright.kernel.replay import Replay
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.setups import set_up
from testwright.kernel.sides import Side
from testwright.kernel.source import Revision, Snapshot


class KernelCrashed(SubjectError):
    def __init__(self, title: str, report: str, state: str = "") -> None:
        super().__init__(f"the kernel crashed: {title}")
        self.state = state
        self.title = title
        self.report = report


def kernel_of_tree(builder: Builder, snapshot: Snapshot, wishes: Sequence[str] = ()) -> Recipe:
    configuration = configure(builder, snapshot, wishes)
    for line in configuration.ignored:
        builder.context.progress(f"The configuration does not keep {line}")
    recipe = Recipe(
        source=snapshot, config=builder.context.artifacts.put(configuration.text.encode())
    )
    builder.objects(recipe, "the kernel", trusted=True)
    return recipe


def kernel_of_change(builder: Builder, revision: Revision, wishes: Sequence[str] = ()) -> Recipe:
    """Head, with the options that a check would turn on."""
    change = analyse(builder, revision, load_scenes([]))
    if not change.edits:
        return kernel_of_tree(builder, revision.base, wishes).model_copy(
            update={"source": revision.head}
        )
    change.wishes["head"] += wishes
    setups = set_up(builder, change)
    if "head" in setups.failures:
        raise BuildFailure(setups.failures["head"].output)
    if "base" in setups.recipes:
        with contextlib.suppress(BuildFailure):  # it is only there for head to start from
            builder.objects(setups.recipes["base"], "base", trusted=True)
    return setups.recipes["head"]


def kernel_as_checked(builder: Builder, replay: Replay, side: Side) -> Recipe:
    if side in replay.recipes:
        return replay.recipes[side]
    return with_reproducer(kernel_of_tree(builder, replay.snapshots[side], replay.wishes), replay)


def with_reproducer(recipe: Recipe, replay: Replay) -> Recipe:
    appendices = replay.recipes["head"].appendices if "head" in replay.recipes else {}
    # A program needs the tracing, which widens races, but nothing that is added to C files.
    return recipe.plus(
        {path: text for path, text in appendices.items() if not replay.test or path == RULES_FILE}
    )


def require_runnable(builder: Builder, userland: Userland, command: Sequence[str]) -> None:
    """Refuse before the build what the guest could not start. No command means a shell."""
    toolchain, name = builder.options.toolchain, next(iter(command), "sh")
    own = {target: source for source, target in userland.copies}
    place = posixpath.normpath(posixpath.join(WORK if "/" in name else "/bin", name))
    if place in own and own[place].is_file():
        require_architecture(own[place], toolchain)
    elif not place.startswith(tuple(own)):
        require_shell(builder.context.settings, toolchain, userland.rootfs, f"`{name}`")


def in_guest(
    builder: Builder,
    recipe: Recipe,
    userland: Userland,
    gdb_port: int | None,
    work: Callable[[Machine], int],
    replay: Replay | None = None,
) -> int:
    """Raises `SubjectError` if the kernel does not build or boot, or crashes."""
    progress, test = builder.context.progress, replay.test if replay else None
    if gdb_port and userland.platform.board:
        raise UsageError("a debugger cannot attach to a board", "leave out --gdb or --board")
    kernel = builder.kernel(recipe, "the kernel")
    progress("Booting")
    with contextlib.ExitStack() as stack:
        if test:
            machine = stack.enter_context(
                staged_for(builder, kernel, userland, test, gdb_port)
            ).machine
            machine.reset()
        else:
            machine = stack.enter_context(booted(builder.context, kernel, userland, gdb_port))
        progress("")
        if gdb_port and isinstance(machine.guest, Guest):
            debugger = kernel.toolchain.machine.packages.debugger
            attach = f"{debugger} {kernel.image} -ex 'target remote 127.0.0.1:{gdb_port}'"
            print(f"Waiting for a debugger to attach and continue:\n  {attach}", file=sys.stderr)
            machine.guest.wait_for_debugger()
        if not test:
            machine.load_modules()
        try:
            status = work(machine)
            console = machine.guest.console()
            state = machine.guest.memory_dump() if userland.platform.memory_dump else ""
        except GuestLost as lost:
            if lost.why == "timeout" or not find_crashes(lost.console):
                raise KernelCrashed(lost.cause, lost.console, lost.state) from None
            console, state = lost.console, lost.state
    for crash in (crashes_of(replay, console) if replay and test else find_crashes(console))[:1]:
        raise KernelCrashed(crash.title, crash.report, state)
    return status


def crashes_of(replay: Replay, console: str) -> list[Crash]:
    """KCSAN reports many races that are none of a reproducer's business."""
    return [
        crash
        for crash in find_crashes(console)
        if crash.kind != "data-race"
        or replay.signature in (crash.signature, crash.coarse_signature)
    ]


def replay_in_guest(
    builder: Builder, recipe: Recipe, userland: Userland, gdb_port: int | None, replay: Replay
) -> int:
    """Until it fails, or has passed as often as the finding needs. A debugger gets one run."""
    runs = 1 if gdb_port else replay.runs
    if runs > 1:
        print(f"The failure may not always show, so it gets up to {runs} runs.", file=sys.stderr)
    # A bisection's program draws new luck for itself. Anything else needs a new boot for that.
    boots, runs_a_boot = (1, runs) if replay.test else (runs, 1)

    def work(machine: Machine) -> int:
        for _ in range(runs_a_boot - 1):
            status = _run_reproducer(machine, replay)
            if status or crashes_of(replay, machine.guest.console()):
                return status
            machine.reset()
        return _run_reproducer(machine, replay)

    statuses = (in_guest(builder, recipe, userland, gdb_port, work, replay) for _ in range(boots))
    return next(filter(None, statuses), 0)


def _run_reproducer(machine: Machine, replay: Replay) -> int:
    """Prints its KTAP. The status is 0 if it passes, and 1 if it fails."""
    if replay.test:
        return machine.guest.attach(replay.test.command, timeout=replay.timeout or TEST_SECONDS)
    if replay.suite is None:
        for crash in find_crashes(machine.guest.boot_console)[:1]:
            raise KernelCrashed(crash.title, crash.report)
        print("The kernel builds and boots.")
        return 0
    if replay.suite not in machine.suites():
        raise SubjectError(f"this kernel has no KUnit suite {replay.suite}", "replay it on head")
    generated = any(recipe.appendices for recipe in replay.recipes.values())
    run = machine.run_suite(replay.suite, replay.timeout or (HANG_TIMEOUT if generated else None))
    if run.fault:
        raise KernelCrashed(run.fault.title, run.fault.console, run.fault.state)
    print(run.log)
    return 0 if run.passed else 1
