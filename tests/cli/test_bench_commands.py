import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testwright.analysis.trends import analyse, trends
from testwright.config import Settings
from testwright.records.benchmarks import Measurement, Series
from testwright.store import benchmarks
from testwright.store.home import Home


def measured(values, metric="calls/file/write", unit="ns", **other):
    return [
        Measurement(
            **{"version": "6.12.1", "config": "c0ffee", "machine": "x86_64 tcg"} | other,
            run_id=f"run{day}",
            time=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
            commit=f"{day:012}",
            series={metric: Series(unit=unit, values=[value] * 2)},
        )
        for day, value in enumerate(values)
    ]


@settings(max_examples=100)
@given(st.integers(3, 20), st.integers(3, 20), st.floats(1.1, 4), st.booleans(), st.integers(0, 99))
def test_property_40_a_trend_has_its_change_point_and_forecast(before, after, step, up, seed):
    chance, level = random.Random(seed), 100 * step ** (1 if up else -1)
    values = [each * chance.uniform(0.997, 1.003) for each in [100] * before + [level] * after]
    (trend,) = trends(measured(values))
    assert [point.value for point in trend.points] == values
    assert [each.index for each in trend.change_points] == [before]
    assert trend.change_points[0].change == pytest.approx(level - 100, rel=0.1)
    assert trend.forecast.value == pytest.approx(level, rel=0.01)


def test_a_drift_is_forecast_and_is_no_change_point():
    steps, ahead = analyse([100 * 1.01**run for run in range(20)])
    assert not steps
    assert (ahead.drift, ahead.value) == (1, pytest.approx(100 * 1.01**24))


def test_noise_spikes_and_short_histories_have_no_change_points():
    chance = random.Random(3)
    noisy = [chance.lognormvariate(5, 0.05) for _ in range(60)]
    for values in (noisy, [100] * 5 + [300] + [100] * 5, [0] * 4, [7]):
        assert not analyse(values)[0]
    assert analyse([7, 7])[1] is None


def test_the_latest_run_can_be_a_change_point():
    assert [each.index for each in analyse([100] * 5 + [110])[0]] == [5]


def test_trends_and_baselines_as_text_json_and_plots(cli, tmp_path):
    assert "Nothing has been measured" in cli("kernel", "trends").out
    assert "no baselines" in cli("kernel", "baselines").out
    engine = Home.of(Settings()).engine
    history = measured([100] * 4 + [120] * 4, machine="<b>board")
    for each in history:
        benchmarks.record(engine, each, 1)
    benchmarks.save_baseline(engine, history[0], 1)
    engine.dispose()

    assert "+20.0% at 000000000004" in cli("kernel", "trends", "--html", "plots.html").out
    page = (tmp_path / "plots.html").read_text()
    assert page.count("<circle") == 8 and "&lt;b&gt;board" in page and "<b>" not in page
    (trend,) = json.loads(cli("kernel", "trends", "write", "--json").out)["trends"]
    assert trend["forecast"]["value"] == pytest.approx(120)
    assert cli("kernel", "trends", "nothing").status == 2
    assert "6.12.1   c0ffee  <b>board" in cli("kernel", "baselines").out


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--baseline", "6.1", "--base", "HEAD~"], "a change is compared with its own base"),
        (["--save-baseline", "--workload", "change"], "are for a change"),
        (["--threshold", "nan"], "--threshold"),
        (["--threshold", "0"], "--threshold"),
        (["--rounds", "5"], "give from 6"),
        (["--budget", "-1"], "--budget cannot be"),
        (["--save-baseline", "--workload", "fioo"], "neither a workload nor a file"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_built(cli, tmp_path, flags, why):
    (tmp_path / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 12\n")
    answer = cli("kernel", "bench", tmp_path, *flags)
    assert answer.status == 2
    assert why in answer.err
