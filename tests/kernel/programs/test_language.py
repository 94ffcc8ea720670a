import collections
import ctypes
import socket
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.programs.language import Malformed, examples_in, parse, show
from testwright.kernel.programs.layout import ARENA, lay_out
from testwright.kernel.scenes.catalogue import load_scenes

C_TYPES = {
    "u8": ctypes.c_uint8,
    "u16": ctypes.c_uint16,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
}


def memory_of(fields):
    return lay_out(parse(f"call([{fields}])", {}))[0].memory


@given(
    st.lists(
        st.tuples(st.sampled_from(sorted(C_TYPES)), st.integers(0, 255)), min_size=1, max_size=12
    )
)
def test_fields_lie_where_a_c_struct_has_them(fields):
    members = [(f"member{index}", C_TYPES[form]) for index, (form, _) in enumerate(fields)]
    in_c = type("Struct", (ctypes.Structure,), {"_fields_": members})(
        *(value for _, value in fields)
    )
    assert memory_of(", ".join(f"{form}({value})" for form, value in fields)) == bytes(in_c)


def test_netlink_lengths_leave_out_the_last_padding():
    attribute = struct.pack("<HH", 7, 3) + b"lo\0\0"
    header = struct.pack("<IHHII", 16 + 4 + 8, 18, 1, 0, 0)
    assert memory_of('nlmsg(18, 1, u8(2), attr(3, "lo"))') == header + b"\2\0\0\0" + attribute


def test_a_checksum_covers_its_group_and_its_size():
    header = memory_of(
        "packed(u8(0x45), u8(0), be16(own_size), zeros(6), be16(own_checksum), "
        "be32(0x7f000001), be32(0x7f000001))"
    )
    assert header[2:4] == b"\0\x14" and header[12:16] == socket.inet_aton("127.0.0.1")
    assert sum(struct.unpack(">10H", header)) % 0xFFFF == 0


def test_pointers_and_sizes_refer_to_their_own_memory():
    (call,) = lay_out(parse('writev(1, [["ab"], size, [b"cdef"], size], 2)', {}))
    vector = call.memory[call.arguments[1] - ARENA :]
    pairs = struct.iter_unpack("<QQ", vector)
    assert [call.memory[at - ARENA : at - ARENA + size] for at, size in pairs] == [b"ab\0", b"cdef"]


def test_every_shipped_example_reads_back_as_it_is_shown():
    any_name = collections.defaultdict(lambda: 4)
    texts = [text for scene in load_scenes([]) for _, text in examples_in(scene.programs)]
    assert len(texts) > 500
    for text in texts:
        program = parse(text, any_name)
        assert lay_out(parse(show(program), any_name)) == lay_out(program), text


@given(st.binary(max_size=40))
def test_any_bytes_read_back_as_they_are_shown(content):
    program = parse(f"write(1, {content!r}, size)", {})
    assert parse(show(program), {}) == program


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("read(file, 0, 0)", "makes file"),
        ("read(0, NO_SUCH, 0)", "NO_SUCH"),
        ("read(0, out(1 << 40), size)", "size"),
        ("read(0, __import__('os'), 0)", "no field"),
        ("read(1, 2, 3, 4, 5, 6, 7)", "more than 6"),
        ("import os", "no system call"),
        ("read(0", "never closed"),
        ("read(" + "[" * 500 + "]" * 500 + ")", "nested"),
        ("getuid()\n" * 33, "more than 32"),
    ],
)
def test_a_malformed_program_is_refused_with_its_cause(text, cause):
    with pytest.raises(Malformed, match=cause):
        parse(text, {})
