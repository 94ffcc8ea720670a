import pytest

from testwright.kernel.judge.module_findings import drafts
from testwright.kernel.modules import Modules
from testwright.kernel.modules.loading import vouches
from testwright.kernel.replay import GuestTest
from testwright.kernel.selftests import GuestProgram, ProgramRun
from testwright.kernel.selftests.comparing import compare
from testwright.kernel.selftests.program import WHOLE
from testwright.kernel.setups import Failure

TEST = GuestTest(command=["cycle.sh"])


def summary(**facts):
    modules = Modules(options=["TOY"], files=["toy.c"], test=TEST, **facts)
    return [(d.finding.kind, d.finding.verdict, d.finding.title) for d in drafts(modules)]


@pytest.mark.parametrize(
    ("side", "kind", "verdict", "who"),
    [("head", "build", "regression", "Head"), ("base", "fixed", "pass", "Only the base")],
)
def test_modpost_is_quoted(side, kind, verdict, who):
    output = 'WARNING: modpost: old\nERROR: modpost: "spin" [toy.ko] undefined!\nmake: *** Error 1'
    title = f'{who} does not build with CONFIG_TOY=m: modpost: "spin" [toy.ko] undefined!'
    assert summary(failures={side: Failure(stage="build", output=output)}) == [
        (kind, verdict, title)
    ]


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("pass", "fail", [("test", "regression", "Head cannot unload the module toy")]),
        ("fail", "pass", [("fixed", "pass", "Only the base cannot unload the module toy")]),
        ("fail", "fail", []),
        ("skip", "fail", []),
    ],
)
def test_only_what_one_side_can_do_is_a_finding(base, head, expected):
    def run(status):
        whole = "fail" if status == "fail" else "pass"
        return ProgramRun(statuses={"unload toy": status, WHOLE: whole}, log="")

    cycle = GuestProgram(name="modules", origin="testwright", path="/cycle.sh", files={})
    comparison = compare(cycle, {"base": run(base), "head": run(head)})
    comparison.replays = {"base": TEST, "head": TEST}
    assert summary(comparison=comparison) == expected


@pytest.mark.parametrize(("failing", "counts"), [("load toy", False), ("unload toy", True)])
def test_lines_count_only_if_the_module_loads(failing, counts):
    run = ProgramRun(statuses={"load helper": "pass", failing: "fail", WHOLE: "fail"}, log="")
    cycle = GuestProgram(name="modules", origin="testwright", path="/cycle.sh", files={})
    assert vouches(compare(cycle, {"base": run, "head": run})) == counts
