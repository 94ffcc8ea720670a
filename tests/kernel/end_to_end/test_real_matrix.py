"""One change on three architectures, each really built and booted."""

import csv
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

PATCH = Path(__file__).parents[3] / "samples/one-arch.patch"
HARDWARE = """\
targets:
  - {name: pc, arch: x86_64}
  - {name: phone, arch: arm64, boards: [not-needed]}
  - {name: tablet, arch: arm64, cpu: cortex-a53, cpus: 2}
  - {name: sensor, arch: riscv64}
  - {name: gateway, arch: arm64, kind: physical, boards: [elsewhere]}
"""


def test_a_patch_that_is_wrong_on_one_architecture_shows_as_such(product, tmp_path):
    (tmp_path / "hardware.yaml").write_text(HARDWARE)
    flags = ["--hardware", tmp_path / "hardware.yaml", "--csv", tmp_path / "matrix.csv"]
    result = product.result(
        "kernel", "matrix", product.tree, "--patch", PATCH, "--budget", "0", "--json", *flags
    )
    expected = {
        "pc": "pass",
        "phone": "changed",
        "tablet": "changed",
        "sensor": "pass",
        "gateway": "error",
    }
    cells = {cell["target"]: cell for cell in result["matrix"]["cells"]}
    assert {name: cell["verdict"] for name, cell in cells.items()} == expected, result
    assert (result["verdict"], result["status"]) == ("changed", 1)
    with (tmp_path / "matrix.csv").open() as sheet:
        assert {row["target"]: row["verdict"] for row in csv.DictReader(sheet)} == expected
    assert all(cells[name]["tests"] >= 10 for name in expected if name != "gateway")

    (finding,) = (each for each in result["findings"] if each["verdict"] != "pass")
    assert finding["spread"]["only_with"] == [{"architecture": "arm64"}]
    assert finding["spread"]["absent_on"] == ["pc", "sensor"]
    assert finding["spread"]["unknown_on"] == ["gateway"]
    assert Path(finding["reproducer"]).is_file()
    replay = ["kernel", "run", product.tree, "--finding", finding["id"]]
    assert product.run(*replay).returncode == 1
    assert product.run(*replay, "--on", "base").returncode == 0
