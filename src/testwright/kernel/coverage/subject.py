"""The kernel on which a scope is measured: its options, and the objects that count."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from testwright.kernel.architecture import why_foreign
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.change import suites
from testwright.kernel.change.analysis import file_condition
from testwright.kernel.change.outline import Definition, Outline
from testwright.kernel.coverage.scope import Request, Scope
from testwright.kernel.execute.instrument import measured
from testwright.kernel.options import build_condition
from testwright.kernel.scenes.catalogue import choose, options_of
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.session import kernel_of_change, kernel_of_tree
from testwright.kernel.source import SourceTree
from testwright.kernel.survey.units import Unit, built_units

_MOST_INCLUDERS = 4
_MOST_SUITE_SEARCHES = 6


class Subject(BaseModel):
    plain: Recipe
    recipe: Recipe
    """With the counters."""
    objects: list[str]
    functions: dict[str, list[str]]
    """By file, for each that is compiled."""
    units: dict[str, str]
    """For each of those files, a C file with which it is compiled."""
    scenes: list[Scene]
    unmeasured: dict[str, str]


class Prepared(BaseModel):
    subject: Subject | None = None
    """None if there is no file to measure."""


def prepare(builder: Builder, request: Request, scope: Scope, scenes: Sequence[Scene]) -> Prepared:
    source, arch = builder.source(scope.head), builder.options.source_arch
    conditions = {
        path: file_condition(source, path, arch)
        if path.endswith(".h")
        else build_condition(source, path, arch)
        for path in scope.paths
    }
    if not scope.files:
        return Prepared()
    functions = {file: Outline(source.text(file)).functions for file in scope.files}
    chosen = choose(scenes, scope.files)
    for_suites = [
        build_condition(source, path, arch) for path in _test_files(source, scope, functions)
    ]
    wanted = dict.fromkeys([*conditions.values(), *for_suites, *options_of(chosen)])
    wishes = [wish for wish in wanted if wish and wish != "y"]
    if request.revision:
        plain = kernel_of_change(builder, request.revision, wishes)
        builder.objects(plain, "head", trusted=False)
    else:
        plain = kernel_of_tree(builder, scope.head, wishes)
    with builder.objects_folder(plain) as build:
        units = built_units(build, scope.files, builder.context.settings.sandbox)
    holders = {file: _holders(source, file, functions[file], units, scope) for file in scope.files}
    objects = sorted({unit.object for each in holders.values() for unit in each})
    subject = Subject(
        plain=plain,
        recipe=measured(plain, objects),
        objects=objects,
        functions={f: [each.name for each in functions[f]] for f in scope.files if holders[f]},
        units={file: each[0].source for file, each in holders.items() if each},
        scenes=chosen,
        unmeasured={
            file: _why_not_built(
                file, bool(functions[file]), conditions, builder.options.architecture
            )
            for file in scope.files
            if not holders[file] and (functions[file] or file in scope.paths)
        },
    )
    return Prepared(subject=subject)


def _test_files(
    source: SourceTree, scope: Scope, functions: Mapping[str, list[Definition]]
) -> list[str]:
    """One search reads all the tree's tests and gives only a few, so files go in a few groups."""
    found: list[str] = []
    for start in range(_MOST_SUITE_SEARCHES):
        names = {
            file: {each.name for each in functions[file] if file.endswith(".h") or not each.static}
            for file in scope.files[start::_MOST_SUITE_SEARCHES]
        }
        found += suites.select(source, names)
    return found


def _holders(
    source: SourceTree,
    file: str,
    functions: list[Definition],
    units: Mapping[str, Unit],
    scope: Scope,
) -> list[Unit]:
    """The file's own unit, or else those of its includers that use the most of it."""
    if file in units:
        return [units[file]]
    if file.endswith(".h") and not functions:
        return []
    includers = [name for name, unit in units.items() if file in unit.changed_inputs]
    changed = scope.changed.get(file, set())
    weights = {
        each.name.encode(errors="replace"): len(functions)
        ** any(each.first <= line <= each.last for line in changed)
        for each in functions
    }
    ranked = []
    for name, content in source.read_many(
        name for name in includers if name.endswith(".c") and name in source
    ):
        use = sum(weights[word] for word in weights.keys() & set(re.findall(rb"\w+", content)))
        nearness = len(posixpath.commonpath([name, file]))
        ranked.append((name not in scope.files, -use, -nearness, name))
    return [units[name] for *_, name in sorted(ranked)[:_MOST_INCLUDERS]]


def _why_not_built(
    file: str, has_functions: bool, conditions: Mapping[str, str | None], architecture: str
) -> str:
    if file.endswith(".h"):
        return "no file of this kernel includes it" if has_functions else "it defines no function"
    if file not in conditions:
        return "its options are off; name the file itself to turn them on"
    if conditions[file] is None:
        return why_foreign(file, architecture)
    return f"it needs {conditions[file]}, which could not be turned on"
