"""Whose fault a failure is when base is broken too. Builds and boots are stood in for."""

from unittest.mock import MagicMock

import pytest

from testwright.kernel.configs import building
from testwright.kernel.configs.booting import Boot
from testwright.kernel.configs.building import Built
from testwright.kernel.configs.choosing import Candidate
from testwright.kernel.configs.gaps import reasons_of
from testwright.kernel.configs.scope import Scope
from testwright.kernel.configs.trial import Bench, Trial
from testwright.records.check import Finding


def a_trial(**fields):
    return Trial(candidate=Candidate(name="one", kind="pairwise", whole=True), **fields)


def reasons_beside_one_that_boots(trial):
    trial.finished = True
    trials = [trial, a_trial(passed="boot", finished=True)]
    reasons = reasons_of(MagicMock(foreign_edits=[]), Scope(), trials, broken=False)
    return [each.detail for each in reasons]


def lacking(symbol):
    return Built(log=f"ld: core.c:(.text+0x1): undefined reference to `{symbol}'", failed=True)


def failing(kind, title):
    return Boot([Finding(id=title, kind=kind, verdict="regression", title=title)], "", True)


@pytest.mark.parametrize(("symbol", "doubts"), [("old", 0), ("new", 1)])
def test_only_the_same_link_error_is_old_news(symbol, doubts):
    trial = a_trial()
    Bench._blame(MagicMock(), trial, "link", lacking(symbol), lacking("old"))
    reasons = reasons_beside_one_that_boots(trial)
    assert (len(reasons), bool(trial.old_news)) == (doubts, not doubts)
    assert all("`new'" in each for each in reasons)


@pytest.mark.parametrize(
    ("base", "on_base", "blamed", "doubts"),
    [
        (lacking("old"), None, False, 1),
        (Built(), failing("boot", "another"), False, 1),
        (Built(), failing("boot", "panic"), False, 0),
        (Built(), Boot([], "", True), True, 0),
    ],
    ids=["base does not build", "base fails otherwise", "base fails alike", "base works"],
)
def test_a_failed_boot_is_a_regression_only_against_a_base_that_boots(
    monkeypatch, base, on_base, blamed, doubts
):
    monkeypatch.setattr(building, "link", lambda *_, **__: base)
    bench, trial = MagicMock(), a_trial()
    bench.head.bootable.return_value = MagicMock(refused={}, assigned={}, config={})
    bench._booted = lambda _, name: on_base if "base" in name else failing("boot", "panic")
    assert not Bench._boot(bench, trial, {}, True)
    assert (bench._add.called, len(reasons_beside_one_that_boots(trial))) == (blamed, doubts)
