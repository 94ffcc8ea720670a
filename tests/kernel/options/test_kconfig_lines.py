from testwright.kernel.options import kconfig_lines

ANNOTATED = [
    ("# A comment", None),
    ('menu "Sensors #1"', ("A", "B")),
    ("\tdepends on BUS", ("A", "B")),
    ("", None),
    ("config A # why", ("A",)),
    ("\tdepends on X || \\", ("A",)),
    ("\t\tY", ("A",)),
    ("\thelp", None),
    ("\t  config words in help text", None),
    ("", None),
    ("          if in doubt, say N", None),
    ("\tdefault y", ("A",)),
    ("if A", ("B",)),
    ("menuconfig B", ("B",)),
    ("\thelp", None),
    ("endif", ("B",)),
    ('source "other/Kconfig"', ()),
    ("endmenu", ("A", "B")),
]


def test_each_line_belongs_to_its_entry():
    text = "\n".join(line for line, _ in ANNOTATED)
    expected = {number: symbols for number, (_, symbols) in enumerate(ANNOTATED, 1)}
    assert kconfig_lines(text, expected.keys()) == expected
