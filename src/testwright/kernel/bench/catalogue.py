"""Finds the workloads that there are, and gathers what a guest needs to run them."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import BaseModel

from testwright.config import user_file
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.environments.toolchain import Toolchain
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel.bench.workload import Benchmark, Workload
from testwright.kernel.build.recipe import digest
from testwright.kernel.scenes.catalogue import check_options, matches, read_named
from testwright.kernel.selftests.user_tests import read_user_tests
from testwright.tool import Context

SHIPPED = Path(__file__).parent / "workloads"
OF_THE_CHANGE = "change"
"""The workload that is made for each change."""


class Timed(BaseModel):
    """A program of system calls, ready for the timer."""

    name: str
    text: str
    calls: list[str]
    repeatable: list[bool]
    """For each call, whether it makes nothing that a repeat would leave behind."""
    wire: str
    """The key of its bytes."""


class Packed(BaseModel):
    workload: Workload
    asked_for: bool = False
    from_host: dict[str, Path] = {}
    """Of the programs that it needs."""
    files: dict[str, str] = {}
    """Keys, by their paths in the guest."""
    timed: list[Timed] = []
    method: str = ""
    """Changes with the workload and its programs."""

    @property
    def name(self) -> str:
        return self.workload.name

    def is_for(self, changed: Collection[str]) -> bool:
        patterns = self.workload.files
        return self.asked_for or not patterns or any(matches(file, patterns) for file in changed)


def known_workloads() -> dict[str, Workload]:
    """The shipped ones, and the user's own, which replace them by name."""
    folders = (SHIPPED, user_file().parent / "workloads")
    found = [path for folder in folders for path in sorted(folder.glob("[!.]*.[Tt][Oo][Mm][Ll]"))]
    return {each.name: each for each in map(read_workload, found)}


def read_workload(path: Path) -> Workload:
    return read_named(path, Workload, _check)


def pack(
    given: Sequence[str], context: Context, toolchain: Toolchain, *, own_userland: bool
) -> tuple[list[Packed], list[str]]:
    """Those that are given, by name or path, or else all that can run; and notes on the rest.

    With `own_userland`, the guest may have programs that the host lacks.
    """
    known = known_workloads()
    wanted = [Packed(workload=each) for each in known.values()]
    if given:
        texts = (text for text in dict.fromkeys(given) if text != OF_THE_CHANGE)
        wanted = [_given(text, known, context, toolchain) for text in texts]
    names = [each.name for each in wanted]
    for name in (name for name in names if names.count(name) > 1):
        raise UsageError(f"two workloads are named {name}", "rename one of the files")
    packs, lacking = [], {}
    for each in wanted:
        found = {name: on_host(name, context, toolchain) for name in each.workload.needs}
        each.from_host = {name: path for name, path in found.items() if path}
        missing = [name for name, path in found.items() if not path and not own_userland]
        if missing and each.asked_for:
            raise UsageError(
                f"the workload {each.name} needs {missing[0]}, and there is none for "
                f"{toolchain.machine.kernel.title}",
                "put it on PATH, or bring it with --rootfs or --copy",
            )
        if missing:
            lacking[each.name] = missing[0]
            continue
        contents = [hashlib.sha256(path.read_bytes()).digest() for path in each.from_host.values()]
        work = each.workload.model_dump(include={"benchmarks", "programs"})
        each.method = digest(work, contents, each.files)[:12]
        packs.append(each)
    said = ", ".join(f"{name} ({program})" for name, program in lacking.items())
    return packs, [f"These workloads lack their programs, and were left out: {said}."] * bool(said)


def on_host(program: str, context: Context, toolchain: Toolchain) -> Path | None:
    """A server's callers get only the system's own."""
    own = [] if context.reach.remote else os.get_exec_path()
    found = shutil.which(program, path=os.pathsep.join([*own, SYSTEM_PATH]))
    is_native = toolchain.architecture == Toolchain().architecture
    return Path(found).resolve() if found and is_native else None


def is_a_name(text: str) -> bool:
    """Of a workload, and not a path."""
    return text == OF_THE_CHANGE or text in known_workloads()


def _given(text: str, known: dict[str, Workload], context: Context, toolchain: Toolchain) -> Packed:
    if text in known:
        return Packed(workload=known[text], asked_for=True)
    path = Path(text)
    if not os.path.isfile(text):  # noqa: PTH113  Path's raises on a name that is too long
        raise UsageError(
            f"{shown(text)} is neither a workload nor a file",
            f"give a file, or one of {', '.join([OF_THE_CHANGE, *known])}",
        )
    if path.suffix.lower() == ".toml":
        return Packed(workload=read_workload(path), asked_for=True)
    (program,) = read_user_tests([path], context, toolchain)
    name = re.sub(r"[^\w.+-]", "_", path.stem, flags=re.ASCII).lstrip("_.+-")[:64] or "own"
    benchmark = Benchmark(name="run", command=f"exec {shlex.quote(program.path)}")
    workload = Workload(name=name, benchmarks=[benchmark])
    _check(workload)
    return Packed(workload=workload, asked_for=True, files=program.files)


def _check(workload: Workload) -> None:
    if workload.name == OF_THE_CHANGE:
        raise UsageError(f"a workload cannot be named {OF_THE_CHANGE}", "rename the file")
    check_options(workload.options)
