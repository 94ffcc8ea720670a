import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.errors import UsageError
from testwright.kernel.options import format_config, holds, parse_config
from testwright.kernel.options.expression import parse, render
from testwright.kernel.options.logic import all_of, any_of

names = st.sampled_from(["A", "B", "C", "64BIT"])
configs = st.dictionaries(names, st.sampled_from("nmy"))
conditions = st.recursive(
    names | names.map("{}=y".format),
    lambda inner: (
        inner.map("!({})".format)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=6,
)


def test_reads_a_config_saved_on_windows():
    text = '\ufeffCONFIG_A=y\r\n# CONFIG_B is not set\r\n# note\r\nCONFIG_S="a=b #"\r\nCONFIG_A=m'
    assert parse_config(text) == {"A": "m", "B": "n", "S": '"a=b #"'}


@given(st.dictionaries(names, st.sampled_from(["y", "m", "n", "0x10", '""', '"a b"'])))
def test_a_formatted_config_reads_back(config):
    assert parse_config(format_config(config)) == config


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("y", True),
        ("M", True),
        ("!M", False),
        ("M=y", False),
        ("ABSENT=n", True),
        ("Y || ABSENT && ABSENT", True),
        ("!(Y && M)", False),
        ("COUNT > 9 && COUNT = 0x10", True),
        ('NAME = "x"', True),
    ],
)
def test_holds(condition, expected):
    assert holds(condition, {"Y": "y", "M": "m", "COUNT": "16", "NAME": '"x"'}) is expected


@pytest.mark.parametrize("condition", ["", "A &&", "(A", "A B", "A & B", "A ="])
def test_a_malformed_condition_is_a_usage_error(condition):
    with pytest.raises(UsageError, match="not a Kconfig expression"):
        holds(condition, {})


@given(st.lists(conditions, max_size=4), configs)
def test_simplifying_keeps_the_meaning(texts, config):
    parsed = [parse(text) for text in texts]
    truths = [holds(text, config) for text in texts]
    assert holds(render(all_of(*parsed)), config) == all(truths)
    assert holds(render(any_of(*parsed)), config) == any(truths)
