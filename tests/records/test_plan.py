import pytest

from testwright.records.plan import Plan, Step, output_of, with_outputs


def test_markers_are_replaced_at_any_depth_but_not_inside_outputs():
    value = {"a": [1, {"b": output_of(1)}], "c": output_of(2)}
    outputs = {1: {"x": 1}, 2: output_of(1)}
    assert with_outputs(value, outputs) == {"a": [1, {"b": {"x": 1}}], "c": output_of(1)}


def test_step_cannot_look_ahead():
    with pytest.raises(ValueError, match="step 1 takes the output of step 1"):
        Plan(steps=[Step(step_number=1, tool="t", input={"a": [output_of(1)]})])


def test_step_numbers_rise():
    with pytest.raises(ValueError, match="step 1 follows step 1"):
        Plan(steps=[Step(step_number=1, tool="t")] * 2)
