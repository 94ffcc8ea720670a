"""How two sides share one board, with kernels that are only tables of answers."""

import struct
import time

import pytest

from testwright.environments import clock
from testwright.environments.boards.turns import Turns
from testwright.kernel.execute.in_turns import explorer_for
from testwright.kernel.generate.trial import RESULT, Fault, Outcome
from testwright.kernel.sides import on_each

CRASH = Fault(title="a crash", console="", state="")


class Side:
    """Counts the reboots that a board would need."""

    on_board = True

    def __init__(self, boots, answer):
        self._boots, self._answer, self._harmed = boots, answer, False

    def recover(self):
        pass

    def reset(self):
        self._harmed = True

    def call(self, target, side, cases, timeout):
        if self._harmed or self._boots[-1:] != [side]:
            self._boots.append(side)
            self._harmed = False
        outcomes = []
        for case in cases:
            outcomes.append(self._answer(case["n"]))
            if outcomes[-1].fault:
                break
        return outcomes


def plain(n):
    return Outcome(values={RESULT: n % 7}, edges=bytes([1, n > 100]))


@pytest.fixture
def explored(target_of):
    def explore(base, head):
        boots = []
        machines = {"base": Side(boots, base), "head": Side(boots, head)}
        explorer = explorer_for(machines, target_of("int f(int n) {}"))
        return explorer, explorer.explore(), boots

    return explore


def test_all_cases_are_compared_in_a_few_boots(explored):
    explorer, exploration, boots = explored(plain, plain)
    assert exploration.inputs > 100
    assert not exploration.cut_short
    assert all(t.outcomes.keys() == {"base", "head"} and not t.difference for t in explorer.trials)
    assert len(boots) <= 3


@pytest.mark.parametrize("special", ["base", "head"])
def test_a_value_that_only_one_side_compares_with_is_tried_on_both(explored, special):
    def picky(n):
        compared = struct.pack("<QQII", 73519246, n % 2**32, 4, 1)
        result = -1 if n == 73519246 else n % 7
        return plain(n).model_copy(update={"values": {RESULT: result}, "comparisons": compared})

    explorer, _, _ = explored(**{"base": plain, "head": plain, special: picky})
    assert [t.case for t in explorer.trials if t.difference] == [{"n": 73519246}]


def test_a_head_that_keeps_crashing_costs_few_reboots_and_is_never_called_complete(explored):
    explorer, exploration, boots = explored(plain, lambda n: Outcome(fault=CRASH))
    assert {each.difference for each in explorer.trials} == {"crash"}
    assert exploration.cut_short
    assert len(boots) <= 3


def test_a_crash_of_the_base_alone_is_a_fix(explored):
    explorer, _, _ = explored(lambda n: plain(n) if n else Outcome(fault=CRASH), plain)
    assert [(t.case, t.difference) for t in explorer.trials if t.difference] == [
        ({"n": 0}, "fixed")
    ]


def test_a_call_that_is_late_on_head_alone_is_tried_again_as_a_hang(explored):
    explorer, _, _ = explored(plain, lambda n: plain(n).model_copy(update={"seconds": 3 * (not n)}))
    assert [(t.case, t.difference) for t in explorer.trials if t.difference] == [({"n": 0}, "hang")]


def test_a_side_keeps_the_board_for_all_of_its_task():
    turns, users = Turns(), []

    def work(side):
        for _ in range(20):
            with turns.taken(needs_reboot=False):
                users.append(side)
            time.sleep(0)

    on_each(work)
    assert len(set(users[:20])) == len(set(users[20:])) == 1


def test_a_task_that_waits_for_others_lets_them_have_the_board():
    turns = Turns()

    def use(side):
        with turns.taken(needs_reboot=False):
            return side

    assert on_each(lambda side: (use(side), list(on_each(use))), ["head"]) == {
        "head": ("head", ["base", "head"])
    }


def test_a_task_that_fails_gives_the_board_up():
    turns = Turns()

    def fail(side):
        with turns.taken(needs_reboot=False):
            raise KeyError(side)

    with pytest.raises(KeyError):
        on_each(fail)
    with pytest.raises(KeyError):  # and not a wait for ever
        fail("head")


def test_budgets_leave_out_a_boot_but_not_another_steps(monkeypatch):
    seconds = [0]
    monkeypatch.setattr(time, "monotonic", lambda: seconds[0])
    with clock.of_its_own():
        with clock.of_its_own():
            with clock.stopped():
                seconds[0] += 10
                clock.leave_out(4)  # a slow line, during the boot
            seconds[0] += 1
            assert on_each(lambda side: clock.now()) == {"base": 1, "head": 1}
        assert clock.now() == 11
