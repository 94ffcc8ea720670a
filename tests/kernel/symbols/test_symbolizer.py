"""Small programs stand in for the kernel. `nm` and `objdump` say what it would have logged."""

import gzip
import lzma
import re
import shutil
import subprocess

import pytest

from testwright.config import Settings
from testwright.errors import UsageError
from testwright.kernel.crashes import Crash
from testwright.kernel.symbols import Symbolizer, binary
from testwright.records.explanation import Frame
from testwright.records.reach import Reach
from testwright.store.home import Home
from testwright.tool import Context

TWINS = """\
void leaf(int);
static __attribute__((noipa)) void twin(void) { %s }
static __attribute__((noipa)) void clone(void) { leaf(3); }
void %s(void) { twin(); clone(); }
"""
FILES = {
    "Kbuild": "",
    "init/main.c": """\
const char linux_banner[] = "Linux version 6.12.0 (a@b) #1";
__attribute__((noipa)) void leaf(int value) { *(volatile int *)0 = value; }
void start_kernel(void) { for (;;); }
""",
    "include/ring.h": """\
void leaf(int);
static inline void ring_put(int value)
{
	leaf(value);
}
""",
    "lib/ring.c": """\
#include "ring.h"
volatile int count;
void ring_fill(void)
{
	ring_put(1); /* \x1b[31m */
	count = 2;
}
""",
    "fs/one.c": TWINS % ("leaf(1);", "one"),
    "fs/two.c": TWINS % ("leaf(1); " * 9, "two"),
    "drivers/my-toy.c": """\
#include "ring.h"
volatile int state;
void toy_read(void)
{
	leaf(5);
	state = 1;
}
__attribute__((section(".init.text"))) void toy_init(void)
{
	ring_put(6);
	state = 2;
}
""",
}
BUILT_IN = ["init/main.c", "lib/ring.c", "fs/one.c", "fs/two.c"]
FLAGS = ["-g", "-O2", "-fno-pie", "-fno-optimize-sibling-calls", "-fno-builtin", "-w"]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def link(build, output, sources, *options):
    paths = [f"../{name}" for name in sources]
    run("gcc", *FLAGS, "-I../include", "-nostdlib", *options, *paths, "-o", output, cwd=build)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    tree = tmp_path_factory.mktemp("linux")
    for name, text in FILES.items():
        (tree / name).parent.mkdir(exist_ok=True)
        (tree / name).write_text(text)
    (tree / "build/drivers").mkdir(parents=True)
    link(tree / "build", "vmlinux", BUILT_IN, "-static", "-no-pie", "-estart_kernel")
    link(tree / "build", "drivers/my-toy.ko", ["drivers/my-toy.c"], "-r")
    return tree


@pytest.fixture(scope="module")
def vmlinux(tree):
    return tree / "build/vmlinux"


@pytest.fixture(scope="module")
def module(tree):
    return tree / "build/drivers/my-toy.ko"


@pytest.fixture
def context(private_home):
    home = Home(private_home)
    return Context("symbols", Settings(home=private_home), home.artifacts, home.cache, print)


