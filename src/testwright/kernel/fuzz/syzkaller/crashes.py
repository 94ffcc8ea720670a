"""Reads the crashes in a manager's folder, and tries their reproducers on both sides."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from testwright.environments.guest import GuestLost
from testwright.errors import InfrastructureError
from testwright.formats.text import safe_line
from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.execute.machine import Userland, fault_of, reported_fault
from testwright.kernel.fuzz.record import Sighting
from testwright.kernel.generate.trial import Fault
from testwright.kernel.guest_test import TEST_SECONDS, staged_for
from testwright.kernel.replay import GuestTest
from testwright.kernel.sides import Side
from testwright.kernel.stress.breakdowns import signature_of
from testwright.kernel.stress.lab import REPRODUCER
from testwright.kernel.stress.record import ProgramWitness

C_FILE = "syzkaller-repro.c"
_LONGEST_LOG, _LONGEST_SOURCE = 256 * 1024, 8 * 2**20
_NOT_THE_KERNELS = ("SYZFAIL", "SYZFATAL", "suppressed report")
_SILENCE = "no output from test machine"
_TRIES: dict[Side, int] = {"head": 2, "base": 4}
"""A reproducer may work only at times, and the base's luck must not pass for innocence."""


def read_crashes(workdir: Path) -> dict[str, Sighting]:
    """By Testwright's signature, which may join what syzkaller gives two titles."""
    found: dict[str, Sighting] = {}
    for sighting in _sightings(workdir):
        fault = sighting.fault
        signature = signature_of(fault) if fault.crash or fault.hang else fault.title
        if known := found.get(signature):
            sighting.times = known.times = known.times + sighting.times
        if not known or len(sighting.files) > len(known.files):
            found[signature] = sighting
    return found


def _sightings(workdir: Path) -> Iterator[Sighting]:
    for folder in sorted(workdir.glob("crashes/*")):
        title = safe_line(_text(workdir, folder / "description").strip()[:200])
        if not title or title.startswith(_NOT_THE_KERNELS):
            continue
        report, log = (
            _text(workdir, folder / f"repro.{name}") or _text(workdir, folder / f"{name}0")
            for name in ("report", "log")
        )
        fault = reported_fault(report) or reported_fault(log)
        fault = fault or Fault(hang=title == _SILENCE, title=title, console="", state="")
        fault.console = log or report
        source = _text(workdir, folder / "repro.cprog", _LONGEST_SOURCE)
        program = _text(workdir, folder / "repro.prog")
        files = {"syzkaller-report.txt": f"{title}\n\n{report}", C_FILE: source}
        yield Sighting(
            fault=fault,
            program=re.sub(r"(?m)^#.*\n", "", program).strip(),
            times=max(len(list(folder.glob("log[0-9]*"))), 1),
            doubt="syzkaller has no reproducer in C for it",
            files={
                n: text for n, text in (files | {"syzkaller-repro.prog": program}).items() if text
            },
        )


def _text(workdir: Path, file: Path, most: int = _LONGEST_LOG) -> str:
    """Its end. What runs in the sandbox must not hand out a file of the host by linking to it."""
    if not file.is_file() or not file.resolve().is_relative_to(workdir.resolve()):
        return ""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - most, 0))
        return stream.read().decode(errors="replace")


def confirm(
    builder: Builder, userland: Userland, recipes: Mapping[Side, Recipe], sighting: Sighting
) -> ProgramWitness | None:
    """None if its reproducer does nothing to head. Sets `old` if it does the same to the base."""
    source = sighting.files[C_FILE] + Path(__file__).with_name("bounded.c").read_text()
    key = builder.context.artifacts.put(source.encode())
    test = GuestTest(command=[REPRODUCER], sources={REPRODUCER: key})

    def fault_on(side: Side) -> Fault | None:
        with staged_for(builder, builder.kernel(recipes[side], side), userland, test) as stage:
            for _ in range(_TRIES[side]):
                stage.machine.reset()
                guest = stage.machine.guest
                earlier = guest.console()
                try:
                    guest.run(test.command, timeout=TEST_SECONDS)
                except GuestLost as lost:
                    return fault_of(lost, TEST_SECONDS)
                if fault := reported_fault(guest.console().removeprefix(earlier)):
                    return fault
        return None

    try:
        head = fault_on("head")
    except InfrastructureError as error:
        sighting.doubt = f"its reproducer could not be run: {error.cause[:300]}"
        return None
    if not head:
        sighting.doubt = "its reproducer does not repeat that in Testwright's guest"
        return None
    base = fault_on("base") if "base" in recipes else None
    if base and signature_of(base) != signature_of(head):
        sighting.doubt = f"its reproducer ends otherwise on the base: {base.title}"
        return None
    sighting.old = base is not None
    return ProgramWitness(
        symptom="hang" if head.hang else "crash",
        title=head.title,
        group=signature_of(head),
        program=sighting.program,
        fault=head,
        source=source,
        test=test,
        outputs=dict.fromkeys(recipes, ""),
    )
