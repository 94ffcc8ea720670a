"""What is claimed of a user without privileges, with a guest that answers as it is told."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from testwright.environments.guest import CommandResult, GuestLost
from testwright.kernel.build.recipe import BuildOptions, Recipe
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import REPLAY_FILE, GuestTest, Replay
from testwright.kernel.security import privilege, rating
from testwright.records.check import CheckResult, Finding

LOGS = Path(__file__).parents[1] / "logs"
PASSES, FAILS, LOST = 0, 1, None


@pytest.fixture
def rate(monkeypatch):
    def run(kind, *, nobody, root=FAILS, **fields):
        def answer(command, timeout):
            status = nobody if command[0].endswith("nobody") else root
            if status is LOST:
                raise GuestLost("timeout", "", "")
            return CommandResult(status, b"", b"")

        def in_guest(builder, userland, trials):
            guest = SimpleNamespace(run=answer, console=str)
            privilege.decide(SimpleNamespace(guest=guest, reset=str), "/a", *trials)

        replay = Replay.model_construct(
            options=BuildOptions(),
            recipes={"head": Recipe.model_construct()},
            suite=None,
            test=GuestTest(command=["/a"], sources={"/a": "source"}),
        )
        monkeypatch.setattr(rating, "try_unprivileged", in_guest)
        monkeypatch.setattr(rating, "Replay", SimpleNamespace(model_validate_json=lambda _: replay))
        builder = SimpleNamespace(context=SimpleNamespace(artifacts={}))
        told = {"id": "a", "title": "It fails", "evidence": {REPLAY_FILE: "replay"}}
        finding = Finding(kind=kind, verdict="regression", **told, **fields)
        result = CheckResult(
            run_id="run", verdict="regression", findings=[finding], artifacts={"replay": "key"}
        )
        rating.rate(builder, result, Userland())
        assert not result.notes
        return result.findings[0].security

    return run


@pytest.mark.parametrize(
    ("kind", "told", "outcome"),
    [
        ("leak", {"nobody": FAILS}, "reproduced"),
        ("leak", {"nobody": PASSES}, "not-reproduced"),
        ("leak", {"nobody": LOST, "root": LOST}, "not-tried"),
        ("corruption", {"nobody": LOST, "root": LOST}, "not-tried"),
        ("hang", {"nobody": LOST}, "reproduced"),
        ("hang", {"nobody": FAILS, "repeat_rate": 0.1}, "reproduced"),
        ("hang", {"nobody": PASSES, "repeat_rate": 0.1}, "not-tried"),
        ("crash", {"nobody": LOST, "input": "the setup of the scene ext4"}, "not-tried"),
    ],
)
def test_no_more_is_claimed_than_a_trial_shows(rate, kind, told, outcome):
    exploitability = rate(kind, **told).exploitability
    assert exploitability.unprivileged == outcome
    assert not exploitability.detail.startswith("The trial failed")


@pytest.mark.parametrize(("log", "cwe"), [("panic", 691), ("softlockup", 834)])
def test_a_hang_is_a_hang_whatever_the_stuck_kernel_prints(rate, log, cwe):
    security = rate("hang", nobody=FAILS, detail=(LOGS / f"lkdtm-{log}.log").read_text())
    assert (security.cwe, security.exploitability.unprivileged) == (cwe, "reproduced")
