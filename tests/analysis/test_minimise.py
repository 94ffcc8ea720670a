from hypothesis import given
from hypothesis import strategies as st

from testwright.analysis.minimise import minimise


def smaller(number):
    return [each for each in (number // 2, number - 1) if 0 <= each < number]


@given(st.integers(0, 60), st.integers(0, 10**6))
def test_it_finds_the_smallest_input_that_shows_the_fault(threshold, excess):
    assert minimise(threshold + excess, smaller, lambda n: n >= threshold, 500) == threshold


@given(st.integers(0, 20))
def test_it_tries_no_more_inputs_than_it_may(attempts):
    tried = []
    minimise(10**9, smaller, lambda number: tried.append(number) or True, attempts)
    assert len(tried) == attempts
