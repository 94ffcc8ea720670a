"""The hardware file, and where its targets would run."""

from pathlib import Path

import pytest

from testwright import catalogue
from testwright.config import load_settings
from testwright.errors import ForbiddenError
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.runtime.validation import validate

FLEET = """\
targets:
  - {name: pc, arch: amd64, cpus: "4", memory_mb: 512}
  - {name: odd, arch: x86_64, cpu: no-such-model}
  - {name: 96, arch: aarch64, kind: physical, boards: rock}
"""


@pytest.fixture
def dry_run(cli):
    def call(text, *flags):
        Path("hw.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("kernel", "matrix", ".", "--hardware", "hw.yaml", "--dry-run", *flags)

    return call


@pytest.mark.parametrize("saved", [FLEET, b"\xef\xbb\xbf" + FLEET.replace("\n", "\r\n").encode()])
def test_no_configured_target_is_left_out_even_if_nothing_can_run_it(dry_run, saved):
    answer = dry_run(saved, "--json")
    pc, odd, rock = answer.json["targets"]
    assert (answer.status, pc["kind"], pc["architecture"], pc["cpus"]) == (
        4,
        "virtual",
        "x86_64",
        4,
    )
    assert odd["kind"] is None and "no-such-model" in odd["why"]
    assert (rock["target"], rock["kind"]) == ("96", None) and "no board 'rock'" in rock["why"]


def test_targets_are_chosen_by_name_or_architecture(dry_run):
    assert dry_run(FLEET, "--target", "pc").status == 0
    assert [t["target"] for t in dry_run(FLEET, "--arch", "arm64", "--json").json["targets"]] == [
        "96"
    ]
    assert dry_run(FLEET, "--target", "mac").refused("no target 'mac'", "pc, odd, 96")
    assert dry_run(FLEET, "--arch", "riscv").refused("no target is for riscv64")
    assert dry_run(FLEET, "--dtb", "a.dts").refused("--dtb", "hardware file")
    assert dry_run(FLEET, "--slots", "0").refused("--workers")


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ("[]", ["lists no targets"]),
        ("[pc]", ["target 1 is no mapping"]),
        ("[{name: a}]", ["target a has no arch"]),
        ("[{name: a, arch: vax}]", ["target a", "vax", "arm64"]),
        ("[{name: ../a, arch: x86}]", ["bad name"]),
        ("[{name: a, arch: x86, ram: 1}]", ["unknown key ram", "memory_mb"]),
        ("[{name: a, arch: x86, memory_mb: 2G}]", ["bad memory_mb"]),
        ("[{name: a, arch: x86, cpus: true}]", ["bad cpus"]),
        ("[{name: a, arch: x86, cpus: 999}]", ["target a", "999 processors"]),
        ("[{name: a, arch: x86, peripherals: [vfio-pci]}]", ["target a", "vfio-pci"]),
        ("[{name: a, arch: x86, kind: physical}]", ["no boards"]),
        ("[{name: a, arch: x86, fragments: gone.config}]", ["target a", "gone.config"]),
        ("[{name: a, arch: x86}, {name: A, arch: arm64}]", ["2 targets named a"]),
        ("[{name: a, arch: x86, arch: arm64}]", ["line 1", "arch is set twice"]),
        (f"[{'{name: a, arch: x86},' * 257}]", ["257 targets"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_hardware_file_is_refused_with_its_cause(dry_run, entries, words):
    assert dry_run(f"targets: {entries}").refused(*words)


def submitted(tool, reach, **given):
    plan = Plan(steps=[{"tool": tool, "input": given}])
    return validate(plan, catalogue.registry(load_settings()), reach)[1]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "in/linux").mkdir(parents=True)
    (tmp_path / "in/linux/Makefile").write_text("VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 0\n")
    for name in ("Kbuild", "Kconfig"):
        (tmp_path / "in/linux" / name).touch()
    return Reach.within((tmp_path / "in",))


def test_a_remote_callers_hardware_file_cannot_name_files_outside(workspace, tmp_path):
    (tmp_path / "secret").write_text("CONFIG_NET=y\n")
    (tmp_path / "in/hw.yaml").write_text("targets: [{name: a, arch: x86, config: ../secret}]")
    with pytest.raises(ForbiddenError):
        submitted("kernel_matrix", workspace, tree="linux", hardware="hw.yaml")


def test_a_run_asks_for_a_worker_of_its_architecture(workspace):
    asked = [
        submitted(tool, workspace, tree="linux", **given).architecture
        for tool, given in [
            ("kernel_check", {}),
            ("kernel_check", {"arch": "aarch64"}),
            ("kernel_matrix", {}),
        ]
    ]
    assert asked == ["x86_64", "arm64", None]
