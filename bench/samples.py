"""Checks each patch of a set by itself, and holds the verdict against the set's truth.tsv.

Usage: samples.py TREE FOLDER [NAME]...

A truth is a verdict, or `good` (pass), `build` (regression), `bad` (a finding) or `unreached`
(anything but pass).
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

RIGHT = {
    "good": {"pass"},
    "build": {"regression"},
    "bad": {"regression", "changed"},
    "unreached": {"regression", "changed", "inconclusive"},
}


def main(tree, folder, *names):
    with Path(folder, "truth.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    wrong = 0
    for row in rows:
        patch = Path(folder, row["patch"])
        if names and patch.stem not in names:
            continue
        command = [sys.executable, "-m", "testwright", "kernel", "check", tree, "--patch", patch]
        done = subprocess.run([*command, "--json"], capture_output=True, text=True)
        result = json.loads(done.stdout or '{"verdict": "refused", "reasons": []}')
        right = result["verdict"] in RIGHT.get(row["truth"], {row["truth"]})
        wrong += not right
        why = [reason["detail"] for reason in result["reasons"]] * (
            result["verdict"] == "inconclusive"
        )
        said = why[0] if why else result.get("summary", done.stderr.strip())
        print(
            "ok  " if right else "MISS", patch.stem, result["verdict"], said, sep="\t", flush=True
        )
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
