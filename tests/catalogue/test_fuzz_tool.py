import json

import pytest

from testwright.cli.entry import run as command_line
from testwright.errors import UsageError


def campaign_of(run):
    (step,) = [step.input for step in run.plan.steps if step.tool == "kernel.fuzz"]
    return step


def test_the_tool_and_the_command_plan_the_same_campaign(call, runner, tree, workspace, capsys):
    (workspace / "a.patch").write_text(tree.diff())
    flags = ["--patch", workspace / "a.patch", "--seed", 7, "--fail-fast", "--json"]
    assert command_line(list(map(str, ["kernel", "fuzz", tree.path, *flags]))) == 0
    by_command = runner.store.get(json.loads(capsys.readouterr().out)["run_id"])
    by_tool = call("kernel_fuzz", patches=["a.patch"], seed=7, fail_fast=True)
    unfolded = [step.shifted(-1) for step in by_tool.plan.parts_of(1)]
    assert [step.input for step in unfolded] == [step.input for step in by_command.plan.steps]
    step = campaign_of(by_command)
    assert (step["effort"]["budget"], step["effort"]["seed"], step["fail_fast"]) == (120, 7, True)


def test_with_no_change_a_scene_names_the_code(call, tree, workspace):
    (workspace / "mine.toml").write_text('files = ["lib/tw*"]\n')
    steps = call("kernel_fuzz", scenes=["mine.toml"]).plan.steps
    assert [s.input["targets"] for s in steps if s.tool == "kernel.analyse"] == [["lib/twice.c"]]


@pytest.mark.parametrize(
    ("given", "refusal"),
    [
        ({}, "or name the code with `targets`"),
        ({"targets": ["lib/twice.c:thrice"]}, "defines no function thrice"),
        ({"targets": ["lib/twice.c"], "engine": "syzkaller"}, "needs the setting syzkaller"),
    ],
)
def test_what_cannot_be_fuzzed_is_refused_before_any_build(call, tree, given, refusal):
    run = call("kernel_fuzz", **given)
    assert isinstance(error := run.failure.as_error(), UsageError) and refusal in str(error)
    assert len(run.plan.steps) == 1
