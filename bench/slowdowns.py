"""Has `kernel bench` judge the series in samples/slowdowns, and then a kernel against itself.

Usage: slowdowns.py TREE [COMPARISONS]

The comparisons, 20 unless given, have the default workloads of the series msgsnd, and boot anew for
every sample.
"""

import json
import subprocess
import sys
from pathlib import Path

from testwright import logs
from testwright.catalogue.kernel import bench_steps
from testwright.cli.context import open_context
from testwright.config import load_settings
from testwright.kernel.bench.measuring import measure
from testwright.kernel.bench.station import Station
from testwright.kernel.build.builder import Builder
from testwright.kernel.setups import Setups
from testwright.store.home import Home
from testwright.store.runs import RunStore

SERIES = Path(__file__).parents[1] / "samples" / "slowdowns"


def judge(tree, series):
    command = [sys.executable, "-m", "testwright", "kernel", "bench", tree, "--json"]
    done = subprocess.run([*command, "--patch", series], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    functions = ", ".join(f"{each['function']}()" for each in result["findings"])
    print(f"{series.name}: {result['verdict']}. {result['summary']} {functions}", flush=True)
    return result["run_id"]


def against_itself(run_id, comparisons):
    logs.configure()
    settings = load_settings()
    with RunStore(Home.of(settings)) as store:
        run = store.get(run_id)
    outputs = {step.tool: step.output for step in run.execution_log}
    given = next(step.input for step in run.plan.steps if step.tool == bench_steps.MEASURE.name)
    found = {"aimed": outputs[bench_steps.AIM.name], "setups": outputs["kernel.compare"]["setups"]}
    job = bench_steps.Measure.model_validate(given | found)
    twice = Setups(recipes=dict.fromkeys(("base", "head"), job.setups.recipes["base"]))
    alarms = doubts = 0
    with open_context(settings) as context, Builder(context, job.options) as builder:
        for number in range(1, comparisons + 1):
            sampled = measure(Station(builder, job.aimed.suite), twice, job.rules, None, 0)
            unclear = [each.metric for each in sampled.comparisons if each.standing == "unclear"]
            troubles = [name for tally in sampled.tallies.values() for name in tally.troubles]
            alarms += bool(sampled.slower)
            doubts += bool(unclear or troubles)
            widest = max(sampled.comparisons, key=lambda each: abs(each.change))
            print(
                f"{number:3}: {len(sampled.comparisons)} metrics, {len(sampled.slower)} slower, "
                f"up to {max(sampled.tallies['head'].rounds.values())} rounds; {widest.metric} "
                f"moved most, {widest.change:+.2f}%",
                *unclear,
                *troubles,
                flush=True,
            )
    print(f"{alarms} alarms and {doubts} inconclusive in {comparisons} comparisons with itself")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    runs = {series.name: judge(sys.argv[1], series) for series in sorted(SERIES.iterdir())}
    against_itself(runs["msgsnd"], int(sys.argv[2]) if sys.argv[2:] else 20)
