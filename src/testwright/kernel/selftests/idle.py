"""A program that does nothing, loaded and started as the tests are."""

from pathlib import Path

from testwright.environments.programs import compiled
from testwright.environments.toolchain import Toolchain
from testwright.kernel.selftests.program import GuestProgram
from testwright.tool import Context

_SOURCE = Path(__file__).with_name("nothing.c")
_PATH = "/selftests/nothing"


def idle_program(context: Context, toolchain: Toolchain) -> GuestProgram:
    """Linked dynamically, since the loader's system calls are no part of a test either."""
    with compiled(context, [_SOURCE], ["-O0"], toolchain=toolchain, static=False) as program:
        files = {_PATH: context.artifacts.put(program.read_bytes())}
    return GuestProgram(name="nothing", origin="testwright", path=_PATH, files=files)
