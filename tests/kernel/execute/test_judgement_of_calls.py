import pytest

from testwright.kernel.crashes import Crash
from testwright.kernel.execute.limits import Limits
from testwright.kernel.execute.machine import SuiteRun
from testwright.kernel.execute.own_suites import compare
from testwright.kernel.execute.witness import doubt_about
from testwright.kernel.generate.slots import slots_of
from testwright.kernel.generate.target import Hints
from testwright.kernel.generate.trial import Fault, Outcome, Trial


def fault(kind="null-deref"):
    crash = Crash(kind=kind, function="f", title=kind, signature=kind, frames=[], report="")
    return Fault(crash=crash, title=kind, console="", state="")


ONE, TWO, CRASH = Outcome(values={"r": 1}), Outcome(values={"r": 2}), Outcome(fault=fault())


@pytest.mark.parametrize(
    ("base", "head", "difference"),
    [
        (ONE, ONE, None),
        (ONE, TWO, "behaviour"),
        (ONE, CRASH, "crash"),
        (CRASH, ONE, "fixed"),
        (CRASH, CRASH, None),
    ],
)
def test_the_base_is_the_oracle(base, head, difference):
    assert Trial(case={}, outcomes={"base": base, "head": head}).difference == difference


@pytest.mark.parametrize(
    ("fields", "case", "kind", "real"),
    [
        ({}, {}, "null-deref", True),
        ({}, {"data": None}, "null-deref", False),
        ({"hints": Hints(may_be_null=["data"])}, {"data": None}, "null-deref", True),
        ({}, {"len": -1}, "out-of-bounds", False),
        ({"private": True}, {}, "null-deref", False),
        ({}, {}, "warning", True),
        ({"adds_assertion": True}, {}, "warning", False),
        ({"adds_assertion": True, "hints": Hints(passed={"len": [4]})}, {}, "warning", True),
    ],
)
def test_a_crash_counts_only_for_input_that_a_caller_can_supply(
    target_of, fields, case, kind, real
):
    target = target_of("int f(u8 *data, int len) {}", **fields)
    trial = Trial(
        case={"data": "a", "len": 4} | case,
        outcomes={"base": ONE, "head": Outcome(fault=fault(kind))},
    )
    assert (doubt_about(target, slots_of(target), trial) == "") == real


def test_a_value_that_crashes_rules_out_larger_ones_in_its_own_slot_alone():
    limits = Limits()
    limits.note_fine({"shift": 8, "value": 3})
    limits.note_costly({"shift": 64, "value": 3})
    limits.note_costly({"shift": 9, "value": 4})  # either could be at fault
    allowed = [limits.allow({"shift": s, "value": v}) for s, v in [(63, 2**40), (65, 3), (9, 4)]]
    assert allowed == [True, False, True]


def test_a_test_that_fails_on_both_sides_is_old_news():
    base = SuiteRun(statuses={"s.old": "fail", "s.broken": "pass", "s.cured": "fail"}, log="")
    head = SuiteRun(
        statuses={"s.old": "fail", "s.broken": "fail", "s.cured": "pass", "s.new": "fail"}, log=""
    )
    result = compare("s", "s.c", {"base": base, "head": head})
    assert (result.broken, result.fixed) == (["s.broken", "s.new"], ["s.cured"])
