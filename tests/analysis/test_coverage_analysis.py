from hypothesis import given
from hypothesis import strategies as st

from testwright.analysis.drops import find_drops
from testwright.analysis.gaps import find_gaps
from testwright.analysis.profiles import gains, tally_files
from testwright.records.coverage import FileProfile, FunctionCount, Listing, Standing
from testwright.records.profile_sum import merge

LINES, COUNTS = st.integers(1, 12), st.integers(0, 1)
PROFILES = st.builds(
    FileProfile,
    lines=st.dictionaries(LINES, COUNTS),
    branches=st.dictionaries(LINES, st.lists(COUNTS, min_size=1, max_size=3), max_size=3),
)
OWNERS = {line: "fg"[line > 6] for line in range(2, 13)}


def listing(**marks):
    return Listing(text=[f"line {n}" for n in range(1, 13)], functions=OWNERS, **marks)


def tallies(lines):
    return tally_files({"a.c": FileProfile(lines=lines)}, {"a.c": listing()})


def standing(lines, by_chance=()):
    steady = tallies({line: count for line, count in lines.items() if line not in by_chance})
    return {"a.c": Standing(**dict(tallies(lines)["a.c"]), steady=steady["a.c"])}


@given(PROFILES, st.sets(LINES), st.sets(LINES))
def test_every_unexercised_path_is_listed(profile, changed, errors):
    gaps = find_gaps({"a.c": profile}, {"a.c": listing(changed=changed, error_paths=errors)})
    listed = sorted(line for gap in gaps if gap.kind != "branch" for line in gap.lines)
    assert listed == sorted(line for line, count in profile.lines.items() if not count)
    assert {gap.lines[0]: gap.untaken for gap in gaps if gap.kind == "branch"} == {
        line: counts.count(0)
        for line, counts in profile.branches.items()
        if 0 in counts and line not in listed
    }
    urgency = [(bool(changed.intersection(gap.lines)), gap.error_path) for gap in gaps]
    assert urgency == sorted(urgency, reverse=True)


def test_gaps_are_cut_at_functions_and_error_paths():
    profile = FileProfile(lines={2: 1, 3: 0, 4: 0, 5: 0, 7: 0, 9: 0}, branches={2: [1, 0]})
    gaps = find_gaps({"a.c": profile}, {"a.c": listing(error_paths={5}, changed={9})})
    assert [(gap.kind, gap.function, gap.lines, gap.text) for gap in gaps] == [
        ("function", "g", [7, 9], "line 7"),
        ("lines", "f", [5], "line 5"),
        ("lines", "f", [3, 4], "line 3"),
        ("branch", "f", [2], "line 2"),
    ]


def test_without_source_a_line_belongs_to_the_function_before_it():
    functions = {"f": FunctionCount(line=1, count=1), "g": FunctionCount(line=5, count=0)}
    profile = FileProfile(lines={2: 1, 3: 0, 6: 0}, functions=functions)
    gaps = find_gaps({"a.c": profile}, {"a.c": Listing()})
    assert [(gap.kind, gap.function) for gap in gaps] == [("lines", "f"), ("function", "g")]


@given(st.lists(PROFILES, max_size=3))
def test_merging_adds_up_in_any_order_and_changes_no_part(parts):
    profiles = [{"a.c": part} for part in parts]
    before = repr(profiles)
    merged = merge(profiles)
    assert merged == merge(reversed(profiles))
    assert repr(profiles) == before
    for line, count in merged.get("a.c", FileProfile()).lines.items():
        assert count == sum(part.lines.get(line, 0) for part in parts)


def test_a_gain_is_a_line_or_a_branch_that_was_open():
    known = {"a.c": FileProfile(lines={1: 1, 2: 0}, branches={1: [1, 0]})}
    assert gains(known, known) == ({}, {})
    new = {"a.c": FileProfile(lines={1: 1, 2: 1}, branches={1: [0, 1]})}
    assert gains(known, new) == ({"a.c": [2]}, {"a.c": [1]})


@given(st.dictionaries(st.integers(2, 12), st.tuples(COUNTS, COUNTS)))
def test_a_drop_from_earlier_measurements_is_flagged(counts):
    before, after = ({line: pair[side] for line, pair in counts.items()} for side in (0, 1))
    drops = find_drops(standing(before), tallies(after))
    parts = {(None, None): counts, ("a.c", None): counts}
    parts |= {("a.c", name): [n for n in counts if OWNERS[n] == name] for name in "fg"}
    assert {(drop.file, drop.function) for drop in drops} == {
        place
        for place, lines in parts.items()
        if sum(after[n] for n in lines) < sum(before[n] for n in lines)
    }


def test_untested_new_code_is_a_drop_and_deleting_tested_code_is_none():
    before = standing({2: 1, 3: 1, 4: 0})
    assert find_drops(before, tallies({2: 1, 4: 0})) == []
    drops = find_drops(before, tallies({2: 1, 3: 1, 4: 0, 8: 0}))
    assert [drop.file for drop in drops] == [None, "a.c"]


@given(st.dictionaries(st.integers(2, 12), COUNTS), st.dictionaries(st.integers(2, 12), COUNTS))
def test_lines_that_run_by_chance_make_no_drop(before, by_chance):
    after = {line: by_chance.get(line, count) for line, count in before.items()}
    assert find_drops(standing(before, by_chance), tallies(after)) == []


def test_chance_hides_neither_a_steady_loss_nor_untested_new_code():
    before = standing({2: 1, 3: 1, 7: 1, 8: 1}, by_chance={2, 3})
    for after, function in ({2: 1, 3: 1, 7: 1, 8: 0}, "g"), ({2: 1, 3: 1, 4: 0, 7: 1, 8: 1}, "f"):
        assert find_drops(before, tallies(after))[-1].function == function
