"""A program that does nothing, loaded and started as the tests are."""

from pathlib import Path

from testwright.environments.programs import built_once
from testwright.environments.sandbox import Sandbox
from testwright.errors import InfrastructureError
from testwright.kernel.selftests.complaints import first_error
from testwright.kernel.selftests.program import GuestProgram
from testwright.tool import Context

_SOURCE = Path(__file__).with_name("nothing.c")
_PATH = "/selftests/nothing"


def idle_program(context: Context) -> GuestProgram:
    """Linked dynamically, since the loader's system calls are no part of a test either."""

    def build(program: Path) -> None:
        sandbox = Sandbox(context.settings.sandbox, readable=[_SOURCE], writable=[program.parent])
        done = sandbox.run(["gcc", "-o", program, _SOURCE], timeout=context.settings.build_timeout)
        if done.returncode:
            raise InfrastructureError(
                f"gcc cannot build a program: {first_error(done.stderr)}",
                "run `sudo apt-get install gcc libc6-dev`",
            )

    with built_once(context, [_SOURCE.read_bytes()], build) as program:
        files = {_PATH: context.artifacts.put(program.read_bytes())}
    return GuestProgram(name="nothing", origin="testwright", path=_PATH, files=files)
