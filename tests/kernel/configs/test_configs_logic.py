import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.catalogue.kernel.configs_plan import _command, _guest_flags
from testwright.catalogue.kernel.subject import Subject
from testwright.kernel.configs import pairwise
from testwright.kernel.configs.booting import diagnose
from testwright.kernel.configs.causes import smallest_set
from testwright.records.reach import Reach

VALUES = st.dictionaries(st.sampled_from("ABCD"), st.sampled_from(["ny", "nym"]), min_size=2)
SETTINGS = st.tuples(st.sampled_from("ABCD"), st.sampled_from("nym"))


@given(VALUES, st.lists(st.frozensets(SETTINGS, min_size=2, max_size=3), max_size=4))
def test_every_possible_pair_is_in_a_possible_row(values, forbidden):
    def possible(row):
        return not any(each <= set(row.items()) for each in forbidden)

    pairs = pairwise.possible_pairs(values, possible)
    rows = pairwise.cover(values, pairs, possible)
    assert all(map(possible, rows))
    for one, other in itertools.combinations(values, 2):
        for first, second in itertools.product(values[one], values[other]):
            pair = {one: first, other: second}
            assert any(pair.items() <= row.items() for row in rows) == possible(pair)


def test_the_pairwise_set_is_small():
    values = dict.fromkeys("ABCD", "ny")
    assert len(pairwise.cover(values, pairwise.possible_pairs(values, bool), bool)) <= 6


@given(st.sets(st.integers(0, 999), min_size=1, max_size=5))
def test_halving_finds_exactly_the_options_at_fault(guilty):
    builds = []

    def shows(chosen):
        builds.append(chosen)
        return guilty <= set(chosen)

    found = smallest_set(range(1000), shows)
    assert found == (sorted(guilty) if len(guilty) <= 3 else None)
    assert len(builds) <= 11 * min(len(guilty), 3)


def test_the_replay_of_a_modules_change_names_the_module(tmp_path):
    words = _command(Subject(tree=tmp_path, module=tmp_path / "mine", base="v1"))
    assert words[4:] == ["--base", "v1", "--module", str(tmp_path.resolve() / "mine")]


def test_the_replay_names_the_guest_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(here := tmp_path.resolve())
    for name in ("lab.yaml", "my.dtb"):
        Path(name).touch()
    files = {"dtb": Path("my.dtb"), "rootfs": Path("root"), "copies": ["tool:/bin/"]}
    subject = Subject(tree=here / "linux", board="lab.yaml:pi", transport="ssh", **files)
    assert " ".join(_guest_flags(subject, Reach.here())) == (
        f"--board {here}/lab.yaml:pi --transport ssh --dtb {here}/my.dtb "
        f"--rootfs {here}/root --copy {here}/tool:/bin/tool"
    )
    named = Subject(tree=here / "linux", board="pi", dtb=Path("arch/my.dts"))
    assert _guest_flags(named, Reach.here()) == ["--board", "pi", "--dtb", "arch/my.dts"]


PANIC, LATE = "the kernel panicked while it booted", "the kernel did not boot within 60 s"
STOP = "[    1.0] Kernel panic - not syncing: "


@pytest.mark.parametrize(
    ("cause", "console", "name"),
    [
        (LATE, "\n", "no console"),
        (LATE, "[    0.1] Linux version 6.12\n", "hang"),
        (PANIC, f"{STOP}No working init found.  Try passing init= option\n", "no init"),
        (PANIC, f"{STOP}VFS: Unable to mount root fs on unknown-block(0,0)\n", "no initramfs"),
        (PANIC, f"{STOP}System is deadlocked on memory\n", "out of memory"),
        (PANIC, f"{STOP}Attempted to kill init! exitcode=0x00000004\n", "init failed"),
        (PANIC, f"{STOP}cannot go on\n", "panic"),
        ("the kernel reset or halted the machine while it booted", "[    0.1] Linux\n", "reset"),
    ],
)
def test_a_failed_boot_gets_a_diagnosis(cause, console, name):
    assert diagnose(cause, console).name == name
