import itertools
import subprocess

import pytest

from testwright.environments.guest import CommandResult, GuestLost
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.execute.machine import Userland
from testwright.kernel.generate.trial import Fault
from testwright.kernel.judge.selftest_findings import drafts
from testwright.kernel.selftests import GuestProgram, ProgramRun, Selftests, run_test
from testwright.kernel.selftests.checking import drops_lines
from testwright.kernel.selftests.comparing import compare, confirmed
from testwright.kernel.selftests.program import WHOLE
from testwright.kernel.selftests.replays import replays_of

PASS, FAIL, SKIP, HANG = (0, ""), (1, ""), (4, ""), None


class Scripted:
    """A machine whose program gives these exit statuses and outputs, the last one for ever."""

    def __init__(self, answers):
        self.answers = itertools.chain(answers, itertools.repeat(answers[-1]))
        self.guest = self

    def run(self, command, timeout):
        answer = next(self.answers)
        if answer is HANG:
            raise GuestLost("timeout", "", "")
        return CommandResult(answer[0], answer[1].encode(), b"")

    def kernel_log(self):
        return []

    def reset(self):
        pass

    def state(self, log=""):
        return ""


@pytest.fixture
def judged(context):
    def judge(base, head, origin="tree"):
        test = GuestProgram(name="t", origin=origin, path="/t", files={}, source_file="t")
        machines = {"base": Scripted(base), "head": Scripted(head)}
        runs = {side: run_test(machine, test, 1) for side, machine in machines.items()}
        comparison = confirmed(machines, compare(test, runs), 1)
        comparison.replays = replays_of(
            Builder(context, BuildOptions()), Userland(), [], comparison
        )
        result = Selftests()
        result.add(comparison, {}, "TOY")
        return Selftests.model_validate_json(result.model_dump_json())

    return judge


@pytest.mark.parametrize(
    ("base", "head", "kinds", "reasons", "counts"),
    [
        ([PASS], [PASS], [], [], True),
        ([PASS], [FAIL], ["test"], [], True),
        ([FAIL], [PASS], ["fixed"], [], True),
        ([FAIL], [FAIL], [], [], False),
        ([SKIP], [SKIP], [], [], False),
        ([SKIP], [PASS], [], [], True),
        ([PASS], [SKIP], [], ["unmeasurable"], False),
        ([SKIP], [FAIL], [], ["unmeasurable"], False),
        ([PASS], [FAIL, FAIL, FAIL, PASS], [], ["flaky"], False),
        ([PASS, FAIL], [FAIL], [], [], False),
        ([PASS], [HANG], ["hang"], [], False),
        ([HANG], [PASS], ["fixed"], [], False),
        ([HANG], [HANG], [], [], False),
        ([SKIP], [HANG], [], ["unmeasurable"], False),
        ([FAIL], [HANG], [], ["unmeasurable"], False),
        ([HANG], [FAIL], [], ["unmeasurable"], False),
        ([(1, "ok 1 a\nnot ok 2 b\n")], [HANG], ["hang"], [], False),
        ([(0, "ok 1 a # SKIP\n")], [(1, "ok 1 a\nnot ok 2 b\n")], [], ["unmeasurable"], False),
        ([(0, "ok 1 a # SKIP\n")], [(1, "ok 1 a # SKIP\nnot ok 2 b\n")], ["test"], [], True),
        ([(0, "ok 1 a\n")], [(0, "not ok 1 a\n")], ["test"], [], True),
        ([(1, "ok 1 a\nnot ok 2 b\n")], [(1, "ok 1 a\nnot ok 2 b\n")], [], [], True),
        ([(1, "not ok 1 at 0xf1\n")], [(1, "not ok 1 at 0xe2\n")], [], [], False),
        ([(1, "ok 1 read\nnot ok 2 b\n")], [(1, "not ok 1 EIO\nnot ok 2 b\n")], ["test"], [], True),
        ([(0, "ok 1 a # SKIP\n")], [(1, "not ok 1 a\n")], [], ["unmeasurable"], False),
        ([(0, "ok 1 a\nok 2 b\n")], [(0, "ok 1 a\n")], [], ["unmeasurable"], False),
        ([(139, "ok 1 a\n")], [(139, "ok 1 a\n")], [], [], False),
    ],
)
def test_what_the_two_sides_amount_to(judged, base, head, kinds, reasons, counts):
    result = judged(base, head)
    assert [draft.finding.kind for draft in drafts(result)] == kinds
    assert [reason.code for reason in result.reasons] == reasons
    assert ("t" in result.ran) == counts


def test_a_users_test_that_never_ends_is_not_passed_over(judged):
    assert [reason.code for reason in judged([HANG], [HANG], "user").reasons] == ["budget"]
    assert judged([HANG], [HANG]).notes == ["The selftest t did not finish within 0 s."]


def test_a_users_test_that_cannot_start_is_no_pass_and_no_failure(judged):
    lacking = [(127, "env: can't execute 'python3'")]
    result = judged(lacking, lacking, "user")
    assert ([reason.code for reason in result.reasons], result.results) == (["unmeasurable"], [])
    assert judged([PASS], [PASS], "user").notes == ["Your test t passes."]


def test_a_patchs_test_may_be_slow_where_the_base_skips_a_part(judged):
    partly = [(0, "ok 1 a\nok 2 new # SKIP\n")]
    assert [reason.code for reason in judged(partly, [HANG], "patch").reasons] == ["unmeasurable"]
    assert [draft.finding.kind for draft in drafts(judged([PASS], [HANG], "patch"))] == ["hang"]


def test_a_slow_test_that_varies_must_repeat_more_often(judged, monkeypatch):
    monkeypatch.setattr("testwright.kernel.selftests.comparing._QUICK_SECONDS", 0)
    good, one, both = (
        (0, "ok 1 a\nok 2 b\n"),
        (1, "not ok 1 a\nok 2 b\n"),
        (1, "not ok 1 a\nnot ok 2 b\n"),
    )
    assert drafts(judged([good], [one, both, one, good])) == []
    assert len(drafts(judged([good], [one, one, one, good]))) == 1


def test_a_warning_on_both_sides_hides_no_failure():
    def run(status):
        fault = Fault(title="WARNING in old", console="", state="")
        return ProgramRun(statuses={WHOLE: status}, log="", fault=fault, exit_status=0)

    test = GuestProgram(name="t", origin="tree", path="/t", files={})
    assert compare(test, {"base": run("pass"), "head": run("fail")}).incomparable == [WHOLE]


def test_a_selftest_that_only_grows_is_not_rewritten():
    assert not drops_lines("a\n\nb\n", "a\nnew\nb\n")
    assert drops_lines("a\ncheck(1)\nb\n", "a\ncheck(0)\nb\n")


def test_a_replay_tells_the_sides_apart_despite_an_old_failure(judged, context, tmp_path):
    outputs = ["ok 1 a\nnot ok 12 old\n", "not ok 1 a\nnot ok 12 old\n"]
    [draft] = drafts(judged([(1, outputs[0])], [(1, outputs[1])]))
    wrapper, result = draft.test.command[:2]
    script = tmp_path / "wrapper"
    script.write_bytes(context.artifacts.get(draft.test.files[wrapper]))
    commands = [["sh", script, result, "printf", output] for output in outputs]
    assert [subprocess.run(each, capture_output=True).returncode for each in commands] == [0, 1]
