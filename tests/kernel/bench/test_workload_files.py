from pathlib import Path

import pytest

from testwright.config import Settings, user_file
from testwright.environments.toolchain import HOST
from testwright.errors import UsageError
from testwright.kernel.bench.catalogue import Timed, known_workloads, pack, read_workload
from testwright.kernel.bench.readings import Unreadable, read_metrics
from testwright.kernel.bench.timing import call_index, read_times
from testwright.kernel.bench.workload import Benchmark
from testwright.records.benchmarks import kind_of
from testwright.records.reach import Reach
from testwright.store.home import Home
from testwright.tool import Context

OWN = Benchmark(name="own", command="")
VALID = '[[benchmarks]]\nname = "a"\ncommand = "true"\n'


def values(benchmark, stdout, stderr=""):
    found = read_metrics(benchmark, stdout.encode(), stderr.encode())
    return {name: (series.values[0], series.unit) for name, series in found.items()}


def shipped(workload, name):
    return next(each for each in known_workloads()[workload].benchmarks if each.name == name)


@pytest.fixture
def context(tmp_path):
    home = Home(tmp_path / "home")
    return Context("run", Settings(), home.artifacts, home.cache, print)


def test_what_the_real_programs_print():
    perf = "     Total time: 0.002 [sec]\n\n       0.438400 usecs/op\n        2281021 ops/sec\n"
    assert values(shipped("perf-bench", "syscall"), perf) == {"latency": (0.4384, "us")}
    lmbench = "Simple syscall: 2.5662 microseconds\n"
    assert values(shipped("lmbench", "null"), "", lmbench) == {"latency": (2.5662, "us")}
    netperf = shipped("netperf", "tcp-rr")
    assert values(netperf, "THROUGHPUT=41186.16\n") == {"throughput": (41186.16, "op/s")}
    fio = 'note: a warning\n{"jobs": [{"read": {"iops": 9.5e4, "lat_ns": {"mean": 812.25}}}]}\n'
    assert values(shipped("fio", "disk-read"), fio) == {
        "throughput": (95000, "op/s"),
        "latency": (812.25, "ns"),
    }


def test_the_simple_format_among_other_output():
    text = "\ufeffmetric a 1.50 us\r\nmetrics follow\n  metric\tb.c 2e3 MB/s \nmetric d 0 KiB"
    assert values(OWN, text) == {"a": (1.5, "us"), "b.c": (2000, "MB/s"), "d": (0, "KiB")}
    found = read_metrics(OWN, text.encode(), b"").values()
    assert [kind_of(each.unit) for each in found] == ["latency", "throughput", "resource"]
    assert [each.resolution for each in found] == [0.01, 1000, 0]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "prints no line"),
        ("metric a 1", "is not `metric"),
        ("metric a/b 1 s", "is not `metric"),
        ("metric a 1 s\nmetric a 2 s", "twice"),
        *((f"metric a {bad} s", "not a number") for bad in ("nan", "inf", "-1", "1,5", "1e999")),
        ("".join(f"metric a{n} 1 s\n" for n in range(201)), "more than 200"),
    ],
)
def test_output_that_gives_no_sound_metric(text, why):
    with pytest.raises(Unreadable, match=why):
        values(OWN, text)


def test_a_call_that_fails_has_another_name():
    program = Timed(name="p", text="", calls=["read", "read"], repeatable=[], wire="")
    output = b"0 0 0 120.50\n0 1 11 80.00\n0 -1 0 900.00\n0 7 0 1.00\n3 0 0 1.00\nnoise\n"
    times = read_times([program], output)["p"]
    assert {name: each.values for name, each in times.items()} == {
        "read": [120.5],
        "read.2:EAGAIN": [80],
        "whole": [900],
    }
    assert [call_index(program, name) for name in times] == [0, 1, None]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('description = "only"', "give it `benchmarks` or `programs`"),
        (VALID * 2, "use the name a only once"),
        ("speed = 1\n" + VALID, "a workload has no key 'speed'"),
        ('needs = ["/etc/shadow"]\n' + VALID, "needs.0 is wrong"),
        ('options = ["CONFIG_NET"]\n' + VALID, "leave out `CONFIG_`"),
        (VALID + 'metrics = [{name = "m", unit = "s"}]', "either `pattern` or `path`"),
        (VALID + 'metrics = [{name = "m", unit = "s", pattern = "("}]', "no regular expression"),
        (VALID + 'metrics = [{name = "m", unit = "s", pattern = "(?=a)(b)"}]', "of RE2"),
        (VALID + 'metrics = [{name = "m", unit = "s", pattern = "x"}]', "one group"),
    ],
)
def test_a_bad_workload_is_refused(tmp_path, text, why):
    (tmp_path / "w.toml").write_text(text)
    with pytest.raises(UsageError, match=why):
        read_workload(tmp_path / "w.toml")


def test_a_workload_runs_when_its_programs_are_there(context, tmp_path, monkeypatch):
    folder = user_file().parent / "workloads"
    folder.mkdir(parents=True)
    (folder / "mine.toml").write_text('needs = ["my-own-bench"]\nfiles = ["fs/*"]\n' + VALID)

    def packed(*given, context=context):
        packs, notes = pack(given, context, HOST, own_userland=False)
        return next((each for each in packs if each.name == "mine"), None), " ".join(notes)

    mine, notes = packed()
    assert not mine and "mine (my-own-bench)" in notes
    with pytest.raises(UsageError, match="needs my-own-bench"):
        packed("mine")

    program = Path(tmp_path, "my-own-bench")
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    mine = packed()[0]
    assert mine.is_for(["fs/pipe.c"]) and not mine.is_for(["ipc/msg.c"])
    assert packed("mine")[0].is_for(["ipc/msg.c"])
    program.write_text("#!/bin/sh\n# upgraded\n")
    assert packed()[0].method != mine.method
    remote = Context(**vars(context) | {"reach": Reach.within((tmp_path,))})
    assert not packed(context=remote)[0]


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    metric = {"name": "m", "unit": "s", "pattern": r"^(?:a+)+=(\d+)$"}
    benchmark = Benchmark(name="b", command="", metrics=[metric])
    assert read_metrics(benchmark, b"a" * 200 + b"\naa=7\n", b"")["m"].values == [7]
