import os
import subprocess

import pytest

from testwright.kernel.diagnostics import new_warnings, parse_diagnostics

IDLE = "static inline int helper(void)\n{\n\tint idle;\n\treturn 0;\n}\n"


@pytest.fixture
def build(tmp_path):
    """Runs real tools from a build folder inside the tree, as kbuild does."""
    for folder in ("lib", "include", "out/lib"):
        (tmp_path / folder).mkdir(parents=True)

    def run(files, *commands):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
        output = ""
        for command in commands or [compiling(name) for name in files if name.endswith(".c")]:
            output += subprocess.run(
                command.split(), cwd=tmp_path / "out", env=environment, capture_output=True
            ).stderr.decode()
        return parse_diagnostics(output)

    return run


def compiling(source, flags=""):
    return f"gcc -Wall {flags} -I./../include -c ../{source} -o {source[:-2]}.o"


def places(diagnostics):
    return [(each.severity, each.file, each.line, each.function) for each in diagnostics]


def assigning(*variables, above=""):
    tests = "".join(f"\tif ({name} = 1)\n\t\treturn 1;\n" for name in variables)
    return {"lib/x.c": f"{above}int f(int a, int b)\n{{\n{tests}\treturn a + b;\n}}\n"}


def test_gcc_messages_have_their_place_excerpt_and_notes(build):
    source = "#include <x.h>\nint f(void)\n{\n\treturn helper(1);\n}\nstatic int spare;\n"
    found = build({"include/x.h": IDLE, "lib/x.c": source})
    assert places(found) == [
        ("warning", "include/x.h", 3, "helper"),
        ("error", "lib/x.c", 4, "f"),
        ("warning", "lib/x.c", 6, None),
    ]
    assert found[0].message == "unused variable 'idle' [-Wunused-variable]"
    assert found[0].text.startswith("In file included from lib/x.c:1:")
    assert "return helper(1);" in found[1].text
    assert "\ninclude/x.h:1:19: note: declared here" in found[1].text


def test_a_function_does_not_carry_over_to_the_next_file(build):
    found = build(assigning("a") | {"lib/y.c": '#include "gone.h"\n'})
    assert places(found) == [("warning", "lib/x.c", 3, "f"), ("error", "lib/y.c", 1, None)]


def test_assembler(build):
    found = build({"lib/x.S": "\n\tbogus\n"}, compiling("lib/x.S"))
    assert places(found) == [("error", "lib/x.S", 2, None)]


@pytest.mark.parametrize(("flags", "line"), [("", None), ("-g", 1)])
def test_linker(build, flags, line):
    files = {
        "lib/a.c": "int g(void), h(void); int f(void) { return g() + h(); } void *p = h;\n",
        "lib/b.c": "int f(void) { return 0; }\n",
    }
    found = build(files, *(compiling(name, flags) for name in files), "ld -e f lib/a.o lib/b.o")
    assert [(each.file, each.line, each.function, each.message[:26]) for each in found] == [
        ("lib/b.c", line, "f", "multiple definition of `f'"),
        ("lib/a.c", line, "f", "undefined reference to `g'"),
        ("lib/a.c", line, "f", "undefined reference to `h'"),
        ("lib/a.c" if line else "lib/a.o", line, None, "undefined reference to `h'"),
    ]


@pytest.mark.parametrize(
    ("makefile", "file", "message"),
    [
        ("all: gone.o\n", None, "No rule to make target 'gone.o', needed by 'all'"),
        ("all:\nstray words\n", "lib/Makefile", "missing separator"),
        ("all:\n\t@gcc -fbogus -c x.c\n", None, "unrecognized command-line option '-fbogus'"),
    ],
)
def test_make_reports_the_cause_and_not_its_echo(build, makefile, file, message):
    [error] = build({"lib/Makefile": makefile}, "make -f ../lib/Makefile")
    assert (error.severity, error.file, error.message) == ("error", file, message)


def test_the_echo_stands_in_when_nothing_else_explains_a_failure(build):
    makefile = "all:\n\t@$(MAKE) -f ../lib/Makefile inner\ninner:\n\t@echo no luck >&2; exit 3\n"
    [error] = build({"lib/Makefile": makefile}, "make -f ../lib/Makefile")
    assert error.message.endswith("inner] Error 3")
    assert error.text.startswith("no luck\n")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (
            "lib/x.c:5:8: warning: using the result of an assignment [-Wparentheses]\n"
            "out: a = 1;\n     ~~^~~",
            ("warning", "lib/x.c", 5, None),
        ),
        (
            "ld.lld: error: undefined symbol: g\n>>> referenced by a.c:2 (lib/a.c:2)\n"
            ">>>               lib/a.o:(f) in archive vmlinux.a",
            ("error", "lib/a.c", 2, "f"),
        ),
        ('ERROR: modpost: "g" [lib/x.ko] undefined!', ("error", None, None, None)),
        (
            "WARNING: modpost: vmlinux: section mismatch in reference: f+0x5 (section: .text)",
            ("warning", None, None, "f"),
        ),
        (
            "lib/x.o: warning: objtool: f.cold+0x1c: unreachable instruction",
            ("warning", "lib/x.o", None, "f"),
        ),
        ("{standard input}:12: Error: bad register", ("error", None, None, None)),
        ("lib/Kconfig.debug:3: syntax error", ("error", "lib/Kconfig.debug", 3, None)),
        (
            "lib/Kconfig:4:error: recursive dependency detected!\n"
            "lib/Kconfig:4:\tsymbol B depends on A\nFor a resolution refer to kconfig-language.rst",
            ("error", "lib/Kconfig", 4, None),
        ),
        (
            "error: recursive dependency detected!\n\tsymbol A depends on B",
            ("error", None, None, None),
        ),
        (
            "WARNING: unmet direct dependencies detected for B\n  Depends on [n]: C\n"
            "  Selected by [y]:\n  - A [=y]",
            ("warning", None, None, None),
        ),
    ],
)
def test_other_tools(text, place):
    found = parse_diagnostics(f"  CC      lib/w.o\n{text}\n  CC [M]  lib/y.o\n")
    assert places(found) == [place]
    assert found[0].text == text


def test_a_warning_that_only_moved_is_not_new(build):
    assert new_warnings(build(assigning("a")), build(assigning("a", above="\n\n"))) == []


def test_a_repeat_of_an_old_warning_is_new_at_its_own_line(build):
    [added] = new_warnings(build(assigning("a")), build(assigning("b", "a")))
    assert "b = 1" in added.text
    assert len(new_warnings(build(assigning("a")), build(assigning("a", "a", "a")))) == 2


def test_a_headers_warning_is_reported_once(build):
    header = IDLE + "#define SPARE int spare\n"
    users = {f"lib/{n}.c": f"#include <x.h>\nvoid {n}(void) {{ SPARE; }}\n" for n in "ab"}
    head = build({"include/x.h": header} | users)
    assert len(head) == 4
    assert [(each.file, each.line) for each in new_warnings([], head)] == [
        ("include/x.h", 3),
        ("include/x.h", 6),
    ]
    assert new_warnings(head[:1] + head[1::2], head) == []


def test_a_moved_offset_is_not_new_and_an_error_is_no_warning():
    warning = "x.o: warning: objtool: f+0x{}: unreachable instruction\n"
    head = parse_diagnostics(warning.format("2f") + "x.c:1:1: error: no\n")
    assert new_warnings(parse_diagnostics(warning.format("1c")), head) == []
