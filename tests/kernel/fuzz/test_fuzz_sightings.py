"""From a fault in a batch to a finding, in a made-up kernel whose bugs are predicates."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.execute.machine import reported_fault
from testwright.kernel.fuzz.record import Progress
from testwright.kernel.fuzz.sightings import Sightings
from testwright.kernel.generate.trial import Fault
from testwright.kernel.stress.attempt import Attempt, Run
from testwright.kernel.stress.record import Stress
from testwright.kernel.stress.search import Outcome
from testwright.records.fuzzing import Fuzzing

HANG = Fault(hang=True, title="a call does not return", console="", state="")


def warning(function):
    return reported_fault(
        "------------[ cut here ]------------\n"
        f"WARNING: CPU: 0 PID: 4 at a.c:7 {function}+0x1/0x2\n"
        "Call Trace:\n caller+0x1/0x2\n---[ end trace 0000000000000000 ]---\n"
    )


class Kernel:
    def __init__(self, *bugs):
        self.bugs = bugs
        """Each is a fault, and the descriptors that must be synced for it."""

    def afresh(self, attempts):
        runs = []
        for attempt in attempts:
            synced = {call.arguments[0].value for call in attempt.program.calls}
            fault = next((fault for fault, needed in self.bugs if needed <= synced), None)
            runs.append(Run("finished", fault=fault))
            if fault:
                break
        return runs


class Lab(SimpleNamespace):
    def has_base(self, program):
        return "base" in self.rigs

    def report(self, witness, reproducer):
        self.result.witnesses.append(witness)
        return True


class Campaign:
    def __init__(self, library, base, head, progress=None):
        rigs = {"base": base, "head": head}
        self.lab = Lab(library=library, rigs=rigs, sides=[*rigs], result=Stress())
        self.lab.progress, self.lab.spans_of = lambda text: None, lambda runs: {}
        self.progress = progress or Progress(campaign="", fuzzing=Fuzzing(engine="builtin"))
        self.sightings = Sightings(self.lab, self.progress)

    def run(self, *descriptors, fault=None):
        attempt = Attempt(self.lab.library.parse(text_of(descriptors)))
        (run,) = (
            [Run("finished", fault=fault)] if fault else self.lab.rigs["head"].afresh([attempt])
        )
        self.sightings.consider([Outcome(attempt, {"head": run})])

    @property
    def groups(self):
        return [(each.title, each.times, each.old) for each in self.progress.summary().crashes]


def text_of(descriptors):
    return "\n".join(f"fsync({each})" for each in descriptors)


@given(st.permutations(range(8)), st.sets(st.integers(0, 7), min_size=1, max_size=4), st.booleans())
def test_an_input_that_crashes_or_hangs_is_saved_and_shrunk_to_a_minimum(
    small_library, order, needed, hangs
):
    fault = HANG if hangs else warning("broken")
    campaign = Campaign(small_library, Kernel(), Kernel((fault, needed)))
    campaign.run(*order)
    (witness,) = campaign.lab.result.witnesses
    assert witness.symptom == ("hang" if hangs else "crash")
    assert witness.program == text_of(each for each in order if each in needed)
    assert [each.program for each in campaign.progress.sightings.values()] == [text_of(order)]


def test_crashes_are_grouped_and_only_the_first_of_a_group_is_minimised(small_library):
    head = Kernel((warning("one"), {1}), (warning("two"), {2}))
    campaign = Campaign(small_library, Kernel(), head)
    for descriptors in ((1, 5), (6, 2), (7, 1), (1,)):
        campaign.run(*descriptors)
    witnesses = campaign.lab.result.witnesses
    assert campaign.groups == [("WARNING in one", 3, False), ("WARNING in two", 1, False)]
    assert [each.program for each in witnesses] == ["fsync(1)", "fsync(2)"]
    assert len({each.group for each in witnesses}) == 2


def test_a_crash_that_the_base_has_too_is_old_news_and_is_minimised(small_library):
    both = Kernel((warning("old"), {1}))
    campaign = Campaign(small_library, both, both)
    campaign.run(3, 1, 4)
    saved = Progress.model_validate_json(campaign.progress.model_dump_json())
    resumed = Campaign(small_library, None, both, saved)
    resumed.run(1, 9)
    assert not campaign.lab.result.witnesses and resumed.groups == [("WARNING in old", 2, True)]
    assert [each.witness.program for each in saved.sightings.values()] == ["fsync(1)"]


def test_an_old_hang_does_not_hide_a_new_one_of_other_calls(small_library):
    campaign = Campaign(small_library, Kernel((HANG, {1})), Kernel((HANG, {1}), (HANG, {2})))
    campaign.run(1)
    campaign.run(2)
    assert [each.program for each in campaign.lab.result.witnesses] == ["fsync(2)"]


def test_a_crash_that_does_not_repeat_is_kept_with_its_program(small_library):
    campaign = Campaign(small_library, Kernel(), Kernel())
    campaign.run(1, 2, fault=warning("rare"))
    (sighting,) = campaign.progress.sightings.values()
    assert (sighting.program, sighting.explained, sighting.old) == (text_of([1, 2]), False, False)
