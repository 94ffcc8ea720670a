from testwright.kernel.coverage.history import drops_since, standing_of
from testwright.kernel.coverage.summary import Traces
from testwright.records.coverage import FileProfile, Listing, Trace

LISTINGS = {"a.c": Listing(text=[""] * 4, functions={1: "f", 2: "f", 3: "timer", 4: "timer"})}


def trace(counts, name="t", kind="example"):
    profile = {"a.c": FileProfile(lines=dict(enumerate(counts, 1)))}
    return Trace(name=name, kind=kind, profile=profile)


BOOT = trace([0, 0, 0, 0], "boot", "boot")


def compared(*traces, finished, kind="example"):
    """With a run in which `f` ran alike twice, and `timer` ran the same lines but not as often."""
    first, second = trace([1, 1, 5, 1], kind=kind), trace([1, 1, 6, 1], kind=kind)
    before = standing_of([Traces(traces=[BOOT, first], repeats=[second], finished=["t"])], LISTINGS)
    parts = [Traces(traces=[BOOT, *traces], finished=finished)]
    drops, notes = drops_since(before, standing_of(parts, LISTINGS), parts)
    return [drop.function for drop in drops], notes


def test_only_what_repeated_exactly_can_drop():
    assert compared(trace([1, 1, 0, 0]), finished=["t"]) == ([], [])
    assert compared(trace([1, 0, 0, 0]), finished=["t"]) == ([None, None, "f"], [])


def test_a_test_that_could_not_run_gives_a_note_and_no_drop():
    timed_out = Trace(name="t", kind="user", status="crash", profile={})
    for drops, notes in compared(finished=[]), compared(timed_out, finished=[], kind="user"):
        assert drops == []
        assert notes[0].endswith("did not run to their end: t.")


def test_a_test_that_was_taken_away_or_no_longer_gets_there_is_a_drop():
    assert compared(finished=[], kind="user") == ([None, None, "f"], [])
    assert compared(finished=["t"]) == ([None, None, "f"], [])


def test_what_a_search_found_is_not_kept():
    parts = [Traces(traces=[BOOT, trace([1, 1, 1, 1], kind="generated")])]
    assert standing_of(parts, LISTINGS)["a.c"].lines.covered == 0
