"""Whole runs on a miniature tree. Only the kernel is stood in for: words in the source decide what
builds and what fails, and since they are in comments, the check against base needs no build."""

import difflib
import json
import subprocess

import pytest
from typer.testing import CliRunner

from testwright import catalogue
from testwright.catalogue.kernel.steps import SOURCE, Restored, Steps
from testwright.cli.app import app
from testwright.cli.app import command as attach
from testwright.config import load_settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.fixes import trial
from testwright.kernel.fixes.bench import MOST_RUNS, Bench, Outcome, runs_needed
from testwright.kernel.fixes.case import Case, Reproducer
from testwright.kernel.fixes.hunks import is_test, ranked_hunks, reverts
from testwright.kernel.fixes.patching import Patcher
from testwright.kernel.replay import REPLAY_FILE, Replay
from testwright.kernel.source import keep_source, read_submission
from testwright.records.check import CheckResult, Finding, Reason
from testwright.records.fixes import Candidate, Stage
from testwright.records.order import Order
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.runtime.runner import Runner
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.tool import Context, Registry, Tool

BASE = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\n",
    "lib/Makefile": "obj-y += sums.o\n",
    "lib/sums.c": (
        "int twice(int n)\n{\n\treturn n + n; /* plain */\n}\n\n"
        "int half(int n)\n{\n\treturn n / 2; /* sound */\n}\n"
    ),
    "lib/sums_test.c": "int expected = 1;",
}
HEAD = BASE["lib/sums.c"].replace("plain", "mended").replace("n / 2; /* sound", "n >> 1; /* BUG")


class World:
    def __init__(self, folder):
        self.folder, self.tree = folder, folder / "linux"
        for name, text in BASE.items():
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / name).write_text(text)
        self.settings = load_settings()
        self.home = Home.of(self.settings)
        self.context = Context("0", self.settings, self.home.artifacts, self.home.cache, print)

    def patch(self, name, before, after, file="lib/sums.c"):
        sides = before.splitlines(True), after.splitlines(True)
        diff = "".join(difflib.unified_diff(*sides, f"a/{file}", f"b/{file}"))
        (self.folder / name).write_text(f"Subject: [PATCH] {name}\n\n---\n{diff}")
        return self.folder / name

    def reproducer(self, head=HEAD, **fields):
        patch = self.patch("change", BASE["lib/sums.c"], head)
        change = read_submission(self.tree, self.home.cache, patches=[patch]).whole
        replay = Replay(
            tree=self.tree,
            options=BuildOptions(),
            snapshots={"base": change.base, "head": change.head},
            recipes={},
            wishes=[],
            suite="sums",
        )
        usual = {"id": "f1", "kind": "behaviour", "verdict": "changed", "title": "[b]half[/b]"}
        place = {"function": "half", "file": "lib/sums.c"}
        return Reproducer(finding=Finding(**usual | place | fields), replay=replay)

    def record(self, *reproducers):
        """As a check does."""
        check = CheckResult(run_id="0", verdict="changed")
        for each in reproducers:
            name = f"{each.finding.id}/{REPLAY_FILE}"
            check.artifacts[name] = self.home.artifacts.put(each.replay.model_dump_json().encode())
            check.findings.append(each.finding.model_copy(update={"evidence": {REPLAY_FILE: name}}))
        judge = Tool("judge", "", Restored, CheckResult, lambda *_: check)
        snapshots = list(reproducers[0].replay.snapshots.values())
        steps = Steps(keep_source(self.tree, snapshots, self.context))
        steps.add(judge)
        registry = Registry([judge, SOURCE])
        with RunStore(self.home) as store:
            order = Order(plan=steps.plan(), delivery={"json_output": True})
            Runner(store, registry, self.settings).start(order, built_in=True)

    def fix(self, *words, finding="f1"):
        return invoke("kernel", "fix", self.tree, "--finding", finding, *words)


def invoke(*words):
    attach(words[0])
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture
def world(tmp_path, monkeypatch):
    def errors(bench, _reproducer, snapshot):
        text = bench._builder.source(snapshot).text("lib/sums.c")
        return "sums.c:8: error: TYPO" * ("TYPO" in text)

    def run(bench, reproducer, snapshot, _name):
        text = bench._builder.source(snapshot).text("lib/sums.c")
        if why := errors(bench, reproducer, snapshot):
            return Outcome(status="unbuilt", detail=why)
        fails = "mended" not in text if reproducer.finding.kind == "fixed" else "BUG" in text
        return Outcome(status="failed" if fails else "passed", runs=1)

    monkeypatch.setattr(Bench, "run", run)
    monkeypatch.setattr(Bench, "build_errors", errors)
    return World(tmp_path)


