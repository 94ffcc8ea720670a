"""Compiles the affected files of one configuration, or builds all of it."""

import posixpath
from collections.abc import Callable, Collection

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe, digest
from testwright.kernel.build.workspace import BuildFailure, Workspace
from testwright.kernel.configs.scope import Part, Scope
from testwright.kernel.options import holds
from testwright.kernel.survey.probe import by_file
from testwright.kernel.survey.units import units_of


class Built(BaseModel):
    log: str = ""
    failed: bool = False
    seen: dict[str, list[int]] = {}
    """The lines of each changed file that got past the preprocessor."""
    run_id: str = ""

    def shows(self, part: Part) -> bool:
        first, last = part.branch or (0, 0)
        lines = self.seen.get(part.file)
        return lines is not None and (not last or any(first <= line <= last for line in lines))


def units_in(scope: Scope, config: dict[str, str]) -> list[str]:
    return [file for file, condition in scope.units.items() if holds(condition, config)]


def compile_files(builder: Builder, recipe: Recipe, files: list[str], scope: Scope) -> Built:
    """Afresh, so that the log has their warnings whatever the cache held."""
    objects = [f"{posixpath.splitext(file)[0]}.o" for file in files]

    def work() -> Built:
        with builder.workspace(recipe, remake=["Kconfig", *files, *scope.files]) as workspace:
            log = workspace.make("--keep-going", *objects or ["prepare"], jobs=builder.jobs)
            return Built(log=log, seen=_seen(workspace, objects, scope.files))

    return _remembered(builder, work, "files", recipe, files, scope.files)


def link(builder: Builder, recipe: Recipe, name: str, *, trusted: bool = False) -> Built:
    """Its log may lack the warnings of files that the cache had compiled."""
    return _remembered(
        builder, lambda: Built(log=builder.objects(recipe, name, trusted=trusted)), "link", recipe
    )


def relink(builder: Builder, recipe: Recipe, files: Collection[str]) -> Built:
    """With the warnings of these files in its log."""
    # They are named by a build's log, which can name any path, and the mirror rewrites them.
    files = sorted(filter(builder.source(recipe.source).__contains__, files))

    def work() -> Built:
        with builder.workspace(recipe, remake=["Kconfig", *files]) as workspace:
            return Built(log=builder.make_all(workspace))

    return _remembered(builder, work, "relink", recipe, files)


def _remembered(
    builder: Builder, work: Callable[[], Built], job: str, recipe: Recipe, *more: object
) -> Built:
    key = digest(builder.toolchain, job, recipe.source.tree_id, recipe.config, more)
    with builder.context.cache.entry("outcome", key) as entry:
        file = entry / "built.json"
        if file.exists():
            built = Built.model_validate_json(file.read_bytes())
            # A failure may be for want of a package, which the user installs before the next run.
            if not built.failed or built.run_id == builder.context.run_id:
                return built
        try:
            built = work()
        except BuildFailure as failure:
            built = Built(log=failure.output, failed=True, run_id=builder.context.run_id)
        (entry / "partial").write_text(built.model_dump_json())
        (entry / "partial").rename(file)
        return built


def _seen(workspace: Workspace, objects: list[str], changed: list[str]) -> dict[str, list[int]]:
    seen: dict[str, set[int]] = {}
    for unit in units_of(workspace.build, objects, changed).values():
        if not unit.changed_inputs:
            continue
        output = workspace.run([*unit.compiler, "-E", "-dD", "-dI", f"../{unit.source}"]).stdout
        stretches = by_file(output.decode(errors="replace"))
        for file in unit.changed_inputs:
            seen.setdefault(file, set()).update(
                start + index
                for start, text in stretches.get(file, [])
                for index, code in enumerate(text.split("\n"))
                if code.strip()
            )
    return {file: sorted(lines) for file, lines in seen.items()}
