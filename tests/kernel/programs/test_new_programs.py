import random

from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.programs import variants
from testwright.kernel.programs.derive import derived
from testwright.kernel.programs.language import show, show_call
from testwright.kernel.programs.layout import ARENA_SIZE, end_of, lay_out
from testwright.kernel.programs.mutate import Mutator, is_sound
from testwright.kernel.stress import wire
from testwright.kernel.stress.attempt import Attempt


def call_of(library, text):
    return library.parse(text, ("it",)).calls[0]


@given(st.integers(0, 2**32))
def test_any_mutant_can_be_run_shown_and_read_back(small_library, seed):
    chance = random.Random(seed)
    mutator, program = Mutator(small_library, chance), chance.choice(small_library.examples)
    for _ in range(12):
        program = mutator.mutated(program, [0])
    assert is_sound(program) and end_of(lay_out(program)[-1]) < ARENA_SIZE
    assert len(wire.encode(Attempt(program), small_library, 0)) % 8 == 0
    shown = lay_out(small_library.parse(show(program)))
    assert [each.memory for each in shown] == [each.memory for each in lay_out(program)]


def test_only_a_write_to_the_kernels_own_files_outlasts_a_program(small_library):
    def lasts(path, call):
        text = f'it = openat(-100, "{path}", 2, 0)\n{call}(it, "1", 1)'
        return small_library.parse(text).changes_settings

    assert lasts("/proc/sys/fs/pipe-max-size", "write") and lasts("/sys/kernel/a", "write")
    assert not lasts("/proc/sys/fs/pipe-max-size", "read") and not lasts("a", "write")


def test_a_seed_gives_the_same_mutants(small_library):
    def mutants(seed):
        mutator = Mutator(small_library, random.Random(seed))
        return [mutator.mutated(small_library.examples[0], [1]) for _ in range(30)]

    assert mutants(1) == mutants(1) != mutants(2)


def test_a_call_without_an_example_is_made_from_its_signature(small_library):
    programs = [show(each) for each in derived(small_library, [])]
    assert programs[0].startswith("it = openat(")
    assert programs[0].endswith("\nbrand_new(it, out(256), size, 0)")
    assert any("pipe2" in each for each in programs) and any(
        "read(new," in each for each in programs
    )


def test_boundaries_hold_bad_pointers_edge_sizes_and_each_flag(small_library):
    call = call_of(small_library, "brand_new(it, out(4), size, 0)")
    shown = set(map(show_call, variants.boundaries(call, small_library)))
    assert shown >= {
        "brand_new(-1, out(4), size, 0)",
        "brand_new(it, 0, size, 0)",
        "brand_new(it, out(4097), size, 0)",
        "brand_new(it, out(4), -1, 0)",
        "brand_new(it, out(4), size, 0x80000000)",
    }


def test_flags_are_combined_with_their_relatives(small_library):
    call = call_of(small_library, "eventfd2(0, EFD_NONBLOCK)")
    assert "eventfd2(0, EFD_NONBLOCK | EFD_SEMAPHORE)" in map(
        show_call, variants.boundaries(call, small_library)
    )


def test_a_compared_length_is_tried_with_a_buffer_of_that_length(small_library):
    call = call_of(small_library, "write(it, [fill(5)], size)")
    # As if the kernel had compared the length and a header of 3 bytes with 64.
    shown = set(map(show_call, variants.suggested(call, 8, 64, 4, small_library)))
    assert shown == {f"write(it, [fill({size})], size)" for size in (60, 61, 62)}


def test_a_compared_command_gets_the_memory_that_its_number_asks_for(small_library):
    call = call_of(small_library, "ioctl(it, 0x541B, 0)")
    first = next(variants.suggested(call, 0x541B, 0xC028660F, 4, small_library))
    assert first.arguments[1].value % 2**32 == 0xC028660F and show_call(first).endswith("out(40))")


def test_what_a_program_makes_is_released(small_library):
    ending = small_library.with_releases(small_library.examples[2]).calls[-2:]
    assert list(map(show_call, ending)) == ["msgctl(queue, 0, 0)", "close_range(0, 499, 0)"]
