import pytest

from testwright.config import Settings
from testwright.errors import SubjectError
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.build.workspace import Workspace
from testwright.kernel.routes.evaluation import Evaluator


@pytest.fixture
def evaluate(tmp_path):
    """Has the real compiler evaluate some headers, in the sandbox."""

    def run(headers):
        root = tmp_path / "tree"
        prelude = {"include/linux/kernel.h": "#define INTERNAL 1", "include/linux/socket.h": ""}
        for path, text in (prelude | headers).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text + "\n")
        workspace = Workspace(root, Settings(), BuildOptions())
        workspace.build.mkdir()
        compiler = ["gcc", "-nostdinc", "-I../include", "-O2"]
        return Evaluator(workspace, compiler, headers.__contains__).evaluate(list(headers))

    return run


def test_values_are_exact_and_bad_macros_cost_nothing_else(evaluate):
    header = """
        #ifndef _A_H
        #define _A_H 1
        struct request { char tag; long value; };
        enum colour { RED = -2, GREEN, BLUE = sizeof(struct { int a, b; }) };
        static inline int f(int local) { enum { HIDDEN }; return missing; }
        #define SIZE (sizeof(struct request) << 16)
        #define ALL (~0UL)
        #define LETTER ','
        #define CONFIG_A 1
        #define TEXT "text"
        #define POINTER ((void *)0)
        #define REAL 1.5
        #define CALL f(1)
        #define OPEN f(
        #define BLOCK do { } while (0)
        #define LIST 1, 2
        #define UNKNOWN (nowhere + 1)
        #define MEMBER (tag + 1)
        #define MEMBER_AGAIN (tag + 2)
        #define INCOMPLETE sizeof(struct nowhere)
        #define ZERO_DIVISION (1 / 0)
        #define FUNCTION(x) 1
        #define LAST (GREEN - INTERNAL)
        #endif
    """
    values = {"RED": -2, "GREEN": -1, "BLUE": 8, "LETTER": 44, "LAST": -2}
    values |= {"SIZE": 16 << 16, "ALL": 2**64 - 1}
    assert evaluate({"a.h": header}) == ({"a.h": values}, [])


def test_clashing_headers_keep_their_own_values(evaluate):
    guard = "#ifndef INTERNAL_H\n#define INTERNAL_H\n"
    values, dropped = evaluate(
        {
            "a.h": "#define BASE 1\n#define NEXT (BASE + 1)\nenum { E = 5 };\n#define LATE LATER",
            "b.h": "#undef BASE\n#define BASE 10\n#define E 6\n#define LATER 7\nstruct s {};",
            "c.h": "struct s { char a; };\n#define C sizeof(struct s)",
            "d.h": guard + "#define D 1\n#endif",
            "e.h": guard + "#define D 2\n#endif",
        }
    )
    assert dropped == []
    assert values == {
        "a.h": {"BASE": 1, "NEXT": 2, "E": 5, "LATE": 7},
        "b.h": {"BASE": 10, "E": 6, "LATER": 7},
        "c.h": {"C": 1},
        "d.h": {"D": 1},
        "e.h": {"D": 2},
    }


@pytest.mark.parametrize("fault", ["#error broken", "broken_t value;", 'asm("broken");'])
def test_a_fault_that_spoils_all_headers_is_an_error(evaluate, fault):
    with pytest.raises(SubjectError, match=r"constants cannot be read: .*(broken|Assembler)"):
        evaluate({"a.h": "#define A 1", "include/linux/socket.h": fault})


def test_a_fault_with_no_line_costs_only_its_own_header(evaluate):
    headers = {"a.h": "#define A 1", "odd.h": 'asm("broken");\n#define B 2', "c.h": "#define C 3"}
    assert evaluate(headers) == ({"a.h": {"A": 1}, "c.h": {"C": 3}}, ["odd.h"])


def test_headers_that_do_not_compile_are_dropped(evaluate):
    values, dropped = evaluate(
        {
            "refuses.h": "#error no\n#define A 1",
            "good.h": "#define B 2",
            "lacks.h": "#include <missing.h>\n#define C 3",
            "unclosed.h": "struct broken { unknown_t a;\n#define D 4",
            "last.h": "enum { E = 5 };",
        }
    )
    assert values == {"good.h": {"B": 2}, "last.h": {"E": 5}}
    assert sorted(dropped) == ["lacks.h", "refuses.h", "unclosed.h"]
