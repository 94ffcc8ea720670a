from xml.etree import ElementTree

import pytest

from testwright.reports import junit


def outcomes(result):
    cases = ElementTree.fromstring(junit.render(result)).iter("testcase")
    return {
        case.get("name"): next((each.tag for each in case if each.tag != "system-out"), "pass")
        for case in cases
    }


def test_a_pass_is_green(passing):
    assert set(outcomes(passing).values()) == {"pass"}


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [("inconclusive", "error"), ("error", "error"), ("regression", "failure")],
)
def test_no_other_verdict_is_green(passing, verdict, outcome):
    passing.verdict = verdict
    assert outcomes(passing)["verdict"] == outcome


def test_only_what_the_change_broke_is_a_failure(failing):
    assert outcomes(failing) == {
        "not-built arch/a.c": "skipped",
        "lcm answers differently [b1]": "failure",
        "unused variable [w1]": "skipped",
        "lcm no longer divides by zero [f1]": "pass",
        "a meant change [a1]": "skipped",
        "lcm(1, 1)": "pass",
        "lcm(4, 6)": "failure",
        "lcm(8, 6)": "failure",  # the same fault, which is reported once
        "lcm(0, 0)": "skipped",  # accepted
        "lcm(9, 9)": "skipped",  # fails on both sides
        "lcm(7, 7)": "skipped",  # did not run on head
    }


def test_accepting_every_finding_leaves_no_failure(failing):
    failing.findings[-1].accepted = True
    failing.verdict = "pass"
    assert set(outcomes(failing).values()) == {"pass", "skipped"}


def test_a_failure_says_how_to_replay_it(failing):
    failure = ElementTree.fromstring(junit.render(failing)).find(".//failure")
    assert failing.findings[-1].replay in failure.text
