"""What programs are made from: a tree's system calls and constants, and the scenes' examples."""

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.programs import language
from testwright.kernel.programs.constants import Constants
from testwright.kernel.programs.equivalents import as_offered
from testwright.kernel.programs.layout import ARENA_SIZE
from testwright.kernel.programs.program import (
    MOST_CALLS,
    PAGE,
    Call,
    Number,
    Program,
    Use,
)
from testwright.kernel.programs.traits import Resource, changes_the_process, made_by, traits
from testwright.kernel.routes.constants import read_constants
from testwright.kernel.routes.graph import Routes, find_routes
from testwright.kernel.routes.signatures import Signature, read_signatures
from testwright.kernel.scenes.catalogue import SHIPPED
from testwright.kernel.scenes.scene import DEFAULT_FOLDER, Scene
from testwright.kernel.survey.units import built_units

LAST_DESCRIPTOR = 499
_CLOSE_ALL = Call("close_range", (Number(0), Number(LAST_DESCRIPTOR), Number(0)))
_TAKES_A_PATH = re.compile(r"(file|path|dir|old|new)_?name|path$|^put_old|^special")
_MOST_VARIABLES, _MOST_LINKS = 60, 200


class Library:
    def __init__(
        self,
        signatures: Mapping[str, Signature],
        constants: Constants,
        scenes: Sequence[Scene],
        routes: Routes,
    ) -> None:
        self.signatures = {n: s for n, s in signatures.items() if n not in traits().never}
        self.constants, self.routes, self.scenes = constants, routes, scenes
        self.examples: list[Program] = []
        """Those of the scenes that were set for the change come first."""
        self.nearby: list[str] = []
        """The constants on the aimed lines and just above them, as in a `case` that leads there."""
        self.particular: set[Program] = set()
        self.left_out: dict[str, list[str]] = {}
        """By scene, why each example is that this kernel cannot run."""
        self.folders = [scene.folder for scene in scenes if scene.mounts] or [DEFAULT_FOLDER]
        self._path_takers = {
            name
            for name, signature in signatures.items()
            if any(_TAKES_A_PATH.search(each.name) for each in signature.parameters)
        } | {"bind", "chdir", "getcwd", "fsconfig"}
        for scene in sorted(scenes, key=lambda scene: (not is_users(scene), not scene.files)):
            self._add(scene)
        self._familiar = {call.name for each in self.examples for call in each.calls}

    def parse(self, text: str, given: tuple[str, ...] = ()) -> Program:
        program = language.parse(text, self.constants.values, given)
        return replace(program, calls=tuple(map(self._as_offered, program.calls)))

    def is_familiar(self, call: str) -> bool:
        """Whether some example makes it."""
        return call in self._familiar

    def fits(self, program: Program) -> bool:
        """Whether the interpreter has room for it, and the kernel has its calls."""
        calls = program.calls
        return (
            0 < len(calls) <= MOST_CALLS
            and all(
                call.name in self.signatures and len(call.uses) + len(call.makes) <= _MOST_LINKS
                for call in calls
            )
            and sum(call.most_memory for call in calls) < ARENA_SIZE - 16 * PAGE
            and len({name for call in calls for name in call.makes}) <= _MOST_VARIABLES
        )

    def resources_of(self, program: Program) -> dict[str, Resource]:
        found = ((call, made_by(call.name)) for call in program.calls)
        return {name: kind for call, kind in found if kind for name in call.makes}

    def with_releases(self, program: Program) -> Program:
        releases = [
            _about(kind.release, name)
            for name, kind in reversed(self.resources_of(program).items())
            if kind.release
        ]
        ending = [call for call in (*releases, _CLOSE_ALL) if call.name in self.signatures]
        return replace(program, calls=(*program.calls, *ending))

    def with_observers(self, program: Program, names: Collection[str]) -> Program:
        """Ends by reading the state of those variables' objects, where it does not yet."""
        observers = [
            call
            for name, kind in self.resources_of(program).items()
            if name in names
            for call in (self._as_offered(_about(text, name)) for text in kind.observe)
            if call.name in self.signatures and call not in program.calls
        ]
        return replace(program, calls=(*program.calls, *observers)[:MOST_CALLS])

    def needs_own_process(self, program: Program) -> bool:
        return any(
            changes_the_process(call.name) or call.name not in self._familiar
            for call in program.calls
            if call is not _CLOSE_ALL
        )

    def uses_files(self, program: Program) -> bool:
        return any(
            call.name in self._path_takers or call.name not in self._familiar
            for call in program.calls
            if call is not _CLOSE_ALL
        )

    def _as_offered(self, call: Call) -> Call:
        return as_offered(call, self.signatures, self.constants.values)

    def _add(self, scene: Scene) -> None:
        for name, text in language.examples_in(scene.programs):
            try:
                program = replace(self.parse(text), name=f"{scene.name}: {name}")
                missing = [call.name for call in program.calls if call.name not in self.signatures]
                if missing or not self.fits(program):
                    why = f"the kernel has no {missing[0]}()" if missing else "it is too large"
                    raise language.Malformed(why)
            except language.Malformed as why:
                self.left_out.setdefault(scene.name, []).append(f"{name}: {why}")
                continue
            on_files = any(call.name in self._path_takers for call in program.calls)
            folders = [scene.folder] if scene.mounts or not on_files else self.folders
            copies = [replace(program, folder=folder) for folder in folders]
            self.examples += copies
            self.particular.update(copies if scene.files or is_users(scene) else ())


def is_users(scene: Scene) -> bool:
    return not (SHIPPED / f"{scene.name}.toml").exists()


def open_library(
    builder: Builder,
    recipe: Recipe,
    scenes: Sequence[Scene],
    starts: Sequence[tuple[str, str]],
    start: Recipe | None = None,
    *,
    more_files: Collection[str] = (),
) -> Library:
    """`starts` are the functions to be reached, each with its file.

    `builder.objects` must have been run for `start`, or else for `recipe`. `more_files` are
    built in `recipe` and not in `start`.
    """
    source = builder.source(recipe.source)
    with builder.objects_folder(start or recipe) as objects:
        units = built_units(objects, [], builder.context.settings.sandbox)
    files = sorted(
        {path for path in (*units, *more_files) if path.endswith(".c") and path in source}
    )
    facts = builder.options.machine.kernel
    routes = find_routes(source, files, starts, facts)
    # In groups that many changes share, since each set of headers is compiled once and cached.
    groups = [
        [header for scene in scenes if not scene.files for header in scene.headers],
        [header for scene in scenes if scene.files for header in scene.headers],
    ]
    groups.append([header for header in routes.headers if header not in groups[0] + groups[1]])
    by_header: dict[str, dict[str, int]] = {}
    for headers in reversed(groups):
        for header, values in read_constants(builder, recipe, [*{*headers}], start=start).items():
            by_header.setdefault(header, {}).update(values)
    return Library(read_signatures(source, files, facts), Constants(by_header), scenes, routes)


@functools.cache
def _about(text: str, name: str) -> Call:
    """The call that `text` makes on `it`, on a variable."""
    call = language.parse(text, {}, ("it",)).calls[0]
    for path, node in call.nodes():
        if isinstance(node, Use):
            call = call.with_nodes(path, replace(node, name=name))
    return call
