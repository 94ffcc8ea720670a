import pytest

from testwright.kernel.change.edits import edits_between
from testwright.kernel.modules.choosing import choose
from testwright.kernel.modules.lifetime import is_same_to_a_module

FILES = {
    "Makefile": "",
    "Kbuild": "obj-y += drivers/\n",
    "Kconfig": 'source "drivers/Kconfig"\n',
    "drivers/Makefile": "obj-y += always.o\n"
    "obj-$(CONFIG_FLAG) += flag.o\n"
    "obj-$(CONFIG_OFF) += off.o\n"
    "obj-$(CONFIG_SMALL) += small.o\n"
    "small-y := main.o\n"
    "small-$(CONFIG_FLAG) += extra.o\n"
    "obj-$(CONFIG_SHARED) += shared.o\n"
    "obj-$(CONFIG_HELD) += held.o\n"
    "obj-$(CONFIG_LARGE) += large.o\n"
    f"large-y := {' '.join(f'part{n}.o' for n in range(20))}\n",
    "drivers/Kconfig": 'config FLAG\n\tbool "f"\n\tselect HELD\n'
    'config SMALL\n\ttristate "s"\n\tselect SHARED\n'
    + "".join(f"config {name}\n\ttristate\n" for name in ("OFF", "SHARED", "HELD", "LARGE")),
}
CONFIG = dict.fromkeys(["FLAG", "SMALL", "SHARED", "HELD", "LARGE"], "y")


class Source(dict):
    listing = property(lambda self: self)
    text = dict.__getitem__

    def read_many(self, paths):
        return ((path, self[path].encode()) for path in paths)


@pytest.mark.parametrize(
    ("name", "any_size", "options", "note"),
    [
        ("always", True, [], ""),
        ("flag", True, [], ""),
        ("off", True, [], ""),
        ("main", False, ["SMALL"], ""),
        ("extra", False, ["SMALL"], ""),
        ("shared", False, ["SHARED", "SMALL"], ""),
        ("held", True, [], "CONFIG_FLAG keeps it built in"),
        ("part1", False, [], "it is large"),
        ("part1", True, ["LARGE"], ""),
    ],
)
def test_which_options_become_modules(name, any_size, options, note):
    choice = choose(Source(FILES), CONFIG, [f"drivers/{name}.c"], "x86", any_size=any_size)
    assert choice.options == options
    assert [note in each for each in choice.notes] == [True] * bool(note)


def test_a_large_module_that_is_one_already_costs_nothing_more():
    choice = choose(
        Source(FILES), CONFIG | {"LARGE": "m"}, ["drivers/part1.c"], "x86", any_size=False
    )
    assert choice.units == {"drivers/part1.c": ["LARGE"]}


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("n > 1", "n >= 1", True),
        ("return 0", "return scale(n) + 1", True),
        ("return 0", "return unexported(n)", False),
        ("\tkfree(p);\n", "", False),
        ('"GPL"', '"Proprietary"', False),
    ],
)
def test_which_edits_need_no_module(old, new, same):
    base = (
        "int f(int n, void *p)\n{\n\tkfree(p);\n"
        "\tif (n > 1)\n\t\treturn scale(n);\n\treturn 0;\n}\n"
        'MODULE_LICENSE("GPL");\n'
    )
    texts = {"base": base, "head": base.replace(old, new)}
    [edit] = edits_between(dict.fromkeys(texts, "toy.c"), texts)
    assert is_same_to_a_module(Source({"toy.c": base}), edit) == same