def after_call(file, function, *, rank=0, module=None):
    """The frame of the function's first call. At the end of a module, a page is its limit."""
    listing = run("objdump", "-d", "--no-show-raw-insn", file)
    start, body = re.findall(rf"(\w+) <{function}>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL)[rank]
    returns_to = int(re.search(r"\tcall.*\n *(\w+):", body)[1], 16)
    addresses = [int(each, 16) for each in re.findall(r"(\w+) [tT] ", run("nm", file))]
    start = int(start, 16)
    end = 0x1000 if module else min(each for each in addresses if each > start)
    return Frame(function=function, module=module, offset=returns_to - start, size=end - start)


def crash_of(*stack, **fields):
    names = [frame.function for frame in stack]
    fields = {"report": "", "symbols": names, **fields}
    return Crash(
        kind="bug", function=None, title="", signature="", frames=names, stack=stack, **fields
    )


def resolved(context, vmlinux, *stack, modules=(), tree=None, **fields):
    with Symbolizer(context, vmlinux, modules=modules, tree=tree) as symbolizer:
        return symbolizer.resolve(crash_of(*stack, **fields)), " ".join(symbolizer.notes)


def places(frames):
    return [(frame.function, frame.file, frame.line) for frame in frames]


IN_RING = [("ring_put", "include/ring.h", 4), ("ring_fill", "lib/ring.c", 5)]
IN_INIT = [("ring_put", "include/ring.h", 4), ("toy_init", "drivers/my-toy.c", 10)]


@pytest.fixture(params=["whichever is installed", "binutils"])
def either_reader(request, monkeypatch):
    if request.param == "binutils":
        monkeypatch.setattr(binary, "line_reader", lambda: "addr2line")


def test_a_return_address_gives_the_call_and_what_is_inlined_there(context, vmlinux, either_reader):
    frames, notes = resolved(context, vmlinux, after_call(vmlinux, "ring_fill"))
    assert (places(frames), notes) == (IN_RING, "")
    assert [frame.inlined for frame in frames] == [True, False]
    assert list(frames[1].source) == [2, 3, 4, 5, 6, 7]
    assert frames[1].source[5] == "        ring_put(1); /* \\x1b[31m */"


def test_a_program_counter_is_taken_as_it_is(context, vmlinux):
    frame = after_call(vmlinux, "ring_fill")
    first, _ = resolved(context, vmlinux, frame, from_register=True)
    report = f"RIP: 0010:ring_fill+{frame.offset:#x}/{frame.size:#x}"
    interrupted, _ = resolved(context, vmlinux, Frame(function="other"), frame, report=report)
    assert places(first) == places(interrupted)[1:] == [("ring_fill", "lib/ring.c", 6)]


def test_the_stacks_of_the_allocation_and_the_free_resolve_too(context, vmlinux):
    crash = crash_of(freed=[after_call(vmlinux, "ring_fill")], from_register=True)
    with Symbolizer(context, vmlinux) as symbolizer:
        assert list(map(places, symbolizer.resolve_related(crash))) == [[], IN_RING]


def test_namesakes_are_told_apart_by_size_or_not_at_all(context, vmlinux):
    twins = [after_call(vmlinux, "twin", rank=rank) for rank in (1, 0)]
    frames, notes = resolved(context, vmlinux, *twins, after_call(vmlinux, "clone"))
    assert [frame.file for frame in frames] == ["fs/two.c", "fs/one.c", None]
    assert "several clone of the same size" in notes


def test_another_build_gives_a_note_and_no_line_at_all(context, vmlinux):
    good, other = after_call(vmlinux, "ring_fill"), after_call(vmlinux, "one")
    other.size += 16
    frames, notes = resolved(context, vmlinux, good, other)
    assert frames == [good, other]
    assert "not the kernel that crashed: one has" in notes
    frames, notes = resolved(context, vmlinux, good, report="Comm: sh Tainted: G   W  6.12.3 #1")
    assert frames == [good]
    assert "it is Linux 6.12.0, and the log is of 6.12.3" in notes


def test_a_frame_that_no_file_has_spoils_no_other(context, vmlinux):
    filter_ = Frame(function="bpf_prog_1", offset=4, size=64)
    absent = Frame(function="x_read", module="x", offset=4, size=64)
    frames, notes = resolved(context, vmlinux, after_call(vmlinux, "ring_fill"), filter_, absent)
    assert places(frames[:2]) == IN_RING and frames[2:] == [filter_, absent]
    assert "no line for bpf_prog_1" in notes and "x: its file was not found" in notes


def test_a_module_beside_the_kernel_resolves_in_each_section(
    context, vmlinux, module, either_reader
):
    stack = [after_call(module, name, module="my_toy") for name in ("toy_read", "toy_init")]
    frames, notes = resolved(context, vmlinux, *stack)
    assert (places(frames), notes) == ([("toy_read", "drivers/my-toy.c", 5), *IN_INIT], "")
    assert {frame.module for frame in frames} == {"my_toy"}


@pytest.mark.parametrize("suffix", ["gz", "xz", "debug"])
def test_a_packed_module_is_preferred_to_a_stripped_one(context, vmlinux, module, tmp_path, suffix):
    run("objcopy", "--strip-debug", module, tmp_path / "my-toy.ko")
    other = tmp_path / f"my-toy.ko.{suffix}"
    if suffix == "debug":
        run("objcopy", "--only-keep-debug", module, other)
    else:
        other.write_bytes({"gz": gzip, "xz": lzma}[suffix].compress(module.read_bytes()))
    frame = after_call(module, "toy_init", module="my_toy")
    assert places(resolved(context, vmlinux, frame, modules=[tmp_path])[0]) == IN_INIT


def as_arm64(file, folder):
    content = file.read_bytes()
    (folder / file.name).write_bytes(content[:18] + b"\xb7\0" + content[20:])
    return folder / file.name


def test_binutils_reads_a_foreign_kernel_but_not_its_modules(
    context, vmlinux, module, tmp_path, monkeypatch
):
    monkeypatch.setattr(binary, "line_reader", lambda: "addr2line")
    monkeypatch.setattr(binary.Toolchain, "find", lambda *_: None)
    as_arm64(module, tmp_path)
    stack = after_call(vmlinux, "ring_fill"), after_call(module, "toy_read", module="my_toy")
    frames, notes = resolved(context, as_arm64(vmlinux, tmp_path), *stack)
    assert places(frames) == [*IN_RING, ("toy_read", None, None)]
    assert "need llvm-addr2line" in notes


def test_source_of_another_version_is_not_shown(context, tree, vmlinux, tmp_path):
    shutil.copytree(tree / "include", tmp_path / "include")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/ring.c").write_text("void other(void)\n{\n" + "\tleaf(0);\n" * 5 + "}\n")
    frames, notes = resolved(context, vmlinux, after_call(vmlinux, "ring_fill"), tree=tmp_path)
    assert [bool(frame.source) for frame in frames] == [True, False]
    assert "lib/ring.c" in notes and "may not be the version that was built" in notes


def test_no_file_outside_the_tree_is_shown(context, tree, vmlinux, tmp_path):
    (tmp_path / "lib").symlink_to(tree / "lib")
    outside = [str(tree / "lib/ring.c"), f"../../../../../../../../{tree}/lib/ring.c"]
    named = [Frame(function="ring_fill", file=file, line=5) for file in outside]
    frames, _ = resolved(context, vmlinux, after_call(vmlinux, "ring_fill"), *named, tree=tmp_path)
    assert places(frames[:2]) == IN_RING
    assert not any(frame.source for frame in frames)


def test_a_remote_caller_gets_no_source_from_outside_its_workspaces(context, vmlinux):
    remote = Context(**{**vars(context), "reach": Reach.within((vmlinux.parent,))})
    frames, _ = resolved(remote, vmlinux, after_call(vmlinux, "ring_fill"))
    assert places(frames) == IN_RING and not any(frame.source for frame in frames)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda good, bad: None, "there is no file"),
        (lambda good, bad: bad.write_text("text"), "is no ELF file"),
        (lambda good, bad: bad.write_bytes(bytes(0x202) + b"HdrS"), "is a boot image"),
        (lambda good, bad: bad.write_bytes(good.read_bytes()[:999]), "damaged or cut off"),
        (lambda good, bad: bad.write_bytes(b"\x1f\x8bnot gzip"), "is damaged"),
        (lambda good, bad: run("objcopy", "-g", good, bad), "has no debug information"),
        (lambda good, bad: run("objcopy", "-S", good, bad), "is stripped"),
        (lambda good, bad: shutil.copy(good.parent / "drivers/my-toy.ko", bad), "is a module"),
    ],
)
def test_a_useless_vmlinux_is_refused(context, vmlinux, tmp_path, make, complaint):
    make(vmlinux, tmp_path / "bad")
    with pytest.raises(UsageError, match=complaint):
        resolved(context, tmp_path / "bad")
