import pytest

from testwright.kernel.change.outline import Outline
from testwright.kernel.judge.obligations import compiled_away, for_changed_lines, for_uses

OUTLINE = Outline("""\
int f(int n)
{
	struct item item;
	while (n--) {
		if (n == LIMIT)
			break;
		g(&item,
			n);
		pr_debug("%d", n);
		break;
	}
	if (IS_ENABLED(CONFIG_A) && n > 3)
		n++;
out:
	return n;
}
""")
SPAN = (1, 16)
EXECUTABLE = {1, 4, 5, 7, 15}
BRANCHES = {-4, -5}


def needed(*changed):
    return for_changed_lines(OUTLINE, SPAN, changed, EXECUTABLE | BRANCHES)


@pytest.mark.parametrize(
    ("line", "met_by", "holds_code"),
    [
        pytest.param(5, {5}, True, id="counted line"),
        pytest.param(8, {7}, True, id="rest of a statement"),
        pytest.param(3, {7}, False, id="declaration"),
        pytest.param(10, {7}, False, id="jump behind a statement"),
        pytest.param(6, {-5}, True, id="jump under a test"),
        pytest.param(14, {15}, False, id="label"),
        pytest.param(2, EXECUTABLE, False, id="brace"),
    ],
)
def test_what_has_to_run_for_a_line(line, met_by, holds_code):
    assert needed(line) == [(line, met_by, holds_code)]


def test_a_jump_that_changed_with_its_test_still_has_to_be_taken():
    assert [each.met_by for each in needed(5, 6)] == [{5}, {-5}]


def test_a_jump_that_the_compiler_merged_into_its_test_goes_by_that_test():
    assert for_changed_lines(OUTLINE, SPAN, [6], EXECUTABLE) == [(6, {5}, False)]


def test_a_line_that_always_runs_goes_by_its_functions_entry_too():
    outline = Outline("int f(int n)\n{\n\tn++;\n\tif (n)\n\t\treturn 0;\n\treturn n;\n}\n")
    found = for_changed_lines(outline, (1, 7), [3, 5, 6], {1, 3, 4, 5, 6})
    assert [each.met_by for each in found] == [{1, 3}, {5}, {6}]


@pytest.mark.parametrize(("value", "met_by"), [("LEAST", {5}), ("0", set())])
def test_a_clamp_without_a_counter_goes_by_the_use_of_its_result(value, met_by):
    outline = Outline(f"int f(int n)\n{{\nif (n < LEAST)\nn = {value};\nreturn n;\n}}\n")
    assert for_changed_lines(outline, (1, 6), [4], {5})[0].met_by == met_by


def test_a_changed_macro_needs_the_lines_that_use_it():
    assert [each.line for each in for_uses(OUTLINE, SPAN, ["LIMIT"], EXECUTABLE)] == [5]


@pytest.mark.parametrize("names", [["item"], []])
def test_a_changed_type_or_an_unknown_cause_needs_every_line(names):
    assert {each.line for each in for_uses(OUTLINE, SPAN, names, EXECUTABLE)} == EXECUTABLE


def test_only_statements_that_should_have_left_code_are_compiled_away():
    assert [line for line in range(1, 17) if compiled_away(OUTLINE, needed(line))] == [12, 13]
