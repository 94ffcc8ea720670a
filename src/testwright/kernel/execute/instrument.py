"""Builds each side with coverage on the changed units, and with thunks for the targets."""

import re
from collections.abc import Collection
from importlib import resources

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import RULES_FILE, Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.generate.thunks import thunk
from testwright.kernel.setups import Failure, Setups
from testwright.kernel.sides import Side, on_each
from testwright.kernel.survey.evidence import SPARE_HOST
from testwright.kernel.survey.survey import Survey


class Instrumented(BaseModel):
    setups: Setups
    recipes: dict[Side, Recipe] = {}
    callable: bool = True
    """False if the thunks would not link, as when a target needs code that is not built."""


def instrument(builder: Builder, survey: Survey) -> Instrumented:
    """Only a kernel with nothing added can show that a side does not build."""
    result = Instrumented(setups=survey.setups.model_copy(deep=True))

    def build(side: Side) -> None:
        plain = result.setups.recipes[side]
        covered = measured(plain, survey.objects(side))
        attempts = [covered.plus(appended(survey, side, _thunks(survey, side))), covered, plain]
        for recipe in attempts:
            try:
                builder.kernel(recipe, f"{side} for testing")
            except BuildFailure as failure:
                if recipe is plain:
                    result.setups.failures[side] = Failure(stage="build", output=failure.output)
            else:
                result.recipes[side] = recipe
                result.callable &= recipe is attempts[0]
                return

    on_each(build, result.setups.sides)
    return result


def appended(survey: Survey, side: Side, code_by_unit: dict[str, str]) -> dict[str, str]:
    """Appendices that put code at the end of units."""
    return {
        survey.measured[side][unit].source: survey.preamble * (unit == SPARE_HOST) + code
        for unit, code in code_by_unit.items()
        if unit in survey.measured[side]
    }


def _thunks(survey: Survey, side: Side) -> dict[str, str]:
    code: dict[str, str] = {}
    for target in survey.targets:
        if side in target.interfaces:
            code[target.unit] = code.get(target.unit, "") + thunk(target, side)
    return code


def measured(recipe: Recipe, objects: Collection[str]) -> Recipe:
    """With gcov and tracing on those object files."""
    rules = resources.files(__package__).joinpath("coverage.mk").read_text()
    plain = [path for path in objects if re.fullmatch(r"[\w./+-]+", path)]
    appendix = f"TESTWRIGHT_MEASURED := {' '.join(plain)}\n{rules}"
    return recipe.plus({RULES_FILE: appendix})
