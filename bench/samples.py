"""Checks each patch of a set by itself, and holds the verdict against the set's truth.tsv.

Usage: samples.py TREE FOLDER [NAME]... [--FLAG=VALUE]...

A truth is a verdict, or `good` (pass), `build` (regression), `bad` (a finding) or `unreached`
(anything but pass). A failing finding is right only if its replay fails on head and passes on
the base. A folder named configs is for `kernel configs`, whose replays need only fail again.
For a folder with no truth.tsv, it prints what each check said.
"""

import csv
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

RIGHT = {
    "good": {"pass"},
    "build": {"regression"},
    "bad": {"regression", "changed"},
    "unreached": {"regression", "changed", "inconclusive"},
}


def kernel(*words):
    command = [sys.executable, "-m", "testwright", "kernel", *words]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def truths(folder):
    table = Path(folder, "truth.tsv")
    if not table.exists():
        return dict.fromkeys(sorted(Path(folder).glob("*.patch")))
    with table.open() as rows:
        return {
            Path(folder, row["patch"]): row["truth"] for row in csv.DictReader(rows, delimiter="\t")
        }


def replays(tree, finding):
    if " kernel configs " in finding["replay"]:
        return kernel(*shlex.split(finding["replay"])[2:]).returncode == 1
    replay = ["run", tree, "--finding", finding["id"], "--on"]
    return kernel(*replay, "head").returncode in (1, 125) and not kernel(*replay, "base").returncode


def main(tree, folder, *words):
    flags = [word for word in words if word.startswith("--")]
    names = set(words).difference(flags)
    command = "configs" if Path(folder).name == "configs" else "check"
    wrong = 0
    for patch, truth in truths(folder).items():
        if names and patch.stem not in names:
            continue
        started = time.monotonic()
        done = kernel(command, tree, "--patch", patch, "--json", *flags)
        took = f"{time.monotonic() - started:.0f} s"
        result = json.loads(done.stdout or "{}")
        verdict = result.get("verdict", "refused")
        failing = [f for f in result.get("findings", []) if f["verdict"] in RIGHT["bad"]]
        right = not truth or (
            verdict in RIGHT.get(truth, {truth}) and all(replays(tree, each) for each in failing)
        )
        wrong += not right
        why = [f"{each['code']}: {each['detail']}" for each in result.get("reasons", [])]
        said = why[0] if verdict == "inconclusive" else result.get("summary", done.stderr.strip())
        lines = (
            "{changed_lines_run}/{changed_lines} lines".format_map(result["coverage"])
            if result
            else ""
        )
        mark = "-" if not truth else "ok" if right else "MISS"
        print(mark, patch.stem, verdict, lines, took, said, sep="\t", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
