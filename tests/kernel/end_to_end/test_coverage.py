import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.kernel

SAMPLES = Path(__file__).parents[3] / "samples"


def test_each_gap_gets_new_tests_aimed_at_it(product, tmp_path):
    out = tmp_path / "tests"
    done = product.run(
        *("kernel", "coverage", product.tree, "lib/math/lcm.c", "fs/eventfd.c"),
        *("--html", tmp_path / "pages"),
        *("--patch", SAMPLES / "lcm.patch", "--fill", "--budget", 20, "--out", out, "--json"),
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert {"boot", "example", "generated"} <= {test["kind"] for test in result["tests"]}
    assert result["changed_lines"]["covered"] == result["changed_lines"]["total"] > 0
    filled = {file for test in result["filled"] for file in test["lines"] | test["branches"]}
    assert filled == {"lib/math/lcm.c", "fs/eventfd.c"}
    assert {test["path"] for test in result["filled"]} == set(map(str, out.iterdir()))
    index = (tmp_path / "pages/index.html").read_text()
    assert all(test["path"] in index for test in result["filled"])
    not_run = {
        (gap["file"], line)
        for gap in result["gaps"]
        for line in gap["lines"] * (gap["kind"] != "branch")
    }
    assert len(not_run) == result["totals"]["lines"]["total"] - result["totals"]["lines"]["covered"]
    for test in result["filled"]:
        assert not_run.isdisjoint((f, line) for f, lines in test["lines"].items() for line in lines)
