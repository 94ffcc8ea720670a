"""Line counts from the kernel's gcov."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from testwright.environments.sandbox import Sandbox
from testwright.errors import InfrastructureError
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Machine

Counts = dict[str, dict[int, int]]
"""By file, how often each line that holds code ran."""
_GCOV = "/sys/kernel/debug/gcov"


def reset_counters(machine: Machine) -> None:
    machine.guest.write_file(f"{_GCOV}/reset", b"1")


def read_counts(builder: Builder, machine: Machine, objects: Collection[str]) -> Counts:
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
            (scratch / "unit.gcda").write_bytes(data)
            for file, line, count in _lines(builder, scratch):
                lines = counts.setdefault(posixpath.normpath(file).removeprefix("../"), {})
                # Counters are not atomic, and gcov can derive a negative count from them.
                lines[line] = lines.get(line, 0) + max(count, 0)
    return counts


def _lines(builder: Builder, folder: Path) -> list[tuple[str, int, int]]:
    place, _, compiler = builder.compiler.rpartition("/")
    clang = "clang" in compiler
    name = compiler.replace("clang", "llvm-cov") if clang else re.sub("gcc|^cc$", "gcov", compiler)
    tool = posixpath.join(place, name)
    command = [tool, "gcov", "-i"] if clang else [tool, "--json-format", "--stdout"]
    sandbox = Sandbox(builder.sandbox.kind, readable=builder.sandbox.readable, writable=[folder])
    done = sandbox.run([*command, "unit.gcda"], cwd=folder, timeout=300)
    if done.returncode:
        raise InfrastructureError(
            f"{tool} cannot read the coverage: {done.stderr.decode(errors='replace').strip()}",
            "install the one that belongs to the compiler",
        )
    if not clang:
        return [
            (file["file"], line["line_number"], line["count"])
            for file in json.loads(done.stdout)["files"]
            for line in file["lines"]
        ]
    lines, file = [], ""
    for record in (folder / "unit.gcda.gcov").read_text().splitlines():
        kind, _, value = record.partition(":")
        if kind == "file":
            file = value
        elif kind == "lcount":
            number, count = value.split(",")[:2]
            lines.append((file, int(number), int(count)))
    return lines
