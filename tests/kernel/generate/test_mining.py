import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.generate.interface import Interface, Parameter, Scalar
from testwright.kernel.generate.mining import Constants, calls_of, mine, unescape

INT = Scalar(spelling="int", bits=32, signed=True)
NUMBER = Parameter(name="n", role="integer", spelling="int", scalar=INT)
TEXT = Parameter(name="p", role="text", spelling="char *")


def hints(doc="", code="", callers="", known=False, pointer=TEXT):
    return mine(
        Interface(parameters=[pointer, NUMBER]),
        code=code,
        documentation="/**\n * f - a function\n * " + doc.replace("\n", "\n * ") + "\n */",
        calls=calls_of("f", callers),
        all_calls_known=known,
        constants=Constants({"LIMIT": "(1UL << 4)"}),
    )


@pytest.mark.parametrize(
    ("doc", "rule"),
    [
        ("@p: the name (may be %NULL)", "may"),
        ("@p: the name, or NULL for the default", "may"),
        ("@p: if not NULL, it is set to the sign", "may"),
        ("@p: (optional) the name", "may"),
        ("@p: the name\n\nIf @p is NULL, nothing happens.", "may"),
        ("@p: the name, which must be non-NULL", "never"),
        ("@p: the name\n\n@p must not be %NULL.", "never"),
        ("@p: a NULL-terminated list", ""),
        ("@p: set to the match or NULL", ""),
        ("@p: may be NULL when @n is 0", ""),
        ("@p: must not be NULL unless @n is 0", ""),
        ("@p: the name\n@n: (optional) the length of @p", ""),
        ("@p: the key\n\nReturn: the node for @p or NULL.", ""),
        ("@p: the node\n\nIt stores NULL in *@p.", ""),
        ("@p: the node\n\nChildren of @p must be non-NULL.", ""),
        ("@p: the node\n\nIf @p is NULL, the kernel will crash.", ""),
    ],
)
def test_only_a_plain_statement_is_a_rule_on_null(doc, rule):
    found = hints(doc)
    assert "may" * len(found.may_be_null) + "never" * len(found.never_null) == rule


@pytest.mark.parametrize(
    ("doc", "rules"),
    [
        ("@n: the divisor, must not be zero", ["nonzero"]),
        ("@n: the size\n\n@n must be a power of two.", ["power-of-two"]),
        ("@n: the count (must be > 0)", [">=1"]),
        ("@n: the order, in the range 5-15", [">=5", "<=15"]),
        ("@n: the angle, from 0 to 360.", [">=0", "<=360"]),
        ("@n: the bit (0..31)", [">=0", "<=31"]),
        ("@n: the group (1, 2, 4, 8)", []),
        ("@n: from 0 to 2^32 - 1", []),
        ("@n: the bit (0-31), or -1 for none", []),
        ("@n: must be a power of two or zero", []),
        ("@n: must not be a power of two", []),
        ("@n: must be positive if @p is set", []),
        ("@n: a number\n\nReturn: true if @n is a power of two.", []),
        ("@n: must be positive\n\nReturn: -EINVAL for a bad count.", []),
    ],
)
def test_only_a_plain_demand_is_a_limit(doc, rules):
    assert hints(doc).rules["n"] == rules


def test_values_come_from_the_code():
    found = hints(code='if (n > LIMIT || n == 010 || *p == \'"\') g(0x1fU, "a7\\n");')
    assert (found.numbers, found.texts) == ([8, 31, 34, 16], ["a7\n", '"'])


def test_values_come_from_callers():
    found = hints(callers='f("a,b", LIMIT); f(NULL, -1); ops->f(p, 5); g("f(p, 6)");', known=True)
    assert found.passed == {"p": ["a,b", None], "n": [16, -1]}
    assert (found.only_passed, found.may_be_null) == (["p", "n"], ["p"])


def test_one_variable_argument_keeps_a_parameter_open():
    found = hints(callers="f(&a, 1); f(&b, n);", known=True)
    assert (found.only_passed, found.never_null) == ([], ["p"])


def test_null_with_no_length_does_not_allow_null_with_one():
    buffer = TEXT.model_copy(update={"role": "buffer", "lengths": ["n"]})
    assert hints(callers="f(NULL, 0);", pointer=buffer).may_be_null == []


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("BIT(3) | 1", 9),
        ("'\\n'", 10),
        ("~0U", 2**32 - 1),
        ("~0UL >> 1", None),
        ("-7 / 2", None),
        ("1 / 0", None),
        ("LOOP", None),
        ("sizeof(long)", None),
    ],
)
def test_a_constant_is_right_or_unknown(expression, value):
    assert Constants({"LOOP": "LOOP + LOOP"}).value(expression) == value


@given(st.binary(max_size=12), st.sampled_from(["\\{:o}", "\\x{:x}"]))
def test_escapes_give_back_their_bytes(content, form):
    assert unescape("".join(map(form.format, content))) == content.decode("latin-1")
