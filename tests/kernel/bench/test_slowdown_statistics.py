import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testwright.analysis import student
from testwright.analysis.slowdowns import compare, holm
from testwright.records.benchmarks import Series


def judged(base, head, *, unit="ns", threshold=5, clock="instructions", resolution=0):
    sides = ({"m": Series(unit=unit, values=v, resolution=resolution)} for v in (base, head))
    (comparison,) = compare(*sides, threshold, clock)
    return comparison


@pytest.mark.parametrize(
    ("freedom", "expected"), [(1, 12.7062), (2, 4.3027), (10, 2.2281), (120, 1.9799), (1e9, 1.96)]
)
def test_critical_values_are_those_of_the_tables(freedom, expected):
    assert student.critical(0.025, freedom) == pytest.approx(expected, abs=1e-4)


@given(st.floats(-50, 50))
def test_tails_agree_with_the_closed_forms(t):
    assert student.tail(t, 1) == pytest.approx(0.5 - math.atan(t) / math.pi, abs=1e-7)
    assert student.tail(t, 2) == pytest.approx(0.5 - t / 2 / math.sqrt(2 + t * t), abs=1e-7)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@settings(max_examples=100)
@given(st.floats(1e-6, 1e12), st.floats(-50, 300), st.floats(2, 50), st.sampled_from(["ns", "B/s"]))
def test_property_38_only_a_slowdown_past_the_threshold_is_flagged(level, change, threshold, unit):
    factor = (1 + change / 100) ** (-1 if unit == "B/s" else 1)
    found = judged([level] * 6, [level * factor] * 6, unit=unit, threshold=threshold)
    assert found.interval[0] < change < found.interval[1]
    if abs(change - threshold) > 1e-6:
        assert (found.standing == "slower") == (change > threshold) == bool(found.severity)


@pytest.mark.parametrize(
    ("head", "standing", "severity"),
    [
        (1000, "same", None),
        (1012, "same", None),  # as after a harmless rebuild
        (1048, "unclear", None),
        (1070, "slower", "low"),
        (1100, "slower", "medium"),
        (1500, "slower", "high"),
        (3000, "slower", "critical"),
        (900, "faster", None),
    ],
)
def test_samples_that_are_all_equal(head, standing, severity):
    found = judged([1000] * 6, [head] * 6)
    assert (found.standing, found.severity) == (standing, severity)


def test_a_tiny_threshold_does_not_make_an_alarm_of_a_rebuild():
    assert judged([1000] * 12, [1004] * 12, threshold=0.1).standing == "unclear"


def test_few_samples_can_clear_a_metric_and_cannot_raise_an_alarm():
    assert judged([1000] * 2, [1001] * 2).standing == "same"
    assert judged([1000] * 5, [2000] * 5).standing == "unclear"
    assert judged([1000] * 2, [900] * 2).standing == "unclear"


def test_zeros():
    assert judged([0] * 6, [0] * 6, unit="errors").standing == "same"
    assert judged([0] * 6, [3] * 6, unit="errors").standing == "slower"
    assert judged([50] * 6, [0] * 6, unit="op/s").standing == "slower"
    assert judged([0] * 6, [0] * 6, resolution=0.001).standing == "unclear"


def test_one_step_of_a_coarse_clock_is_no_alarm_and_no_pass():
    assert judged([0.012] * 6, [0.013] * 6, unit="s", resolution=0.001).standing == "unclear"
    assert judged([0.012] * 6, [0.012] * 6, unit="s", resolution=0.001).standing == "unclear"


def test_noise_is_unclear():
    base, head = [80, 120, 90, 130, 70, 110], [125, 85, 140, 95, 75, 135]
    assert judged(base, head, clock="time").standing == "unclear"


def test_what_is_significant_alone_is_not_among_many():
    base, head = [96, 104, 98, 102, 95, 105], [105, 113, 107, 111, 104, 114]
    assert judged(base, head).standing == "slower"
    others = {str(n): Series(unit="ns", values=base) for n in range(50)}
    sides = ({"m": Series(unit="ns", values=v), **others} for v in (base, head))
    assert compare(*sides, 5, "instructions")[0].standing == "unclear"


def test_series_that_were_measured_otherwise_are_not_compared():
    base = {"m": Series(unit="ns", values=[1] * 6, method="old perf")}
    assert not compare(base, {"m": Series(unit="ns", values=[2] * 6)}, 5, "time")


def test_intervals_hold_the_truth_and_noise_seldom_raises_an_alarm():
    chance = random.Random(1)

    def noisy():
        values = ([chance.lognormvariate(5, 0.1) for _ in range(6)] for _ in range(10))
        return {str(n): Series(unit="ns", values=each) for n, each in enumerate(values)}

    runs = [compare(noisy(), noisy(), 5, "time") for _ in range(40)]
    assert sum(any(each.standing == "slower" for each in run) for run in runs) <= 1
    held = [each.interval[0] < 0 < each.interval[1] for run in runs for each in run]
    assert 0.92 < sum(held) / len(held) < 0.99
