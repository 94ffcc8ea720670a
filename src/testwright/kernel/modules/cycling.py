"""A check's step: makes modules of the changed files on both sides, and has them tried."""

from collections.abc import Sequence

from testwright.environments.userland import has_shell
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import Change
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.modules.building import as_modules, build, config_of, objects_that_test
from testwright.kernel.modules.choosing import choose
from testwright.kernel.modules.lifetime import is_same_to_a_module
from testwright.kernel.modules.loading import Loading
from testwright.kernel.modules.outcome import Modules
from testwright.kernel.modules.scripts import CYCLE, script
from testwright.kernel.replay import GuestTest
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.setups import Failure
from testwright.kernel.sides import Side, on_each
from testwright.kernel.source.graft import is_grafted
from testwright.kernel.survey.survey import Survey
from testwright.records.check import Reason

_MOST_OBJECTS_REBUILT = 30


def cycle_modules(
    builder: Builder,
    change: Change,
    survey: Survey,
    built: Instrumented,
    userland: Userland,
    scenes: Sequence[Scene],
    at_load_or_unload: bool,
) -> Modules:
    result = Modules()
    plain = {side: built.setups.recipes[side] for side in built.setups.sides}
    if not plain:
        return result
    grafted = any(is_grafted(edit.file) for edit in change.edits)
    if "base" in plain and not at_load_or_unload and not grafted:
        base = builder.source(change.revision.base)
        if all(is_same_to_a_module(base, edit) for edit in change.edits):
            return result
    units = _configure(builder, change, survey, plain, result, any_size=at_load_or_unload)
    if not units:
        return result

    def objects(side: Side) -> list[str]:
        return [place.object for unit, place in survey.measured[side].items() if unit in units]

    kernels = on_each(
        lambda side: build(builder, result.recipes[side], objects(side), f"{side} with modules"),
        list(plain),
    )
    failures = {
        side: Failure(stage="build", output=each.failure)
        for side, each in kernels.items()
        if not each.kernel
    }
    # Building is the test, where there is nothing to load.
    idle = script(builder.context, CYCLE, [])
    result.test = GuestTest(command=idle.command, files=idle.files)
    toolchain = builder.options.toolchain
    if not has_shell(builder.context.settings, toolchain, userland.rootfs):
        why = f"{result.subject} was not loaded: there is no busybox for {toolchain.architecture}"
        result.reasons.append(Reason(code="unmeasurable", detail=why, file=result.files[0]))
    elif "head" not in failures:
        working = {side: each for side, each in kernels.items() if each.kernel}
        loading = Loading(builder, change, survey, userland, scenes, result)
        failures |= loading.run(working, find_leaks=at_load_or_unload)
    _weigh(failures, list(plain), result)
    return result


def _configure(
    builder: Builder,
    change: Change,
    survey: Survey,
    plain: dict[Side, Recipe],
    result: Modules,
    *,
    any_size: bool,
) -> list[str]:
    """Sets the result's recipes, and returns the source files that are in modules."""
    # Built in, a file can lose its licence or an export and still have the same object code.
    units = [edit.file for edit in change.edits if edit.language in ("c", "assembly")]
    units += [edit.file for edit in change.edits if is_grafted(edit.file)]
    units += [each.unit for effect in survey.effects for each in effect.affected]
    units += [
        unit
        for edit, effect in zip(change.edits, survey.effects, strict=True)
        if edit.kind == "function"
        for unit in effect.units
    ]
    config = config_of(builder, plain["head"])
    source = builder.source(change.revision.head)
    choice = choose(
        source, config, dict.fromkeys(units), builder.options.source_arch, any_size=any_size
    )
    result.notes = choice.notes
    result.options = list(dict.fromkeys(name for each in choice.units.values() for name in each))
    if not choice.units:
        return []

    def decline(why: str) -> list[str]:
        result.notes.append(f"{result.subject} was not tested: {why}.")
        return []

    if config.get("MODULE_UNLOAD") != "y":
        return decline("the configuration lacks CONFIG_MODULE_UNLOAD")
    if not any_size and "base" in plain:
        switched = [name for name in choice.options if config[name] == "y"]
        if switched and objects_that_test(builder, plain["base"], switched) > _MOST_OBJECTS_REBUILT:
            return decline("much of the kernel would have to be built again")
    try:
        result.recipes = on_each(
            lambda side: as_modules(builder, plain[side], choice.options), list(plain)
        )
    except BuildFailure as failure:
        return decline(failure.first_error)
    settled = config_of(builder, result.recipes["head"])
    modular = {
        unit: options
        for unit, options in choice.units.items()
        if any(settled.get(name) == "m" for name in options)
    }
    if not modular:
        return decline("the configuration keeps it built in")
    result.options = list(dict.fromkeys(name for each in modular.values() for name in each))
    result.files = list(modular)
    return result.files


def _weigh(failures: dict[Side, Failure], sides: list[Side], result: Modules) -> None:
    if len(failures) < len(sides):
        result.failures = failures
    elif len(sides) == 1:
        why = f"{result.subject} does not {failures['head'].stage}, and there is no base to compare"
        result.reasons.append(Reason(code="unmeasurable", detail=why, file=result.files[0]))
    else:
        result.notes.append(f"With {result.subject}, neither side {failures['head'].stage}s.")
