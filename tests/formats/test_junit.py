from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from testwright.formats.junit import Case, write

ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("\x00\ud800\uffff<&"))
NAMES = ANY_TEXT | st.sampled_from(["a", "a #2", "a #3", "\x1b", "\\x1b"])
OUTCOMES = st.sampled_from(["pass", "failure", "error", "skipped"])


@given(st.lists(st.builds(Case, NAMES, NAMES, OUTCOMES, ANY_TEXT, ANY_TEXT), max_size=6))
def test_any_cases_give_valid_xml_with_unique_names_and_true_totals(cases):
    root = ElementTree.fromstring(write("run", cases).encode())
    assert len({case.get("name") for case in root.iter("testcase")}) == len(cases)
    assert root.get("tests") == str(len(cases))
    for outcome, total in [("failure", "failures"), ("error", "errors"), ("skipped", "skipped")]:
        expected = sum(case.outcome == outcome for case in cases)
        assert len(list(root.iter(outcome))) == int(root.get(total)) == expected
