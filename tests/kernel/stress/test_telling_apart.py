import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.programs import integrity
from testwright.kernel.programs.language import show
from testwright.kernel.stress import kmemleak, wire
from testwright.kernel.stress.attempt import Answer, Run
from testwright.kernel.stress.corruption import damage
from testwright.kernel.stress.differences import RESULT, TEXT, Noise
from testwright.kernel.stress.shrink import Marked, shrunk
from testwright.kernel.stress.stacks import injection_site

FAULT = """\
[    3.1] FAULT_INJECTION: forcing a failure.
[    3.1] Call Trace:
[    3.1]  dump_stack_lvl+0x4b/0x70
[    3.1]  should_fail_ex+0x1a0/0x1c0
[    3.1]  ? stale_word+0x1/0x2
[    3.1]  __kmalloc_cache_noprof+0x{0:x}/0x2e0
[    3.1]  do_eventfd.part.0+0x{0:x}/0x150
[    3.1]  __x64_sys_eventfd2+0x2f/0x40
"""


def run_of(*answers):
    pairs = (each if isinstance(each, tuple) else (each, b"") for each in answers)
    return Run(
        "finished",
        [Answer(result, False, 0, output, 0, frozenset(), []) for result, output in pairs],
    )


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


@pytest.fixture
def reading(small_library):
    return small_library.parse("it = eventfd2(0, 0)\nread(it, out(64), size)")


def test_a_word_that_varies_on_the_base_is_masked_and_no_other(reading):
    noise, base = Noise(), run_of(0, (16, words(1, 1000)))
    noise.learn(reading, base, run_of(0, (16, words(1, 2000))))
    assert noise.first_difference(reading, base, run_of(0, (16, words(1, 3000)))) is None
    assert noise.first_difference(reading, base, run_of(0, (16, words(2, 3000)))) == (1, {0})


def test_a_mask_is_for_one_sort_of_object(reading, small_library):
    other = small_library.parse('it = openat(-100, "/proc/uptime", 0, 0)\nread(it, out(64), size)')
    noise, runs = Noise(), [run_of(0, (8, words(value))) for value in (1, 2)]
    noise.learn(other, *runs)
    assert noise.first_difference(other, *runs) is None
    assert noise.first_difference(reading, *runs) == (1, {0})


def test_a_mask_never_hides_a_failure(reading):
    noise, base = Noise(), run_of(0, (8, words(1)))
    noise.learn(reading, base, run_of(0, (16, words(2, 2))))
    assert RESULT in noise.first_difference(reading, base, run_of(0, -22)).keys


def test_text_is_one_value_with_its_length(reading):
    base, head = (
        run_of(0, (9, b"up 9.9 s\n".ljust(16, b"\0"))),
        run_of(0, (10, b"up 10.0 s\n".ljust(16, b"\0"))),
    )
    assert Noise().first_difference(reading, base, head) == (1, {TEXT})


def test_ids_are_equal_and_a_dead_process_is_not(small_library):
    program = small_library.examples[2]
    assert Noise().first_difference(program, run_of(0, 0), run_of(32768, 0)) is None
    assert Noise().first_difference(program, run_of(0, 0), run_of(0)) == (1, {RESULT})


def test_a_fault_is_known_by_its_callers_in_any_build():
    assert (
        injection_site(FAULT.format(1))
        == injection_site(FAULT.format(2))
        == ("do_eventfd", "__x64_sys_eventfd2")
    )


@pytest.mark.parametrize("address", ["[<00000000a1b2c3d5>] ", "[<(____ptrval____)>] ", ""])
def test_a_leak_names_its_task_and_the_caller_of_the_allocator(address):
    (leak,) = kmemleak.parse(
        "unreferenced object 0xffff888005b3c000 (size 64):\n"
        '  comm "tw-7", pid 41, jiffies 4294893012\n'
        "  backtrace:\n"
        f"    {address}kmalloc_trace+0x26/0x60\n"
        f"    {address}load_msg+0x11/0x90\n"
    )
    assert (leak.task, leak.function) == ("tw-7", "load_msg")


@given(st.binary(max_size=300))
def test_garbled_replies_end_quietly(replies):
    assert len(list(wire.decode(replies))) <= len(replies) // 24


@given(st.integers(0, 2**32), st.data())
def test_property_12_one_wrong_byte_is_corruption_unless_a_call_failed(small_library, seed, data):
    check = data.draw(st.sampled_from(list(integrity.checks(small_library, seed))))
    answers = [check.results.get(index, 0) for index in range(len(check.program.calls))]
    for call, content in check.expected.items():
        answers[call] = (len(content), bytes(check.buffer_of(call)) + content)
    assert not damage(check, run_of(*answers))
    call = data.draw(st.sampled_from(sorted(check.expected)))
    place = data.draw(st.integers(0, len(check.expected[call]) - 1))
    content = bytearray(check.expected[call])
    content[place] ^= 1
    answers[call] = (len(content), bytes(check.buffer_of(call)) + content)
    assert damage(check, run_of(*answers)).endswith(f"from byte {place}")
    answers[data.draw(st.sampled_from(sorted(check.results)))] = -5
    assert not damage(check, run_of(*answers))


def test_shrinking_keeps_only_the_calls_and_flags_that_matter(small_library):
    program = small_library.parse(
        "pipe2([made(a), made(b)], 0)\nit = eventfd2(77, EFD_NONBLOCK | EFD_CLOEXEC)\n"
        "write(it, [1], size)\nwrite(b, [2], size)\nread(it, out(8), size)\nfsync(a)"
    )

    def first_showing(candidates):
        texts = (show(each.program) for each in candidates)
        return next(
            (i for i, text in enumerate(texts) if "write(it" in text and "NONBLOCK" in text), None
        )

    small = shrunk(Marked(program, 4), small_library, first_showing, 8)
    assert (
        show(small.program)
        == "it = eventfd2(0, EFD_NONBLOCK)\nwrite(it, [1], size)\nread(it, out(8), size)"
    )
    assert small.call == 2
