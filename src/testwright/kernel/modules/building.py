"""Configures and builds both sides with the changed code as modules."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from testwright.kernel.build.builder import Builder, Kernel
from testwright.kernel.build.configure import configure
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.execute.instrument import measured
from testwright.kernel.options import parse_config


@dataclass
class Modular:
    """One side. It has a kernel, or else the output of its failed build."""

    recipe: Recipe
    """With nothing added to the source."""
    kernel: Kernel | None = None
    failure: str = ""
    objects: Sequence[str] = field(default_factory=list)
    """Those that gcov measures."""


def config_of(builder: Builder, recipe: Recipe) -> dict[str, str]:
    return parse_config(builder.context.artifacts.get(recipe.config).decode())


def as_modules(builder: Builder, recipe: Recipe, options: Collection[str]) -> Recipe:
    config = config_of(builder, recipe)
    wanted = {name: "m" for name in options if config.get(name) == "y"}
    if not wanted:
        return recipe
    text = configure(builder, recipe.source, given=config | wanted).text
    return Recipe(source=recipe.source, config=builder.context.artifacts.put(text.encode()))


def objects_that_test(builder: Builder, base: Recipe, options: Collection[str]) -> int:
    """How many of a finished build's objects are compiled again when these options change."""
    names = "|".join(map(re.escape, options))
    used = re.compile(rf"include/config/(?:{names})(?:_MODULE)?\)".encode())
    builder.objects(base, "base", trusted=True)
    with builder.objects_folder(base) as folder:
        return sum(bool(used.search(record.read_bytes())) for record in folder.rglob(".*.o.cmd"))


def build(builder: Builder, recipe: Recipe, objects: Sequence[str], name: str) -> Modular:
    """Only a build with nothing added can show that the code does not build."""
    try:
        return Modular(recipe, builder.kernel(measured(recipe, objects), name), objects=objects)
    except BuildFailure:
        try:
            return Modular(recipe, builder.kernel(recipe, name))
        except BuildFailure as failure:
            return Modular(recipe, failure=failure.output)
