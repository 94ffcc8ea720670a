import contextlib
import difflib
from types import SimpleNamespace

import pytest

from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.change.analysis import analyse
from testwright.kernel.source import open_source, read_submission
from testwright.store.cache import FolderCache


def function(name, value="0", static=""):
    return f"{static}int {name}(void)\n{{\n\treturn {value};\n}}\n"


def suite(value):
    return function("run", value, "static ") + "kunit_test_suite(suite);\n"


FILES = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 1\n",
    "Kconfig": "",
    "Kbuild": "obj-y += lib/ fs/ drivers/\n",
    "MAINTAINERS": "",
    "include/linux/cache.h": "#define LINE 0\n",
    "include/linux/sum.h": "#define START 0\n",
    "include/linux/units.h": "#define KILO 0\n",
    "lib/Makefile": "obj-$(CONFIG_SUM) += sum.o\nobj-$(CONFIG_SUM_TEST) += sum_kunit.o\n",
    "lib/sum.c": "#include <linux/sum.h>\n"
    + function("run", "0", "static ")
    + function("sum", "run()"),
    "lib/sum_kunit.c": suite("sum()"),
    "lib/other_kunit.c": "/* unlike sum() */\n" + suite("1"),
    "fs/Makefile": "obj-y += exec.o\n",
    "fs/exec.c": function("limit", "0", "static ") + '#include "tests/stack_kunit.c"\n',
    "fs/tests/stack_kunit.c": suite("limit()"),
    "drivers/Makefile": "obj-$(CONFIG_ONE) += one/\nobj-$(CONFIG_TWO) += two/\n",
    "drivers/one/Makefile": "obj-y += cache.o\n",
    "drivers/one/cache.c": "#include <linux/cache.h>\n",
    "drivers/one/one_test.c": suite("sum() * KILO"),
    "drivers/two/Makefile": "obj-y += cache.o\n",
    "drivers/two/cache.c": "#include <linux/cache.h>\n",
    "drivers/two/registers.h": "#define STATUS 0\n",
}


@pytest.fixture(scope="module")
def change_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis")
    cache = FolderCache(folder / "cache")
    for name, text in FILES.items():
        (folder / "linux" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "linux" / name).write_text(text)

    def change_of(path, text=None):
        before = FILES.get(path, "")
        sides = (before, text or before.replace(" 0", " 1"))
        old = f"a/{path}" if before else "/dev/null"
        lines = difflib.unified_diff(*(side.splitlines(True) for side in sides), old, f"b/{path}")
        (folder / "patch").write_text("".join(lines), encoding="latin-1")
        revision = read_submission(folder / "linux", cache, patches=[folder / "patch"]).whole
        with contextlib.ExitStack() as stack:
            builder = SimpleNamespace(
                options=BuildOptions(), source=lambda s: stack.enter_context(open_source(s, cache))
            )
            return analyse(builder, revision)

    return change_of


def test_tests_aim_at_the_touched_subsystem_and_no_other(change_of):
    change = change_of("lib/sum.c")
    assert change.test_files == {"lib/sum_kunit.c": "lib/sum.c"}
    assert change.wishes["head"] == ["SUM", "SUM_TEST"]


def test_a_changed_line_that_is_not_utf_8_can_be_stored(change_of):
    change = change_of("lib/sum.c", FILES["lib/sum.c"].replace("return 0", "return '\xe9'"))
    assert r"xe9" in change.model_dump_json()


def test_a_suite_that_the_changed_file_includes_is_chosen(change_of):
    assert list(change_of("fs/exec.c").test_files) == ["fs/tests/stack_kunit.c"]


def test_a_header_does_not_draw_in_a_driver_that_merely_uses_it(change_of):
    assert change_of("include/linux/units.h").test_files == {}


@pytest.mark.parametrize(
    ("header", "condition"),
    [
        ("include/linux/sum.h", "SUM"),
        ("include/linux/cache.h", "y"),
        ("drivers/two/registers.h", "TWO"),
    ],
)
def test_a_header_needs_the_options_of_the_code_that_it_belongs_to(change_of, header, condition):
    assert change_of(header).file_conditions == {header: condition}


def test_a_comment_is_no_edit(change_of):
    assert change_of("lib/sum.c", "/* why */\n" + FILES["lib/sum.c"]).edits == []


def test_a_new_file_counts_even_without_code(change_of):
    assert [edit.file for edit in change_of("lib/Kbuild", "# nothing\n").edits] == ["lib/Kbuild"]


def test_another_architecture_is_set_apart(change_of):
    change = change_of("arch/arm/a.c", function("a"))
    assert (change.edits, [edit.name for edit in change.foreign_edits]) == ([], ["a"])
