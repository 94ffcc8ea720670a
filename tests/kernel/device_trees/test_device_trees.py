"""Boards of a miniature tree, compiled by the real kernel's dtc."""

import difflib
import shutil

import pytest

from testwright.config import Settings
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import BuildOptions, Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.change.analysis import analyse
from testwright.kernel.device_trees import comparing
from testwright.kernel.judge.device_tree_findings import drafts
from testwright.kernel.source import read_submission
from testwright.store.home import Home
from testwright.tool import Context

pytestmark = pytest.mark.kernel

DTS, HEADER = "arch/arm/boot/dts/", "include/dt-bindings/clock/acme.h"
BOARD = '/dts-v1/;\n#include "soc.dtsi"\n&uart { status = "okay"; };\n'
FILES = {
    "Makefile": "VERSION = 6\nPATCHLEVEL = 12\n",
    HEADER: "#define UART_CLOCK 4\n",
    f"{DTS}Makefile": "dtb-y += one.dtb two.dtb\n"
    "both-dtbs := one.dtb hat.dtbo\ndtb-y += both.dtb\n",
    f"{DTS}soc.dtsi": "#include <dt-bindings/clock/acme.h>\n"
    "/ {\n#address-cells = <1>;\n#size-cells = <1>;\n"
    "uart: serial@10 {\nreg = <0x10 4>;\nclock-id = <UART_CLOCK>;\n};\nbus: bus { };\n};\n",
    f"{DTS}one.dts": BOARD,
    f"{DTS}two.dts": BOARD.replace('#include "soc.dtsi"', "#include <arm/soc.dtsi>"),
    f"{DTS}hat.dtso": "/dts-v1/;\n/plugin/;\n&bus { hat { }; };\n",
    f"{DTS}unused.dtsi": "/ { };\n",
    f"{DTS}broken.dts": "/dts-v1/;\n/ { a = <1> };\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, linux_tree):
    folder = tmp_path_factory.mktemp("boards")
    shutil.copytree(linux_tree / "scripts/dtc", folder / "linux/scripts/dtc", symlinks=True)
    for path, text in FILES.items():
        (folder / "linux" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "linux" / path).write_text(text)
    return folder


@pytest.fixture(scope="module")
def builder(folder):
    home = Home(folder / "home")
    context = Context("boards", Settings(), home.artifacts, home.cache, print)
    with Builder(context, BuildOptions()) as builder:
        yield builder


@pytest.fixture
def change_of(folder, builder):
    """Each edit is a file, its old text and its new; no old text adds it, and no new deletes it."""

    def read(*edits, dtb=None):
        lines = []
        for name, old, new in edits:
            path = name if "/" in name else DTS + name
            before = FILES.get(path, "")
            after = "" if new is None else before.replace(old, new)
            names = [
                f"{s}/{path}" if text else "/dev/null" for s, text in [("a", before), ("b", after)]
            ]
            lines += difflib.unified_diff(before.splitlines(True), after.splitlines(True), *names)
        (folder / "a.patch").write_text("".join(lines))
        patches, cache = [folder / "a.patch"], builder.context.cache
        whole = read_submission(folder / "linux", cache, patches=patches).whole
        return analyse(builder, whole, dtb=dtb)

    return read


@pytest.mark.parametrize(
    ("edits", "titles", "reasons"),
    [
        ([("soc.dtsi", "0x10 4", "16 4")], [], []),
        ([(HEADER, "4", "(2 + 2)")], [], []),
        ([(HEADER, "4", "5")], [], ["it changes both.dtb, one.dtb, two.dtb, which compiles, but"]),
        ([(HEADER, "UART", "SERIAL")], ["Head does not build both.dtb: "], []),
        ([("soc.dtsi", "uart:", "tty:")], ["one.dts: Label or path uart", "two.dts: Label"], []),
        ([("soc.dtsi", "bus: ", "")], ["build both.dtb: Failed to apply"], ["it changes one.dtb"]),
        ([("two.dts", "", None)], ["there is no two.dts"], []),
        ([("two.dts", "", None), ("Makefile", " two.dtb", "")], [], []),
        ([("Makefile", " two.dtb", "")], [], ["head no longer builds two.dtb"]),
        ([("Makefile", "both.dtb\n", "both.dtb\nsubdir-y += none\n")], [], ["only plain lists"]),
        ([("Makefile", "both.dtb\n", "both.dtb x.dtb\n%.dtb: %.txt\n")], [], ["only plain lists"]),
        ([("new.dts", "", BOARD)], [], ["it adds new.dtb"]),
        ([("unused.dtsi", "{", "{ a;")], [], ["no device tree includes it"]),
        ([("broken.dts", "1>", "2>")], [], ["broken.dtb compiles on neither side"]),
        ([("broken.dts", "1>", "1>;")], ["Only the base does not build"], ["it changes broken"]),
    ],
)
def test_each_board_that_a_change_touches_is_compiled_and_compared(
    builder, change_of, edits, titles, reasons
):
    change = change_of(*edits)
    trees = comparing.compare_device_trees(builder, change)
    assert not change.edits
    found = [each.finding for each in drafts(trees)]
    for title, finding in zip(titles, found, strict=True):
        assert (
            title in finding.title or title in f"{finding.file}: {finding.title.partition(': ')[2]}"
        )
    for start, reason in zip(reasons, trees.reasons, strict=True):
        assert reason.detail.startswith(start)


def test_a_new_warning_is_given_once_for_all_boards(builder, change_of):
    trees = comparing.compare_device_trees(builder, change_of(("soc.dtsi", "0x10 4", "0x10")))
    assert [(each.file, each.line) for each in trees.warnings if "reg_format" in each.message] == [
        (f"{DTS}soc.dtsi", 6)
    ]
    assert not trees.failures


def test_boards_past_the_limit_leave_the_change_untested(builder, change_of, monkeypatch):
    monkeypatch.setattr(comparing, "MOST_BLOBS", 1)
    trees = comparing.compare_device_trees(builder, change_of(("soc.dtsi", "0x10 4", "16 4")))
    assert [each.code for each in trees.reasons] == ["budget"]


def test_a_header_that_c_includes_is_tested_as_c_too(change_of):
    user = ("drivers/clk.c", "", "#include <dt-bindings/clock/acme.h>\n")
    assert HEADER in [edit.file for edit in change_of((HEADER, "4", "5"), user).edits]


def test_guests_boot_only_if_the_change_touches_their_tree(change_of):
    booted = [
        change_of((name, "okay", "fail"), dtb=f"{DTS}one.dts").booted_dts
        for name in ("one.dts", "two.dts")
    ]
    assert booted == [f"{DTS}one.dts", None]


def test_the_replay_of_a_finding_compiles_its_board(builder, change_of):
    head = change_of(("soc.dtsi", "uart:", "tty:")).revision.head
    options = BuildOptions(device_tree=f"{DTS}one.dtb")
    with Builder(builder.context, options) as replaying, pytest.raises(BuildFailure, match="uart"):
        replaying.kernel(Recipe(source=head, config=""), "head")
