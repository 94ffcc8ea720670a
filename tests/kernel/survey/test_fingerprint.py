import pytest

from testwright.kernel.survey.fingerprint import differing, fingerprint

SOURCE = """
extern void say(const char *);
int table[] = {1, 2};
int first(int n) { say("one"); return n + 1; }
int second(int n) { static const int own[] = {5, 9, 7}; say("two"); return table[n] + own[n]; }
"""


@pytest.mark.parametrize(
    ("old", "new", "functions", "data"),
    [
        ("n + 1", "1 + n", set(), set()),
        ("n + 1", "n + 2", {"first"}, set()),
        ('"one"', '"a longer text"', {"first"}, set()),
        ("{5, 9, 7}", "{5, 9, 8}", {"second"}, set()),
        ("{1, 2}", "{1, 3}", set(), {"table"}),
        ("int table", 'int __attribute__((section(".data..ro"))) table', set(), {"table"}),
        ("int first", 'int __attribute__((section(".init.text"))) first', {"first"}, set()),
        ("int first", 'void more(void) { say("zero"); }\n\nint first', {"more"}, set()),
    ],
)
def test_a_change_shows_in_what_it_touches_and_nowhere_else(compile_c, old, new, functions, data):
    base, head = (fingerprint(compile_c(text)) for text in (SOURCE, SOURCE.replace(old, new)))
    assert differing(base.functions, head.functions) == functions
    assert differing(base.data, head.data) == data
