"""The integer constants that headers define, with their exact values."""

import json
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import structlog

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import DRIVER_FOLDER, Recipe, digest
from testwright.kernel.build.workspace import Workspace
from testwright.kernel.routes.evaluation import ByFile, Evaluator
from testwright.kernel.routes.headers import (
    include_folders,
    include_name,
    is_private,
    is_uapi,
    locate,
    with_private_includes,
)
from testwright.kernel.survey.units import built_units

log = structlog.get_logger()

_FORMAT = 3
_HEADER = re.compile(r"[\w./+-]+\.h")
_TWIN_SUFFIX = re.compile(r"(-common|-base|-defs|_64)?\.h$")


def read_constants(
    builder: Builder, recipe: Recipe, headers: Sequence[str], *, start: Recipe | None = None
) -> dict[str, dict[str, int]]:
    """By header as given, and for the uapi headers that these bring along, by path.

    A header that is missing or does not compile is left out; if none can, for a fault in what all
    include, it raises `SubjectError`. `builder.objects` must have been run for `start`, or else
    for `recipe`.
    """
    source, arch = builder.source(recipe.source), builder.options.source_arch
    places = {header: locate(header, source, arch) for header in sorted(headers)}
    files = {header: file for header, file in places.items() if file and _HEADER.fullmatch(file)}
    if not files:
        return {}
    folders = include_folders(arch)
    inputs = [path for path in source.listing if path.startswith(folders)]
    inputs += with_private_includes(source, filter(is_private, files.values()), arch)
    key = digest(_FORMAT, files, [(path, source.listing[path]) for path in inputs])
    built = start or recipe
    with builder.context.cache.entry("constants", key) as entry:
        # A header that does not compile may do so under another configuration.
        complete, partial = entry / "complete.json", entry / f"{digest(built.config)}.json"
        for kept in (complete, partial):
            if kept.exists():
                constants: ByFile = json.loads(kept.read_bytes())
                return constants
        with builder.context.cache.scratch() as folder:
            for path, content in source.read_many(inputs):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            constants = _evaluated(builder, built, folder, files)
        (entry / "new").write_text(json.dumps(constants))
        (entry / "new").replace(complete if files.keys() <= constants.keys() else partial)
        return constants


def _evaluated(builder: Builder, built: Recipe, root: Path, files: Mapping[str, str]) -> ByFile:
    """`root` holds the headers. A whole workspace would have to wait for other builds."""
    workspace = Workspace(root, builder.context.settings, builder.options)
    with builder.objects_folder(built) as objects:
        units = built_units(objects, [], builder.context.settings.sandbox)
        for folder in include_folders(builder.options.source_arch):
            generated = f"{folder}generated"
            shutil.copytree(objects / generated, workspace.build / generated, symlinks=True)
    # Some kernel headers, such as linux/shm.h, do not include their uapi twins.
    twins = {file.replace("include/", "include/uapi/", 1) for file in files.values()}
    present = {*files.values(), *(twin for twin in twins if (root / twin).exists())}
    asked = sorted(present, key=lambda file: (is_private(file), file))
    stems = {_stem(file) for file in asked}

    def wanted(file: str) -> bool:
        return file in asked or is_uapi(file) or (_is_asm(file) and _stem(file) in stems)

    evaluator = Evaluator(workspace, units[f"{DRIVER_FOLDER}/host.c"].compiler, wanted)
    values, dropped = evaluator.evaluate(asked)
    if dropped:
        log.info("headers do not compile", headers=dropped)
    return _by_header(values, {name: file for name, file in files.items() if file not in dropped})


def _by_header(values: ByFile, files: Mapping[str, str]) -> ByFile:
    constants: ByFile = {header: {} for header in files}
    for file, found in values.items():
        twins = files if is_uapi(file) or _is_asm(file) else {}
        homes = (
            [header for header, own in files.items() if own == file]
            or [header for header, own in twins.items() if include_name(own) == include_name(file)]
            or [header for header, own in twins.items() if _stem(own) == _stem(file)]
            or [file] * is_uapi(file)
        )
        for home in homes:
            constants.setdefault(home, {}).update(found)
    return constants


def _is_asm(file: str) -> bool:
    return include_name(file).startswith(("asm/", "asm-generic/"))


def _stem(file: str) -> str:
    """What linux/mman.h, asm/mman.h and asm-generic/mman-common.h have in common."""
    name = posixpath.basename(file) if is_private(file) else include_name(file).partition("/")[2]
    return _TWIN_SUFFIX.sub("", name)
