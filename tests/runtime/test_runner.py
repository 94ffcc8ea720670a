import os

import pytest
from pydantic import BaseModel

from testwright.config import Settings
from testwright.errors import InfrastructureError, UsageError
from testwright.records.plan import Plan, Step, output_of
from testwright.runtime.runner import Runner
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.tool import Registry, Tool


class Text(BaseModel):
    text: str


def echo(said, context):
    if context.settings.build_timeout < 10:
        raise InfrastructureError("too slow")
    return Text(text=f"{said.text} {context.settings.sandbox} {context.settings.jobs}")


@pytest.fixture
def runner(tmp_path):
    # In a URL or an Alembic option, these characters would mean something.
    with RunStore(Home(tmp_path / "a b?c%20#")) as store:
        tools = Registry([Tool("echo", "", Text, Text, echo)])
        yield lambda **settings: Runner(store, tools, Settings(**settings), print)


def plan(*inputs, tool="echo"):
    return Plan(steps=[Step(step_number=n, tool=tool, input=i) for n, i in enumerate(inputs, 1)])


def test_undecodable_text_passes_between_steps(runner):
    name = os.fsdecode(b"caf\xe9")
    run = runner().start("r1", plan({"text": name}, output_of(1)), name, {})
    assert run.result == {"text": f"{name} bubblewrap 0 bubblewrap 0"}
    assert (run.status, run.verdict) == ("completed", None)


def test_resume_takes_new_settings_but_never_a_new_sandbox(runner):
    with pytest.raises(InfrastructureError, match="too slow"):
        runner(build_timeout=1, jobs=3).start("r1", plan({"text": "a"}), "", {})
    run = runner(build_timeout=60, sandbox="none").resume("r1")
    assert (run.result, run.failure) == ({"text": "a bubblewrap 3"}, None)


def test_bad_plan_is_the_users_mistake(runner):
    with pytest.raises(UsageError, match="no tool 'shout'"):
        runner().start("r1", plan({}, tool="shout"), "", {})
    with pytest.raises(UsageError, match="step 1 gives echo a bad text"):
        runner().start("r2", plan({"text": 1}), "", {})
    assert [(run.run_id, run.status) for run in runner().store.summaries()] == [("r2", "failed")]
