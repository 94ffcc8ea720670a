import pytest

from testwright.environments.machine import load_machine
from testwright.kernel.programs.traits import traits
from testwright.kernel.routes.call_table import read_table

pytestmark = pytest.mark.kernel


class OnDisk:
    def __init__(self, tree, without=""):
        self.tree, self.without = tree, without

    def __contains__(self, path):
        return path != self.without and (self.tree / path).exists()

    def text(self, path):
        return (self.tree / path).read_text()


def numbers(source, architecture):
    return {row.name: row.number for row in read_table(source, load_machine(architecture).kernel)}


def test_each_architecture_has_its_own_calls_and_numbers(linux_tree):
    x86, arm, riscv = (numbers(OnDisk(linux_tree), a) for a in ("x86_64", "arm64", "riscv64"))
    assert (x86["openat"], arm["openat"], riscv["openat"]) == (257, 56, 56)
    assert ("renameat" in arm, "renameat" in riscv) == (True, False)
    for old, pattern in traits().equivalents.items():
        assert old in x86
        assert old not in riscv
        assert pattern.partition("(")[0] in arm.keys() & riscv.keys()


@pytest.mark.parametrize("architecture", ["arm64", "riscv64"])
def test_the_header_of_older_kernels_gives_the_same_as_the_table(linux_tree, architecture):
    facts = load_machine(architecture).kernel
    by_table = {row for row in read_table(OnDisk(linux_tree), facts) if "riscv" not in row.name}
    assert set(read_table(OnDisk(linux_tree, without=facts.call_table), facts)) == by_table
