import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.execute.explore import Exploration, Explorer
from testwright.kernel.execute.record import Called
from testwright.kernel.execute.witness import Witness
from testwright.kernel.generate.cases import takes
from testwright.kernel.generate.slots import slots_of
from testwright.kernel.generate.target import Hints
from testwright.kernel.generate.trial import RESULT, Outcome, Trial
from testwright.kernel.programs.language import Malformed
from testwright.kernel.proposals.gaps import Gap
from testwright.kernel.proposals.inputs import compile_call, question
from testwright.kernel.stress.aim import Span

SOURCE = """struct s { short a; u8 b[2]; }; enum e { A, B };
int f(int n, const char *text, u8 *data, size_t data_len,
      struct s *object, enum e choice, int *out) { *out = 1; }"""
GOOD = {
    "n": "'a'",
    "text": r'"*/\n\xff"',
    "data": r'b"\0\1"',
    "len": "0x10",
    "object": '{"b[1]": 7}',
    "choice": "B",
    "out": "-3",
}


@pytest.fixture(scope="module")
def target(target_of):

    return target_of(SOURCE, hints=Hints(rules={"n": ["nonzero"]}, never_null=["text"]))


def compiled(target, **arguments):
    return compile_call([target], f"f({', '.join((GOOD | arguments).values())});")[1]


def test_a_call_becomes_a_case(target):
    assert compiled(target) == {
        "n": 97,
        "text": "*/\n\xff",
        "data": "\0\1",
        "data_len": 16,
        "object": 1,
        "object.a": 0,
        "object.b[0]": 0,
        "object.b[1]": 7,
        "choice": "B",
        "out": 1,
        "*out": -3,
    }
    assert compiled(target, object="NULL")["object"] is None


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"n": "0"}, "nonzero"),
        ({"n": "0x80000000"}, "to 2147483647"),
        ({"n": "__import__('os').getpid()"}, "must be a literal"),
        ({"text": "NULL"}, "text must be text"),
        ({"text": r'"a\0b"'}, "text must be text"),
        ({"text": r'"\u0100"'}, "must be a literal"),
        ({"data": "0xffff888000000000"}, "data must be 1 to 512 bytes"),
        ({"data": '""'}, "data must be 1 to 512 bytes"),
        ({"len": "4097"}, "<=4096"),
        ({"object": "0xdead"}, "must be written as"),
        ({"object": '{"c": 1}'}, "object.c cannot be set"),
        ({"choice": '"A); panic(0"'}, "one of A, B"),
        ({"choice": "7"}, "one of A, B"),
        ({"out": "1, 2"}, "takes 7 arguments"),
        ({"out": "1) == (2"}, "not a call of f"),
        ({"out": "(" * 300}, "nested"),
    ],
)
def test_what_no_generated_case_could_hold_is_refused(target, arguments, error):
    with pytest.raises(Malformed, match=error):
        compiled(target, **arguments)


LITERALS = st.one_of(st.integers(), st.text(), st.binary(), st.floats(), st.booleans()).map(ascii)
WORDS = st.sampled_from(["NULL", "A", "true", "{}", "{**a}", "*a", "None"])


@given(st.dictionaries(st.sampled_from(list(GOOD)), LITERALS | WORDS, max_size=2))
def test_whatever_compiles_obeys_every_slot(target, arguments):
    with contextlib.suppress(Malformed):
        case = compiled(target, **arguments)
        assert all(takes(slot, case[slot.key]) for slot in slots_of(target))


def test_the_question_says_what_each_parameter_takes(target):
    text = question(Gap(0, "head", "f", Span("lib/f.c", 2, 3), [2], SOURCE), [target])
    for part in (
        "2147483647, nonzero",
        "of the length data_len",
        '"b[1]": a number',
        "one of A, B",
    ):
        assert part in text
    assert ">> int f(" in text and "enum e { A, B }" in text


class Locked:
    """A kernel in which f() takes another edge, and head answers otherwise, for one key."""

    on_board = False
    cpus = 1

    def reset(self):
        pass

    def call(self, target, side, cases, timeout):
        opened = [case["key"] == 73519246 for case in cases]
        return [
            Outcome(
                values={RESULT: int(each and side == "head" and case["n"] == 2**31 - 1)},
                edges=bytes([1, each]),
            )
            for each, case in zip(opened, cases, strict=True)
        ]


@pytest.mark.parametrize(("key", "leads_on"), [(73519246, True), (5, False)])
def test_only_a_proposal_that_takes_a_new_edge_is_varied(target_of, key, leads_on):
    explorer = Explorer({"base": Locked(), "head": Locked()}, target_of("int f(u32 key, int n) {}"))
    further = explorer.follow([{"key": 8, "n": 12}], [{"key": key, "n": 1}])
    assert [each.case["key"] for each in further.kept] == [key] * leads_on
    assert (further.inputs > 1) == any(each.difference for each in explorer.trials) == leads_on


def test_a_proposal_takes_nothing_from_what_the_search_found():
    def called(number, doubt, difference="crash"):
        trial = Trial(case={"n": number}, outcomes={})
        return Called(
            exploration=Exploration(inputs=1, kept=[]),
            witnesses=[Witness(difference=difference, trial=trial, doubt=doubt)],
            ran={"head": {"f.c": {number}}},
        )

    found = called(1, "NULL")
    for further in (called(2, ""), called(3, ""), called(4, "NULL"), called(5, "", "behaviour")):
        found.add(further)
    assert [each.trial.case["n"] for each in found.witnesses] == [2, 5]
    assert found.ran == {"head": {"f.c": {1, 2, 3, 4, 5}}}
