import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.formats import lcov
from testwright.records.coverage import FileProfile, FunctionCount, Trace

LINES, COUNTS = st.integers(1, 30), st.integers(0, 2**64)
PROFILES = st.builds(
    FileProfile,
    lines=st.dictionaries(LINES, COUNTS, max_size=4),
    branches=st.dictionaries(LINES, st.lists(COUNTS, min_size=1, max_size=3), max_size=2),
    functions=st.dictionaries(
        st.sampled_from(["f", "g.part.0"]), st.builds(FunctionCount, line=LINES, count=COUNTS)
    ),
)


def only(text):
    (record,) = lcov.parse(f"SF:a.c\n{text}\nend_of_record\n")
    return record.profile


@given(PROFILES)
def test_what_is_written_reads_back(profile):
    text = lcov.render([Trace(name="t", kind="user", profile={"a b.c": profile})])
    assert lcov.parse(text) == [("t", "a b.c", profile)]


@pytest.mark.parametrize(
    "text", ["FN:3,f\nFNDA:2,f", "FN:3,9,f\nFNDA:2,f", "FNDA:2,f\nFN:3,f", "FNL:0,3,9\nFNA:0,2,f"]
)
def test_functions_of_both_versions_are_read(text):
    assert only(text).functions == {"f": FunctionCount(line=3, count=2)}


def test_odd_counts_and_branches_are_read():
    profile = only(
        "VER:1\nDA:1,-5\nDA:2,1e+3,checksum\nDA:2,1\nDA:0,1\nMCDC:2,2,t,1,0,x\n"
        "BRDA:1,0,0,-\nBRDA:2,e0,f(a,b) == True,4\nBRDA:2,e0,f(a,b) == False,0"
    )
    assert profile.lines == {1: 0, 2: 1001}
    assert profile.branches == {1: [0], 2: [4, 0]}


def test_branches_of_a_line_that_never_ran_are_written_as_not_evaluated():
    profile = FileProfile(lines={1: 0, 2: 1}, branches={1: [0], 2: [0]})
    text = lcov.render([Trace(name="t", kind="user", profile={"a.c": profile})])
    assert "BRDA:1,0,0,-\nBRDA:2,0,0,0\n" in text


def test_names_stay_apart_and_on_their_line():
    profile = {"a\nDA:1,1": FileProfile()}
    traces = [Trace(name=name, kind="user", profile=profile) for name in ("a b", "a\nb")]
    records = lcov.parse(lcov.render(traces))
    assert [(each.test, each.profile.lines) for each in records] == [("a_b", {}), ("a_b_", {})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int main;", "line 1 is not lcov"),
        ("DA:1,1", "line 1 has no SF"),
        ("SF:a\nDA:1,x", "line 2 is a malformed DA"),
        ("SF:a\nFNA:0,1,f", "line 2 is a malformed FNA"),
        ("SF:a\nSF:b", "line 2 starts a file"),
        ("SF:a\nDA:1,1", "ends without"),
    ],
)
def test_damage_is_named(text, cause):
    with pytest.raises(lcov.LcovError, match=cause):
        lcov.parse(text)
