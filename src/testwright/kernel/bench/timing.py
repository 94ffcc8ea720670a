"""Programs of system calls as a workload. timer.c is the other end."""

import contextlib
import errno
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from testwright.environments.programs import compiled
from testwright.environments.toolchain import Toolchain
from testwright.errors import UsageError
from testwright.kernel.bench.catalogue import Packed, Timed
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.programs import language
from testwright.kernel.programs.library import Library, open_library
from testwright.kernel.programs.program import Program
from testwright.kernel.programs.traits import traits
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.stress import wire
from testwright.kernel.stress.attempt import Attempt
from testwright.kernel.stress.rig import FEED_HEADER, INTERPRETER_FOLDER
from testwright.records.benchmarks import Series
from testwright.tool import Context

WHOLE = "whole"
"""The metric for a round of a program. It holds rarer work than those of its calls."""
_LINE = re.compile(rb"^(\d{1,4}) (-1|\d{1,4}) (\d{1,4}) (\d{1,15}\.\d\d)$", re.MULTILINE)
# Another build pads a function differently, and a few no-ops are much for a short call.
_RESOLUTION_NS = 2


def timer(context: Context, toolchain: Toolchain) -> contextlib.AbstractContextManager[Path]:
    shared = [INTERPRETER_FOLDER / "worker.c", INTERPRETER_FOLDER / "folder.c"]
    headers = [*sorted(INTERPRETER_FOLDER.glob("*.h")), FEED_HEADER]
    flags = [f"-I{INTERPRETER_FOLDER}", f"-I{FEED_HEADER.parent}"]
    # The rest of worker.c needs the interpreter's supervisor.
    flags += ["-ffunction-sections", "-Wl,--gc-sections"]
    sources = [Path(__file__).with_name("timer.c"), *shared, *headers]
    return compiled(context, sources, flags, toolchain=toolchain)


def for_the_timer(context: Context, library: Library, program: Program, name: str) -> Timed:
    calls = library.with_releases(program).calls
    return Timed(
        name=name,
        text=language.show(program),
        calls=[call.name for call in calls],
        repeatable=[not call.makes and call.name not in traits().forks for call in calls],
        wire=context.artifacts.put(wire.encode(Attempt(program), library, 0)),
    )


def with_programs(
    builder: Builder, recipe: Recipe, start: Recipe, packs: Sequence[Packed]
) -> list[Packed]:
    """With their `programs` made ready. `builder.objects` must have been run for `start`."""
    scenes = [
        Scene(name=each.name, headers=each.workload.headers, programs=each.workload.programs)
        for each in packs
        if each.workload.programs.strip()
    ]
    if not scenes:
        return list(packs)
    library = open_library(builder, recipe, scenes, [], start)
    for name, (why, *_) in library.left_out.items():
        raise UsageError(f"the workload {name} has a program that cannot run, {why}", "correct it")
    ready = []
    for each in packs:
        prefix = f"{each.name}: "
        own = [program for program in library.examples if program.name.startswith(prefix)]
        titles = [re.sub(r"\W+", "-", program.name.removeprefix(prefix))[:40] for program in own]
        taken = [benchmark.name for benchmark in each.workload.benchmarks]
        names = _numbered([*taken, *(title.strip("-") for title in titles)])[len(taken) :]
        timed = [for_the_timer(builder.context, library, *p) for p in zip(own, names, strict=True)]
        ready.append(each.model_copy(update={"timed": timed}))
    return ready


def call_index(program: Timed, metric: str) -> int | None:
    names = _numbered(program.calls)
    name = metric.partition(":")[0]
    return names.index(name) if name in names else None


def read_times(programs: Sequence[Timed], output: bytes) -> dict[str, dict[str, Series]]:
    """By program and call. A call that fails does other work, so its name holds the error."""
    times: dict[str, dict[str, Series]] = {}
    for number, call, error, nanoseconds in _LINE.findall(output):
        if int(number) >= len(programs) or int(call) >= len(programs[int(number)].calls):
            continue
        program = programs[int(number)]
        name = [*_numbered(program.calls), WHOLE][int(call)]
        name += f":{errno.errorcode.get(int(error), int(error))}" * bool(int(error))
        series = Series(unit="ns", values=[float(nanoseconds)], resolution=_RESOLUTION_NS)
        times.setdefault(program.name, {})[name] = series
    return times


def _numbered(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}.{seen[name]}")
    return numbered
