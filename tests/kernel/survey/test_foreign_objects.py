"""Object files of the cross compilers are read as those of the host's are."""

import subprocess

import pytest

from testwright.environments.machine import architectures
from testwright.environments.toolchain import Toolchain
from testwright.kernel.survey.dwarf import DebugInfo
from testwright.kernel.survey.fingerprint import differing, fingerprint, source_name

pytestmark = pytest.mark.full

SOURCE = """
extern void say(const char *);
int table[] = {1, 2, 3, 4};
const char *words[] = {"yes", "no"};
struct pair { char sign; unsigned bits : 3; long wide; };
int first(int n) { say("one"); return n + 1; }
int second(int n) { static const int own[] = {5, 9, 7}; say("two"); return table[n] + own[n]; }
long third(struct pair *pair, unsigned short count) { return count ? pair->wide : 0; }
int patched(void) { asm(".subsection 1\\n.word 1\\n.previous"); return 0; }
"""


@pytest.fixture(params=architectures()[1:])
def compile_c(request, tmp_path):
    compiler = Toolchain(architecture=request.param).program("gcc")
    flags = ["-O2", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", "-fno-pie"]

    def compile_(source):
        command = [compiler, *flags, "-c", "-xc", "-", "-o", tmp_path / "unit.o"]
        subprocess.run(command, input=source, text=True, check=True)
        return (tmp_path / "unit.o").read_bytes()

    return compile_


@pytest.mark.parametrize(
    ("old", "new", "functions", "data"),
    [
        ("n + 1", "1 + n", set(), set()),
        ("n + 1", "n + 2", {"first"}, set()),
        ('"one"', '"a longer text"', {"first"}, set()),
        ('"yes"', '"yep"', set(), {"words"}),
        ("{5, 9, 7}", "{5, 9, 8}", {"second"}, set()),
        ("3, 4}", "3, 5}", set(), {"table"}),
        ("int first", 'void more(void) { say("zero"); }\n\nint first', {"more"}, set()),
    ],
)
def test_a_change_shows_in_what_it_touches_and_nowhere_else(compile_c, old, new, functions, data):
    base, head = (fingerprint(compile_c(text)) for text in (SOURCE, SOURCE.replace(old, new)))
    assert differing(base.functions, head.functions) == functions
    assert differing(base.data, head.data) == data


def test_code_that_is_kept_behind_a_function_counts_as_its_own(compile_c):
    base, head = (fingerprint(compile_c(SOURCE.replace("word 1", f"word {n}"))) for n in (1, 2))
    assert differing(base.functions, head.functions) == {"patched"}


def test_types_have_their_names_and_the_architectures_signs(compile_c):
    signature = DebugInfo(compile_c(SOURCE)).signature("third")
    (_, pair), (name, count) = signature.parameters
    assert (name, count.spelling, signature.result.spelling) == ("count", "unsigned short", "long")
    members = [(each.name, each.bit_offset) for each in pair.target.members]
    assert members == [("sign", 0), ("bits", 8), ("wide", 64)]
    assert not pair.target.members[0].type.signed


def test_a_system_calls_wrappers_have_one_name():
    names = {source_name(f"__{each}_sys_read") for each in ("x64", "arm64", "riscv", "se")}
    assert names == {"sys_read"}
