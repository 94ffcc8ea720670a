"""Puts test programs into a guest, and runs them there."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from testwright.environments import clock
from testwright.environments.guest import OUTPUT_LIMIT, GuestLost
from testwright.environments.machine import HOST_ARCHITECTURE
from testwright.environments.programs import library_of, with_libc
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.environments.toolchain import Toolchain
from testwright.formats import ktap
from testwright.kernel.execute.machine import Machine, Userland, fault_of, reported_fault
from testwright.kernel.selftests.program import WHOLE, GuestProgram, ProgramRun
from testwright.tool import Context

_STATUSES: dict[int, ktap.Status] = {0: "pass", 4: "skip"}
_KEPT_AT_EACH_END = 100_000
_BASH_SCRIPT = re.compile(rb"#!.*\bbash\b")
# For these, glibc loads libgcc_s, though no program names it.
_UNWINDER = "libgcc_s.so.1"
_UNWINDS = re.compile(rb"pthread_(exit|cancel)\0")


def files_of(
    context: Context, userland: Userland, test: GuestProgram, toolchain: Toolchain
) -> dict[str, str]:
    """Its own, and those of the host that it needs in a guest that has only busybox."""
    if userland.rootfs:
        return test.files
    contents = [context.artifacts.get(key) for key in test.files.values()]
    borrowed: dict[str, Path] = {}
    native = toolchain.architecture == HOST_ARCHITECTURE
    if (
        any(map(_BASH_SCRIPT.match, contents))
        and native
        and (bash := shutil.which("bash", path=SYSTEM_PATH))
    ):
        borrowed["/bin/bash"] = Path(bash)
    if any(map(_UNWINDS.search, contents)):
        library = library_of(context.settings.sandbox, with_libc(context, toolchain), _UNWINDER)
        borrowed |= {f"/lib/{_UNWINDER}": library} if library else {}
    return test.files | {
        path: context.artifacts.put(file.read_bytes()) for path, file in borrowed.items()
    }


@contextlib.contextmanager
def with_tests(
    context: Context, userland: Userland, tests: Sequence[GuestProgram], toolchain: Toolchain
) -> Iterator[Userland]:
    files = {
        path: key for t in tests for path, key in files_of(context, userland, t, toolchain).items()
    }
    with context.cache.scratch() as scratch:
        for key in set(files.values()):
            (scratch / key).write_bytes(context.artifacts.get(key))
            (scratch / key).chmod(0o755)
        copies = [(scratch / key, path) for path, key in files.items()]
        yield userland.model_copy(update={"copies": [*userland.copies, *copies]})


def run_test(machine: Machine, test: GuestProgram, timeout: float) -> ProgramRun:
    """After a fault, the machine needs a reset."""
    started = clock.now()
    try:
        done = machine.guest.run(test.command, timeout=timeout)
        seconds = clock.now() - started
        if fault := reported_fault("\n".join(machine.guest.kernel_log())):
            fault.state = machine.state(fault.console)
    except GuestLost as lost:
        fault, seconds = fault_of(lost, timeout), clock.now() - started
        return ProgramRun(statuses={WHOLE: "fail"}, log="", fault=fault, seconds=seconds)
    output = (done.stdout + done.stderr).decode(errors="replace")
    results = ktap.leaves(ktap.parse_program(output))
    if len(done.stdout) >= OUTPUT_LIMIT:
        results.pop(ktap.UNREPORTED, None)  # it may well have reported them, past the limit
    if len(output) > 2 * _KEPT_AT_EACH_END:
        output = f"{output[:_KEPT_AT_EACH_END]}\n[...]\n{output[-_KEPT_AT_EACH_END:]}"
    return ProgramRun(
        statuses={path: result.status for path, result in results.items()}
        | {WHOLE: _STATUSES.get(done.status, "fail")},
        log=output,
        fault=fault,
        exit_status=done.status,
        seconds=seconds,
    )
