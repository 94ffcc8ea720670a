"""Runs a finding's reproducer as a user without privileges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from testwright.environments.guest import GuestLost
from testwright.kernel.build.builder import Builder
from testwright.kernel.crashes import Crash, find_crashes
from testwright.kernel.execute.machine import Machine, Userland
from testwright.kernel.guest_test import TEST_SECONDS, staged_for
from testwright.kernel.replay import GuestTest, Replay
from testwright.records.security import Unprivileged

NOBODY = 65534
_FOR_OTHER_PROGRAMS = Path(__file__).with_name("unprivileged.c")
_FAILED = 1


@dataclass
class Trial:
    replay: Replay
    crash: Crash | None
    """Without one, the reproducer's own verdict is the symptom."""
    races: bool = False
    """Only root can make the kernel widen a race, so a user's silence proves nothing."""
    stops: bool = False
    """Whether a lost guest counts as the symptom. A slow one shows no leak or lost data."""
    outcome: Unprivileged = "not-tried"
    detail: str = ""

    @property
    def test(self) -> GuestTest:
        assert self.replay.test
        return self.replay.test

    @property
    def guest(self) -> str:
        """Trials with the same can share a boot."""
        setup = self.test.model_dump_json(exclude={"command", "sources"})
        return setup + self.replay.recipes["head"].model_dump_json()


def is_program(replay: Replay) -> bool:
    test = replay.test
    return bool(test and [*test.sources] == test.command[:1] and "head" in replay.recipes)


def try_unprivileged(builder: Builder, userland: Userland, trials: Sequence[Trial]) -> None:
    """All of one `guest`. Root's run is the control: without it, silence would prove nothing."""
    programs = {
        f"/reproducer-{number}-{user}": key
        for number, trial in enumerate(trials)
        for user, key in _versions(builder, trial)
    }
    kernel = builder.kernel(trials[0].replay.recipes["head"], "head")
    test = trials[0].test.model_copy(update={"sources": programs})
    builder.context.progress("Trying the reproducers without privileges")
    with staged_for(builder, kernel, userland, test) as stage:
        for number, trial in enumerate(trials):
            decide(stage.machine, f"/reproducer-{number}", trial)


def decide(machine: Machine, program: str, trial: Trial) -> None:
    if _shows(machine, f"{program}-nobody", trial):
        trial.outcome = "reproduced"
        trial.detail = f"The reproducer showed it as user {NOBODY}, with no capabilities."
    elif trial.races:
        trial.detail = f"The race did not show as user {NOBODY}, which may be chance."
    elif _shows(machine, f"{program}-root", trial):
        trial.outcome = "not-reproduced"
        trial.detail = f"The reproducer showed it as root, and not as user {NOBODY}."
    else:
        trial.detail = "The reproducer did not show it this time, even as root."


def _versions(builder: Builder, trial: Trial) -> Iterator[tuple[str, str]]:
    """Testwright's own reproducers set the scene as root, and make only their calls as the user."""
    artifacts = builder.context.artifacts
    (key,) = trial.test.sources.values()
    source = artifacts.get(key)
    if b"\n#ifdef RUN_AS\n" not in source:
        source += _FOR_OTHER_PROGRAMS.read_bytes()
    yield "root", key
    yield "nobody", artifacts.put(b"#define RUN_AS %d\n" % NOBODY + source)


def _shows(machine: Machine, program: str, trial: Trial) -> bool:
    machine.reset()
    earlier, seconds = machine.guest.console(), trial.replay.timeout or TEST_SECONDS
    try:
        status = machine.guest.run([program, *trial.test.command[1:]], timeout=seconds).status
        failed, console = status == _FAILED, machine.guest.console()
    except GuestLost as lost:
        failed, console = trial.stops, lost.console
    # kmemleak reports to the reproducer, and not on the console.
    if not trial.crash or trial.crash.kind == "leak":
        return failed
    seen = find_crashes(console.removeprefix(earlier))
    return any(each.coarse_signature == trial.crash.coarse_signature for each in seen)
