"""A campaign as a step of a plan."""

from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.fuzz.campaign import FuzzCampaign
from testwright.kernel.fuzz.commands import read_commands
from testwright.kernel.fuzz.record import Fuzzed, Logbook
from testwright.kernel.fuzz.syzkaller.campaign import run_syzkaller
from testwright.kernel.judge.facts import Facts
from testwright.kernel.stress.campaign import Effort, Quest
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.step import stress
from testwright.records.fuzzing import Engine


def fuzz(
    builder: Builder,
    facts: Facts,
    built: Instrumented,
    userland: Userland,
    effort: Effort,
    engine: Engine,
    *,
    fail_fast: bool,
) -> Fuzzed:
    logbook, change = Logbook(builder, engine), facts.change

    def campaign(lab: Lab, quest: Quest) -> None:
        setups, measured = facts.execution.setups, facts.survey.measured["head"]
        files = [place.source for place in measured.values()] or change.files
        if engine == "syzkaller":
            run_syzkaller(lab, change, files, userland, logbook, effort.budget, fail_fast=fail_fast)
            return
        lab.rest()
        start = setups.recipes["base" if "base" in facts.survey.setups.sides else "head"]
        commands = read_commands(builder, lab.library, setups.recipes["head"], start, files)
        FuzzCampaign(lab, quest, effort, logbook, files, commands).run(fail_fast=fail_fast)

    result = stress(builder, facts, built, userland, effort, campaign)
    return Fuzzed(stress=result, progress=logbook.progress)