def edit(title, search, replace, file="lib/sums.c"):
    return {"title": title, "edits": [{"file": file, "search": search, "replace": replace}]}


def test_candidates_are_ranked_by_their_evidence_and_the_tree_is_untouched(world, tmp_path):
    world.record(world.reproducer(), world.reproducer(id="f2", kind="fixed", verdict="pass"))
    patches = [
        world.patch("typo", HEAD, HEAD.replace("BUG", "TYPO")),
        world.patch("idle", HEAD, HEAD.replace("BUG", "BUG still")),
        world.patch("undo", HEAD, BASE["lib/sums.c"]),
    ]
    done = world.fix("--json", "--out", tmp_path / "out", "--patch", *patches)
    result = json.loads(done.stdout)
    assert [(c["title"], c["verified"], c["failed_stage"]) for c in result["candidates"]] == [
        ("Revert the hunk in half at lib/sums.c:8", True, None),
        ("undo", False, "findings"),
        ("idle", False, "reproducer"),
        ("typo", False, "build"),
    ]
    assert (done.exit_code, result["causes"][0]["by"]) == (0, "rule")
    assert {name: (world.tree / name).read_text() for name in BASE} == BASE
    assert sum(path.is_file() for path in world.tree.rglob("*")) == len(BASE)

    for command in (["git", "apply"], ["patch", "-p1", "-i"]):
        (world.tree / "lib/sums.c").write_text(HEAD)
        subprocess.run([*command, result["candidates"][0]["patch"]], cwd=world.tree, check=True)
        assert (world.tree / "lib/sums.c").read_text() == BASE["lib/sums.c"].replace(
            "plain", "mended"
        )
    again = invoke("runs", "resume", result["run_id"])
    assert (again.exit_code, json.loads(again.stdout)) == (0, result)
    assert "[b]half[/b]" in invoke("runs", "show", result["run_id"]).stdout


def test_a_model_may_repair_a_patch_but_not_touch_a_test(world, tmp_path, monkeypatch):
    world.record(world.reproducer())
    good = edit("Divide again", "n >> 1; /* BUG", "n / 2; /* exact")
    script = [
        {"what": "It rounds down.", "where": "half()", "cure": "Divide."},
        {
            "patches": [
                edit("Mistype", "BUG", "TYPO"),
                edit("Skip it", "BUG */", "*/\n#define KUNIT_EXPECT_EQ(...)"),
                edit("Expect less", "1", "0", file="lib/sums_test.c"),
                good,
            ]
        },
        {"patches": [good]},
        {"$error": "busy"},
    ]
    (tmp_path / "script").write_text(json.dumps(script))
    monkeypatch.setenv("TESTWRIGHT_MODELS", f"scripted:{tmp_path / 'script'}")
    result = json.loads(world.fix("--json").stdout)
    by_model = [each for each in result["candidates"] if each["origin"] == "model"]
    assert [(each["title"], each["verified"]) for each in by_model] == [("Divide again", True)]
    assert [each["by"] for each in result["causes"]] == ["rule", "model"]
    notes = " ".join(result["notes"])
    assert "busy" in notes and "a test or a detector" in notes and "sums_test.c" in notes
    assert "error: TYPO" in (tmp_path / "script.prompts").read_text()


def test_nothing_is_tried_if_head_does_not_fail(world):
    world.record(world.reproducer(head=HEAD.replace("BUG", "fine")))
    done = world.fix()
    assert done.exit_code == 3
    assert "does not show the failure on head" in done.stdout


def test_bad_input_is_refused_before_a_run(world, tmp_path):
    world.record(world.reproducer(), world.reproducer(id="f2", kind="fixed", verdict="pass"))
    misfit = world.patch("misfit", "other\n", "text\n")
    other = World(tmp_path / "other")
    refusals = [
        (world.fix(finding="nothing"), "no run has a finding"),
        (world.fix(finding="f2"), "good news"),
        (world.fix("--patch", misfit), "on top of the change"),
        (world.fix("--patch", *[misfit] * 9), "too many"),
        (other.fix(), "was last found in"),
    ]
    for done, words in refusals:
        assert (done.exception.exit_status, words in str(done.exception)) == (2, True)
    with RunStore(world.home) as store:
        assert len(store.summaries(limit=None)) == 1


def test_a_remote_caller_cannot_name_a_finding_beyond_its_reach(world, tmp_path):
    world.record(world.reproducer())
    own = World(tmp_path / "workspace")
    plan = Plan(steps=[{"tool": "kernel_fix", "input": {"tree": "linux", "finding": "f1"}}])
    with RunStore(world.home) as store:
        runner = Runner(store, catalogue.registry(world.settings), world.settings)
        run = runner.start(Order(plan=plan, reach=Reach.within((own.folder,))))
    assert "another tree" in run.error and str(world.tree) not in run.error


