"""`kernel bench`, on a kernel of its own that has no sanitizers."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.full
SERIES = Path(__file__).parents[3] / "samples" / "slowdowns"
SPIN = """#include <stdio.h>
#include <time.h>

int main(void)
{
	clock_t start = clock();
	int turns = 2000000;
	FILE *file = fopen("/work/turns", "r");

	if (file && fscanf(file, "%d", &turns) != 1)
		return 1;
	for (volatile int turn = 0; turn < turns; turn++)
		;
	printf("metric spin %ld us\\n", (long)(clock() - start));
	return 0;
}
"""


def bench(product, *flags):
    return product.result("kernel", "bench", product.tree, "--json", *flags)


def test_properties_38_and_39_a_slowdown_of_one_call_gets_its_commit_and_function(product):
    result = bench(product, "--patch", SERIES / "msgsnd", "--workload", "change")
    assert (result["verdict"], result["status"]) == ("regression", 1)
    (finding,), (slowdown,) = result["findings"], result["benchmarks"]["slowdowns"]
    assert finding["title"].startswith("msgsnd() takes")
    assert (finding["function"], slowdown["range"]) == ("do_msgsnd", "patch 1..patch 2")
    assert "let a new message settle" in finding["commit"]
    assert slowdown["profile"]["hot_spots"][0]["function"] == "do_msgsnd"
    assert ElementTree.parse(finding["evidence"]["flame-graph.svg"]).getroot().tag.endswith("svg")
    assert result["benchmarks"]["clock"] == "instructions"


def test_workloads_that_miss_the_change_give_no_pass(product):
    result = bench(product, "--patch", SERIES / "msgsnd", "--workload", "calls")
    assert (result["verdict"], result["status"]) == ("inconclusive", 3)
    assert (result["reasons"][0]["code"], result["findings"]) == ("not-reached", [])


def test_property_36_benchmarks_cover_throughput_latency_and_resource_use(product):
    workloads = ["perf-bench", "iperf3", "fio"]
    result = bench(product, "--save-baseline", *(f"--workload={each}" for each in workloads))
    assert result["verdict"] == "pass", result["summary"]
    measured = result["benchmarks"]["measured"]
    assert {name: measured[name]["unit"] for name in measured if "fio/" in name} == {
        **{f"fio/{job}/throughput": "op/s" for job in ("file-write", "disk-read")},
        **{f"fio/{job}/latency": "ns" for job in ("file-write", "disk-read")},
        **{"fio/cpu-time": "cpu-ms", "fio/peak-memory": "KiB", "fio/kernel-memory": "KiB"},
    }
    assert {"iperf3/tcp/throughput", "perf-bench/syscall/latency"} <= measured.keys()
    assert all(len(each["values"]) == 6 and min(each["values"]) > 0 for each in measured.values())


def test_properties_37_and_40_with_a_microbenchmark_of_ones_own(product, tmp_path):
    (tmp_path / "spin.c").write_text(SPIN)
    (tmp_path / "turns").write_text("2600000")
    own = ["--workload", tmp_path / "spin.c"]
    assert bench(product, *own, "--save-baseline")["verdict"] == "pass"
    (stored,) = product.result("kernel", "baselines", "--json")["baselines"]
    assert bench(product, *own, "--baseline", stored["version"])["verdict"] == "pass"
    slower = bench(product, *own, "--baseline", "latest", "--copy", tmp_path / "turns")
    assert (slower["verdict"], slower["benchmarks"]["baseline"]) == (
        "regression",
        stored["version"],
    )
    (spin,) = (
        each for each in slower["benchmarks"]["metrics"] if each["metric"] == "spin/run/spin"
    )
    assert spin["change"] == pytest.approx(30, abs=2)
    (trend,) = product.result("kernel", "trends", "spin/run", "--json")["trends"]
    assert len(trend["points"]) == 3
    assert product.run("kernel", "bench", product.tree, "--baseline", "5.4").returncode == 2
