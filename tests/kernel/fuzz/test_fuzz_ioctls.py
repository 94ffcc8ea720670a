import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.fuzz.commands import _object, commands_of, handlers_in, table_of
from testwright.kernel.fuzz.ioctls import Ioctls
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.programs.layout import lay_out_call
from testwright.kernel.programs.program import Call, Program

DRIVER = """
#include <asm/ioctl.h>
#define __user
struct entry { unsigned short kind; unsigned long long value; };
struct table { u32 size; u32 count; int fd; unsigned long long name_ptr; struct entry entries[]; };
struct mode { u8 speed; u32 flags:3; char *label; union { u8 small; u32 large; }; };
struct unrelated { int a; };
#define WIDGET_LOAD _IOW('w', 1, struct table)
#define WIDGET_OLD_MODE 0x7702
#define WIDGET_NEW_MODE 0x7703
#define WIDGET_LEVEL _IOR('w', 4, int)
enum { WIDGET_RESET = 0x7705 };
int copy_from_user(void *, void *, int), use(void *);

static int set_mode(void __user *argument)
{
	struct unrelated other;
	struct mode mode;

	return copy_from_user(&mode, argument, sizeof(mode)) + use(&other);
}

long widget_control(void *file, unsigned int cmd, unsigned long arg)
{
	struct table *table = file;

	switch (cmd) {
	case WIDGET_LOAD:
		return table->count;
	case WIDGET_OLD_MODE:
	case WIDGET_NEW_MODE:
		return set_mode((void *)arg);
#ifdef CONFIG_OFF
	case WIDGET_ABSENT:
#endif
	case WIDGET_LEVEL:
	case WIDGET_RESET:
		return 0;
	}
	return -1;
}

int widget_option(int option)
{
	switch (option) {
	case WIDGET_LEVEL + 1:
		return 1;
	}
	return 0;
}

struct { void *unlocked_ioctl; } operations = {
	.unlocked_ioctl = widget_control,
};
"""


@pytest.fixture(scope="module")
def commands(compile_c):
    handlers = handlers_in("widget.c", DRIVER)
    built = compile_c(DRIVER + table_of(handlers))
    found = commands_of(built, handlers, {"WIDGET_RESET": 0x7705}, ["WIDGET_LOAD"])
    return {each.name: each for each in found}


def test_numbers_and_shapes_come_from_the_source(commands):
    assert {
        name: (hex(each.number), [shape.spelling for shape in each.shapes], each.on_the_way)
        for name, each in commands.items()
    } == {
        "WIDGET_LOAD": ("0x40187701", ["struct table"], True),
        "WIDGET_OLD_MODE": ("0x7702", ["struct mode"], False),
        "WIDGET_NEW_MODE": ("0x7703", ["struct mode"], False),
        "WIDGET_LEVEL": ("0x80047704", [], False),
        "WIDGET_RESET": ("0x7705", [], False),
    }


def test_a_file_without_ioctls_has_no_commands():
    assert handlers_in("widget.c", DRIVER.replace("ioctl", "other")) == {}


def test_a_file_that_does_not_compile_still_gives_the_headers_numbers():
    (command,) = commands_of(b"", handlers_in("widget.c", DRIVER), {"WIDGET_LOAD": 7}, [])
    assert (command.name, command.number, command.shapes) == ("WIDGET_LOAD", 7, ())


def test_links_that_a_build_leaves_reach_no_file_of_the_host(tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    for name in ("commands.c", "commands.o"):
        (tmp_path / name).symlink_to(precious)
    workspace = SimpleNamespace(build=tmp_path, run=lambda _: SimpleNamespace(returncode=0))
    assert _object(workspace, SimpleNamespace(compiler=["cc"]), "int a;") == b""
    assert (precious.read_text(), (tmp_path / "commands.c").read_text()) == ("mine", "int a;")


def test_a_plain_argument_has_its_own_size_a_descriptor_and_room_for_entries(
    commands, small_library
):
    call = Ioctls([], small_library, random.Random(0)).call(
        commands["WIDGET_LOAD"], "it", plain=True
    )
    laid = lay_out_call(call)
    assert show_call(call).startswith("ioctl(it, 0x40187701, [packed(u32(24), u32(0), u32(it),")
    assert len(laid.memory) == 24 + 2 * 16 and [link.place for link in laid.links] == [8, 0]


@given(st.integers(0, 2**32))
def test_any_argument_has_the_compilers_layout_and_reads_back(commands, small_library, seed):
    call = Ioctls([], small_library, random.Random(seed)).call(
        commands["WIDGET_OLD_MODE"], "it", plain=False
    )
    laid = lay_out_call(call)
    label, mode = 0x2000_0000, laid.memory[laid.arguments[2] - 0x2000_0000 :]
    assert len(mode) == 24 and int.from_bytes(mode[8:16], "little") == label
    program = Program((Call("eventfd2", (), "it"), call))
    assert lay_out_call(small_library.parse(show(program)).calls[1]).memory == laid.memory


def test_each_kind_of_descriptor_is_asked_and_then_gets_every_command(commands, small_library):
    ioctls = Ioctls([*commands.values()], small_library, random.Random(0))
    tries = list(ioctls.first_tries(small_library.examples))
    assert [[call.name for call in each.calls] for each in tries] == [
        ["eventfd2", "ioctl"],
        ["pipe2", "ioctl"],
    ]
    numbers = {each.calls[1].arguments[1].value for each in ioctls.all_on(tries[0], 1)}
    assert numbers == {each.number for each in commands.values()}