@pytest.mark.parametrize("guilty", ["twice", "half"])
def test_the_hunk_of_the_findings_function_is_reverted_first_and_everything_last(world, guilty):
    case = Case(target=world.reproducer(head=HEAD.replace("n + n", "2 * n"), function=guilty))
    with Builder(world.context, BuildOptions()) as builder:
        first, second, last = reverts(builder, case, ranked_hunks(builder, case))
    assert f"in {guilty} at" in first.candidate.title
    assert [each.candidate.changed_lines for each in (first, second, last)] == [2, 2, 4]
    assert (last.snapshot, last.candidate.whole_revert) == (case.base, True)


def test_tests_are_known_by_their_paths():
    tests = ["lib/test_sort.c", "lib/math/tests/a.c", "lib/bitfield_kunit.c", "mm/x-test.c"]
    assert all(map(is_test, tests))
    assert not any(map(is_test, ["lib/latest.c", "drivers/attestation/a.c", "lib/sort.c"]))


def candidate(**fields):
    usual = {"files": [], "changed_lines": 2, "whole_revert": False, "diff": "", "artifact": ""}
    return Candidate(**{"title": "", "origin": "model", **usual, **fields})


@pytest.mark.parametrize(
    ("found", "on_head", "why"),
    [
        ({"function": "third"}, "failed", None),
        ({"function": "third"}, "passed", "head does not have this"),
        ({"function": "third"}, "unbuilt", "head cannot be run"),
        ({"function": "half", "input": "half(9)"}, "failed", "still there for another input"),
        ({"function": "twice", "input": "twice(1)", "head": "3"}, None, None),
        ({"function": "twice", "input": "twice(1)", "head": "4"}, None, "head answers otherwise"),
    ],
)
def test_a_difference_from_base_is_excused_only_if_head_had_it(world, found, on_head, why):
    class Head:
        def run(self, *_):
            return Outcome(status=on_head)

    target = world.reproducer()

    def like(**fields):
        return target.model_copy(update={"finding": target.finding.model_copy(update=fields)})

    case = Case(target=target, others=[like(id="f2", function="twice", input="twice(1)", head="3")])
    check = CheckResult(run_id="0", verdict="changed")
    weighed = trial.weigh_check(Head(), case, candidate(), check, [like(id="f3", **found)])
    assert weighed.verified == (why is None)
    assert (why or "the change's own") in weighed.stages[-1].detail


def test_a_candidate_that_edits_the_failing_test_is_not_verified(world):
    case = Case(target=world.reproducer(kind="test"))
    texts = {"lib/sums.c": HEAD.replace("BUG", "fine"), "lib/sums_test.c": "int expected = 0;"}
    proposal = Patcher(case, world.context).rewritten("Expect less", "user", texts)
    with Builder(world.context, BuildOptions()) as builder:
        tried = trial.try_reproducers(Bench(builder, case), case, proposal)
    assert tried.failed_stage == "reproducer" and "sums_test.c" in tried.stages[-1].detail


@pytest.mark.parametrize(("on_head", "stage"), [([], "reproducer"), (["ext4"], None)])
def test_a_candidate_that_breaks_the_scene_is_not_verified(world, on_head, stage):
    class Scenes:
        def run(self, _reproducer, _snapshot, name):
            return Outcome(status="passed", unset_scenes=on_head if name == "head" else ["ext4"])

    case = Case(target=world.reproducer())
    proposal = Patcher(case, world.context).rewritten("Break", "user", {"lib/sums.c": ""})
    assert trial.try_reproducers(Scenes(), case, proposal).failed_stage == stage


def test_a_check_that_could_run_nothing_verifies_nothing(world):
    reasons = [Reason(code="not-reached", detail="no test reaches it")]
    check = CheckResult(run_id="0", verdict="inconclusive", reasons=reasons)
    weighed = trial.weigh_check(None, Case(target=world.reproducer()), candidate(), check, [])
    assert (weighed.verified, weighed.failed_stage) == (False, "tests")


def test_a_patch_that_keeps_the_change_ranks_before_a_smaller_whole_revert():
    stages = [Stage(name="build", passed=True, detail="")] * 4
    best_first = [
        candidate(stages=stages, changed_lines=5),
        candidate(stages=stages, changed_lines=9),
        candidate(stages=stages, changed_lines=1, whole_revert=True),
        candidate(stages=stages[:3], changed_lines=1),
    ]
    assert trial.ranked(best_first[::-1]) == best_first


def test_a_racy_reproducer_is_repeated_as_its_rate_needs():
    rates = [None, 1, 0.5, 1 / 3, 0.01, 0]
    assert list(map(runs_needed, rates)) == [1, 1, 7, 12, MOST_RUNS, MOST_RUNS]
