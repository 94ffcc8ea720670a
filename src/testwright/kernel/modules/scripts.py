"""The scripts that load and unload modules, as tests for a guest."""

from collections.abc import Sequence
from pathlib import Path

from testwright.kernel.selftests import GuestProgram
from testwright.tool import Context

FOLDER = "/modules"
CYCLE, LEAKS = (Path(__file__).with_name(name) for name in ("cycle.sh", "leaks.sh"))


def script(context: Context, file: Path, arguments: Sequence[str]) -> GuestProgram:
    return GuestProgram(
        name="modules",
        origin="testwright",
        path=f"{FOLDER}/{file.name}",
        arguments=list(arguments),
        files={
            f"{FOLDER}/{each.name}": context.artifacts.put(each.read_bytes())
            for each in (CYCLE, file)
        },
    )
