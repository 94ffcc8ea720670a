import subprocess

import pytest

from testwright.kernel.generate.interface import interface_of, keep_common
from testwright.kernel.generate.target import Target
from testwright.kernel.survey.dwarf import DebugInfo

PRELUDE = "typedef unsigned long size_t; typedef unsigned char u8; typedef unsigned int u32;\n"


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """The object file that the real compiler makes of some C."""
    output = tmp_path_factory.mktemp("objects") / "unit.o"
    flags = ["-O2", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", "-fno-pie", "-w"]
    flags += ["-fno-asynchronous-unwind-tables"]

    def compile_(source):
        command = ["gcc", *flags, "-c", "-xc", "-", "-o", output]
        subprocess.run(command, input=PRELUDE + source, text=True, check=True)
        return output.read_bytes()

    return compile_


@pytest.fixture(scope="session")
def target_of(compile_c):
    """The function `f` of some C, as a target."""

    def describe(base, head=None, **fields):
        interfaces = {
            side: interface_of(DebugInfo(compile_c(source)).signature("f"), source, {})
            for side, source in {"base": base, "head": head or base}.items()
        }
        keep_common(*interfaces.values())
        place = {"file": "lib/f.c", "unit": "lib/f.c"}
        return Target(name="f", role="changed", interfaces=interfaces, **place, **fields)

    return describe
