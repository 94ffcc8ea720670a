"""The configuration of both sides, and what has gone wrong with either so far."""

from typing import Literal

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.configure import Configuration, conf_inputs, configure
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import Change
from testwright.kernel.sides import SIDES, Side


class Failure(BaseModel):
    stage: Literal["build", "boot"]
    output: str
    state: str = ""


class Setups(BaseModel):
    recipes: dict[Side, Recipe] = {}
    """With nothing added to the source."""
    failures: dict[Side, Failure] = {}
    assigned: dict[str, str] = {}
    refused: dict[str, str] = {}
    notes: list[str] = []

    @property
    def sides(self) -> list[Side]:
        """Those still to be tested. There is nothing to learn from a base alone."""
        working = [side for side in SIDES if side in self.recipes and side not in self.failures]
        return working if "head" in working else []


def set_up(builder: Builder, change: Change) -> Setups:
    """Each side's own Kconfig files decide its configuration, from the same requests."""
    setups = Setups()
    if not change.edits and not change.booted_dts:
        return setups
    wishes = list(dict.fromkeys(change.wishes["head"] + change.wishes["base"]))
    inputs = {conf_inputs(builder.source(change.snapshot(side))) for side in SIDES}
    done: dict[Side, Configuration] = {}
    for side in reversed(SIDES[1:] if change.targets else SIDES):
        try:
            if done and len(inputs) == 1:
                done[side] = done["head"]
            else:
                given = done["head"].assigned if done else {}
                done[side] = configure(builder, change.snapshot(side), wishes, given)
        except BuildFailure as failure:
            setups.failures[side] = Failure(stage="build", output=failure.output)
    for side, configuration in done.items():
        config = builder.context.artifacts.put(configuration.text.encode())
        setups.recipes[side] = Recipe(source=change.snapshot(side), config=config)
    if "head" in done:
        setups.assigned = done["head"].assigned
        # What only one side knows, such as a new option, is refused by the other.
        setups.refused = {
            wish: why
            for wish, why in done["head"].refused.items()
            if wish in done.get("base", done["head"]).refused or wish in change.wishes["head"]
        }
        setups.notes = [f"The configuration does not keep {line}." for line in done["head"].ignored]
    return setups
