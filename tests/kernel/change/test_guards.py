import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.change import guards
from testwright.kernel.change.outline import Outline
from testwright.kernel.options import holds


def conditions(directives):
    return [branch.condition for branch in guards.branches(f"{directives}\n#endif".split("\n"))]


@pytest.mark.parametrize(
    ("directives", "expected"),
    [
        ("#ifdef CONFIG_A\n#else", ["A", "!A"]),
        ("#ifndef CONFIG_A\n#else", ["!A", "A"]),
        ("#if defined CONFIG_A || \\\nIS_ENABLED(CONFIG_B)\n#else", ["A || B", "!A && !B"]),
        ("#ifdef CONFIG_A\n#elif defined(CONFIG_B)\n#else", ["A", "!A && B", "!A && !B"]),
        ("#if defined(CONFIG_A) && BITS == 64\n#else", ["A", None]),
        ("#if defined(CONFIG_A) || defined(DEBUG)\n#else", [None, "!A"]),
        ("#if defined(CONFIG_A) || defined(CONFIG_A_MODULE)", ["A"]),
        ("#ifndef CONFIG_A_MODULE", [None]),
        ("#if !defined(CONFIG_A) == 0", [None]),
        ("#if defined(CONFIG_A) & defined(CONFIG_B)", [None]),
        ("#if", [None]),
    ],
)
def test_what_a_branch_needs(directives, expected):
    assert conditions(directives) == expected


TESTS = st.recursive(
    st.sampled_from(["defined(CONFIG_A)", "IS_ENABLED(CONFIG_B)", "OTHER"]),
    lambda inner: (
        st.builds("(!{})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=6,
)


@given(TESTS)
def test_a_condition_holds_whenever_its_branch_is_taken(test):
    python = test.replace("!", " not ").replace("&&", "and").replace("||", "or")
    taken, otherwise = conditions(f"#if {test}\n#else")
    for a, b, other in itertools.product([False, True], repeat=3):
        names = {"defined": bool, "IS_ENABLED": bool, "CONFIG_A": a, "CONFIG_B": b, "OTHER": other}
        needed, excluded = (taken, otherwise) if eval(python, names) else (otherwise, taken)
        config = {name: "y" for name, on in (("A", a), ("B", b)) if on}
        assert holds(needed or "y", config)
        assert "OTHER" in test or not holds(excluded, config)


def test_enclosing_branches_come_outermost_first():
    branches = guards.branches(["#ifdef CONFIG_A", "#ifdef CONFIG_B", "x", "#endif", "#endif"])
    assert [branch.condition for branch in guards.enclosing(branches, 3)] == ["A", "B"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if (ON) @", ["A"]),
        ("if (unlikely(ON && n)) { g(); if (m) @ }", ["A"]),
        ("if (ON || n) @", []),
        ("if (ON) g(); else if (n) g(); else @", ["!A"]),
        ("if (ON && n) g(); else @", []),
        ("if (n ? ON : m) @", []),
        ("if (f(ON)) @", []),
        ("if (ON) g(); @", []),
        ("if (!ON) return; @", ["A"]),
        ("if (!ON || n) { g(); return; } @", ["A"]),
        ("if (!ON) { if (n) return; } @", []),
        ("if (n) g(); else if (!ON) return; @", []),
        ("if (n) { if (!ON) return; } @", []),
        ("if (!ON) goto out; g(); out: @", []),
        ("switch (n) { case 1: if (!ON) break; case 2: @ }", []),
        ("while (n) { if (!ON) continue; @ }", ["A"]),
    ],
)
def test_what_a_line_needs_at_run_time(code, expected):
    body = code.replace("ON", "IS_ENABLED(CONFIG_A)").replace("@", "\nhere();\n")
    assert guards.run_time_conditions(Outline(f"void f(void)\n{{\n{body}\n}}\n"), 4) == expected
