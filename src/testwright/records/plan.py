"""A plan: tools to call in order, where a step may take the output of earlier ones."""

import uuid
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

_MARKER = "$output_of"


def output_of(step_number: int) -> dict[str, Any]:
    """Stands anywhere in a later step's input for the whole output of this step."""
    return {_MARKER: step_number}


def with_outputs(value: Any, outputs: Mapping[int, Any]) -> Any:
    """A copy of the value, with each `output_of` marker replaced."""
    if isinstance(value, dict):
        if value.keys() == {_MARKER}:
            return outputs[value[_MARKER]]
        return {key: with_outputs(item, outputs) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_outputs(item, outputs) for item in value]
    return value


class Step(BaseModel):
    step_number: int
    tool: str
    input: dict[str, Any] = {}
    reasoning: str = ""


class Plan(BaseModel):
    plan_id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])
    steps: list[Step] = Field(min_length=1)

    @model_validator(mode="after")
    def _steps_look_back(self) -> Self:
        earlier: dict[int, None] = {}
        for step in self.steps:
            if earlier and step.step_number <= max(earlier):
                raise ValueError(f"step {step.step_number} follows step {max(earlier)}")
            try:
                with_outputs(step.input, earlier)
            except KeyError as missing:
                raise ValueError(
                    f"step {step.step_number} takes the output of step {missing}, "
                    "which does not come before it"
                ) from None
            earlier[step.step_number] = None
        return self
