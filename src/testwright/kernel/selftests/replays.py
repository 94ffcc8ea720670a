"""Turns a difference into a command that fails on one side only."""

import re
from collections.abc import Sequence
from pathlib import Path

from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.machine import Userland
from testwright.kernel.replay import GuestTest
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.selftests.comparing import Comparison
from testwright.kernel.selftests.program import ProgramRun
from testwright.kernel.selftests.running import files_of
from testwright.kernel.sides import Side

_WRAPPER = Path(__file__).with_name("unless-failed.sh")
_FAILED = re.compile(r"(?m)^[# ]*not ok(?: \d+)?")


def left_undecided(command: Sequence[str], output: bytes) -> bool:
    """Whether the one subtest that a replay watches was skipped, or never reached."""
    if f"/{_WRAPPER.name}" not in command:
        return False
    result = command[command.index(f"/{_WRAPPER.name}") + 1]
    passed = rf"(?m)^{re.escape(result.replace('not ok', 'ok'))}\b(?!.*# *(?i:skip))"
    return bool(result) and not re.search(passed, output.decode(errors="replace"))


def replays_of(
    builder: Builder, userland: Userland, scenes: Sequence[Scene], comparison: Comparison
) -> dict[Side, GuestTest]:
    context, test, runs = builder.context, comparison.test, comparison.runs

    def replay(wrong: ProgramRun, right: ProgramRun) -> GuestTest:
        command, files = test.command, files_of(context, userland, test, builder.options.toolchain)
        if right.exit_status != 0 or (wrong.exit_status == 0 and not wrong.fault):
            known = _FAILED.findall(right.log)
            result = next((each for each in _FAILED.findall(wrong.log) if each not in known), "")
            if result or wrong.fault:
                command = [f"/{_WRAPPER.name}", result, *command]
                files = files | {command[0]: context.artifacts.put(_WRAPPER.read_bytes())}
        return GuestTest(command=command, files=files, scenes=list(scenes))

    replays: dict[Side, GuestTest] = {}
    if comparison.broken or comparison.new_fault:
        replays["head"] = replay(runs["head"], runs["base"])
    if comparison.fixed or comparison.cured_fault:
        replays["base"] = replay(runs["base"], runs["head"])
    return replays
