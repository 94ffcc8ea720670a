import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.generate import cases, notation
from testwright.kernel.generate.cases import Comparison
from testwright.kernel.generate.memory import initial_bytes, size_of
from testwright.kernel.generate.slots import class_of, slots_of
from testwright.kernel.generate.target import Hints

SOURCE = """struct s { short a; u8 b:2; }; enum e { A, B };
int f(int number, const char *text, u8 *data, size_t len, struct s *object, enum e choice) {}"""


@pytest.fixture(scope="module")
def target(target_of):
    return target_of(SOURCE, hints=Hints(rules={"number": ["nonzero"]}, never_null=["text"]))


@pytest.fixture(scope="module")
def slots(target):
    return slots_of(target)


def test_there_are_ordinary_boundary_and_error_cases(slots):
    ordinary = cases.ordinary_cases(slots)
    made = [*ordinary, *cases.edge_cases(slots, ordinary[0])]
    assert {class_of(case, slots) for case in made} == {"ordinary", "boundary", "error"}
    assert len({str(case) for case in ordinary}) == 10


@given(st.integers())
def test_no_mutation_breaks_a_documented_limit_or_outgrows_its_buffer(target, slots, seed):
    chance, case = random.Random(seed), cases.ordinary_cases(slots)[0]
    for _ in range(20):
        case = cases.mutated(slots, case, chance)
        assert case["number"] != 0 and -(2**31) <= case["number"] < 2**31
        assert "\0" not in case["text"] and case["choice"] in ("A", "B")
        for parameter in target.interface.parameters:
            if parameter.is_pointer:
                assert len(initial_bytes(parameter, case)) == size_of(parameter, case) <= 4096


@pytest.mark.parametrize(
    ("given_case", "seen", "wanted", "aimed"),
    [
        ({"number": 8}, 8, 70_000, {"number": 70_001}),
        ({"number": 8}, 11, 500, {"number": 497}),
        ({"number": 0x35}, 3, 9, {"number": 0x95}),
        ({"text": "42\n"}, 42, 254, {"text": "255\n"}),
        ({"text": "ab"}, ord("b"), ord(":"), {"text": "a:"}),
    ],
)
def test_a_comparison_steers_the_input_onto_its_boundary(slots, given_case, seen, wanted, aimed):
    case = cases.ordinary_cases(slots)[0] | given_case
    assert case | aimed in cases.steered(slots, case, [Comparison(wanted, seen, 4, True)])


def test_the_compiler_reads_back_any_text_as_it_was(tmp_path):
    texts = [chr(code) + "7" for code in range(256)] + ['"); evil("', "??/", "\\", "*/"]
    literals = " ".join(map(notation.string_literal, texts))
    source = f"char all[] = {literals}; int main() {{ write(1, all, sizeof all - 1); }}"
    command = ["gcc", "-trigraphs", "-include", "unistd.h", "-xc", "-", "-o", tmp_path / "print"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output(tmp_path / "print") == "".join(texts).encode("latin-1")


def test_each_bit_of_a_word_of_flags_is_tried_alone(target_of):
    slots = slots_of(target_of("struct s { u8 mode; }; int f(int n, u8 flags, struct s *how) {}"))
    usual = cases.ordinary_cases(slots)[0]
    made = list(cases.single_flags(slots, usual))
    (mode,) = (slot.key for slot in slots if slot.key.endswith("mode"))
    alone = [(1 << bit, 0) for bit in range(8)] + [(0, 1 << bit) for bit in range(8)]
    assert [(case["flags"], case[mode]) for case in made] == alone
    assert {case["n"] for case in made} == {usual["n"]}
