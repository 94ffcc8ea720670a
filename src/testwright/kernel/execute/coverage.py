"""Counts of lines, branches and functions from the kernel's gcov."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from testwright.environments.sandbox import Sandbox
from testwright.errors import InfrastructureError
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Machine
from testwright.records.coverage import FileProfile, FunctionCount, Profile
from testwright.records.profile_sum import merge


class FileReport(NamedTuple):
    """What gcov says of one source file in one object."""

    file: str
    lines: list[tuple[int, int, list[int]]]
    """The number, count and branches of each. A line comes once for each function on it."""
    functions: list[tuple[str, int, int]]
    """The name, line and count of each."""


Counts = dict[str, dict[int, int]]
"""By file, how often each line that holds code ran.

A line with branches also has an entry under its negative: how often its rarest branch was taken.
"""
Decoded = dict[tuple[str, bytes], list[FileReport]]
"""What gcov made of earlier counters of one kernel, by object."""
_GCOV = "/sys/kernel/debug/gcov"


def reset_counters(machine: Machine) -> None:
    machine.guest.write_file(f"{_GCOV}/reset", b"1")


def read_counts(
    builder: Builder,
    machine: Machine,
    objects: Collection[str],
    known: Decoded,
) -> Counts:
    counts: Counts = {}
    for report in _read(builder, machine, objects, known):
        for line, count, branches in report.lines:
            lines = counts.setdefault(report.file, {})
            lines[line] = lines.get(line, 0) + count
            if branches:
                lines[-line] = lines.get(-line, 0) + min(branches)
    return counts


def read_profile(
    builder: Builder,
    machine: Machine,
    objects: Collection[str],
    files: Collection[str],
    known: Decoded,
) -> Profile:
    reports = _read(builder, machine, objects, known)
    return merge({each.file: profile_of(each)} for each in reports if each.file in files)


def profile_of(report: FileReport) -> FileProfile:
    profile = FileProfile()
    for line, count, branches in report.lines:
        profile.lines[line] = profile.lines.get(line, 0) + count
        if branches:
            profile.branches.setdefault(line, []).extend(branches)
    for name, line, count in report.functions:
        profile.functions[name] = FunctionCount(line=line, count=count)
    return profile


def _read(
    builder: Builder, machine: Machine, objects: Collection[str], known: Decoded
) -> list[FileReport]:
    reports = []
    with builder.context.cache.scratch() as scratch:
        for path in objects:
            notes = machine.kernel.coverage_notes(path)
            counters = PurePosixPath(path).with_suffix(".gcda")
            try:
                data = machine.guest.read_file(f"{_GCOV}{machine.kernel.build_path}/{counters}")
                shutil.copyfile(notes, scratch / "unit.gcno")
            except FileNotFoundError:
                continue  # its Makefile forbids gcov, or it has no code
            # Most tests leave most units' counters at zero.
            if (path, data) not in known:
                (scratch / "unit.gcda").write_bytes(data)
                known[path, data] = decode(builder.compiler, builder.sandbox, scratch)
            reports += known[path, data]
    return reports


def decode(compiler_path: str, sandbox: Sandbox, folder: Path) -> list[FileReport]:
    """Reads the folder's unit.gcno and unit.gcda, with the gcov that belongs to the compiler."""
    place, _, compiler = compiler_path.rpartition("/")
    clang = "clang" in compiler
    name = compiler.replace("clang", "llvm-cov") if clang else re.sub("gcc|^cc$", "gcov", compiler)
    tool = posixpath.join(place, name)
    command = [tool, "gcov", "-i", "-b"] if clang else [tool, "--json-format", "--stdout", "-b"]
    sandbox = Sandbox(sandbox.kind, readable=sandbox.readable, writable=[folder])
    done = sandbox.run([*command, "unit.gcda"], cwd=folder, timeout=300)
    if done.returncode:
        raise InfrastructureError(
            f"{tool} cannot read the coverage: {done.stderr.decode(errors='replace').strip()}",
            "install the one that belongs to the compiler",
        )
    if clang:
        return list(_from_llvm((folder / "unit.gcda.gcov").read_text()))
    return list(_from_gcc(done.stdout))


def _from_gcc(report: bytes) -> Iterator[FileReport]:
    for file in json.loads(report)["files"]:
        lines = [
            (
                line["line_number"],
                _count(line["count"]),
                [_count(branch["count"]) for branch in line["branches"]],
            )
            for line in file["lines"]
        ]
        functions = [
            (each["name"], each["start_line"], _count(each["execution_count"]))
            for each in file["functions"]
        ]
        yield FileReport(_in_tree(file["file"]), lines, functions)


def _from_llvm(report: str) -> Iterator[FileReport]:
    """It tells whether a branch was taken, and not how often."""
    for part in re.split("^file:", report, flags=re.MULTILINE)[1:]:
        branches: dict[str, list[int]] = {}
        for line, state in re.findall(r"^branch:(\d+),(\w+)", part, re.MULTILINE):
            branches.setdefault(line, []).append(int(state == "taken"))
        lines = [
            (int(line), int(count), branches.pop(line, []))
            for line, count in re.findall(r"^lcount:(\d+),(\d+)", part, re.MULTILINE)
        ]
        functions = [
            (name, int(line), int(count))
            for line, count, name in re.findall(r"^function:(\d+),(\d+),(.+)", part, re.MULTILINE)
        ]
        yield FileReport(_in_tree(part.partition("\n")[0]), lines, functions)


def _count(reported: int) -> int:
    """Counters are not atomic, and gcov can derive a negative count from them."""
    return max(reported, 0)


def _in_tree(file: str) -> str:
    return posixpath.normpath(file).removeprefix("../")
