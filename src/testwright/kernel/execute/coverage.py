"""Line counts from the kernel's gcov."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from testwright.environments.sandbox import Sandbox
from testwright.errors import InfrastructureError
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Machine

Counts = dict[str, dict[int, int]]
"""By file, how often each line that holds code ran.

A line with branches also has an entry under its negative: how often its rarest branch was taken.
"""
Decoded = dict[tuple[str, bytes], list[tuple[str, int, int]]]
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
                known[path, data] = _lines(builder, scratch)
            for file, line, count in known[path, data]:
                lines = counts.setdefault(posixpath.normpath(file).removeprefix("../"), {})
                # Counters are not atomic, and gcov can derive a negative count from them.
                lines[line] = lines.get(line, 0) + max(count, 0)
    return counts


def _lines(builder: Builder, folder: Path) -> list[tuple[str, int, int]]:
    place, _, compiler = builder.compiler.rpartition("/")
    clang = "clang" in compiler
    name = compiler.replace("clang", "llvm-cov") if clang else re.sub("gcc|^cc$", "gcov", compiler)
    tool = posixpath.join(place, name)
    command = [tool, "gcov", "-i", "-b"] if clang else [tool, "--json-format", "--stdout", "-b"]
    sandbox = Sandbox(builder.sandbox.kind, readable=builder.sandbox.readable, writable=[folder])
    done = sandbox.run([*command, "unit.gcda"], cwd=folder, timeout=300)
    if done.returncode:
        raise InfrastructureError(
            f"{tool} cannot read the coverage: {done.stderr.decode(errors='replace').strip()}",
            "install the one that belongs to the compiler",
        )
    if clang:
        return list(_from_llvm((folder / "unit.gcda.gcov").read_text()))
    return list(_from_gcc(done.stdout))


def _from_gcc(report: bytes) -> Iterator[tuple[str, int, int]]:
    for file in json.loads(report)["files"]:
        for line in file["lines"]:
            yield file["file"], line["line_number"], line["count"]
            if taken := [branch["count"] for branch in line["branches"]]:
                yield file["file"], -line["line_number"], min(taken)


def _from_llvm(report: str) -> Iterator[tuple[str, int, int]]:
    for part in re.split("^file:", report, flags=re.MULTILINE)[1:]:
        file = part.partition("\n")[0]
        for line, count in re.findall(r"^lcount:(\d+),(\d+)", part, re.MULTILINE):
            yield file, int(line), int(count)
        branches = re.findall(r"^branch:(\d+),(\w+)", part, re.MULTILINE)
        untaken = {line for line, state in branches if state != "taken"}
        for line in {line for line, _ in branches}:
            yield file, -int(line), int(line not in untaken)
