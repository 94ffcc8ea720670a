"""A campaign as a step of a plan, and the verdict on it."""

from testwright.analysis.accepted import finding_id
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.fuzz.campaign import FuzzCampaign
from testwright.kernel.fuzz.commands import read_commands
from testwright.kernel.fuzz.record import Fuzzed, Logbook, Progress, Sighting, store_of
from testwright.kernel.judge.facts import Facts
from testwright.kernel.judge.findings import Draft, evidence_of, report_of
from testwright.kernel.judge.program_findings import REPRODUCER_FILE
from testwright.kernel.judge.verdict import Policy, judge
from testwright.kernel.stress.campaign import Effort, Quest
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.step import stress
from testwright.records.check import CheckResult, Finding
from testwright.records.fuzzing import Engine
from testwright.records.platform import Platform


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
    logbook = Logbook(builder, engine)

    def campaign(lab: Lab, quest: Quest) -> None:
        setups, measured = facts.execution.setups, facts.survey.measured["head"]
        files = [place.source for place in measured.values()] or facts.change.files
        start = setups.recipes["base" if "base" in facts.survey.setups.sides else "head"]
        commands = read_commands(builder, lab.library, setups.recipes["head"], start, files)
        FuzzCampaign(lab, quest, effort, logbook, files, commands).run(fail_fast=fail_fast)

    result = stress(builder, facts, built, userland, effort, campaign)
    return Fuzzed(stress=result, progress=logbook.progress)


def judge_campaign(
    builder: Builder, facts: Facts, progress: Progress, policy: Policy, platform: Platform
) -> CheckResult:
    """`facts.stress` is the campaign's."""
    drafts = [
        _draft(signature, each, facts)
        for signature, each in progress.sightings.items()
        if not each.explained and (each.old or not each.fault.hang or each.files)
    ]
    result = judge(builder, facts, policy, platform, drafts)
    result.fuzzing = progress.summary() if progress.fuzzing.strategy else None
    if result.verdict == "pass" and result.fuzzing:
        old = sum(each.old for each in result.fuzzing.crashes)
        if facts.change.targets:
            result.summary = "The targets ran, and nothing crashed or hung."
        elif old:
            result.summary += f" The base has {'the crash' if old == 1 else 'these crashes'} too."
    store_of(builder).forget(progress.campaign)
    return result


def _draft(signature: str, sighting: Sighting, facts: Facts) -> Draft:
    """Of what the base has too, or of what could not be confirmed."""
    witness = sighting.witness
    fault = (witness and witness.fault) or sighting.fault
    standing = "The base has it too" if sighting.old else "Seen on head, and not confirmed"
    finding = Finding(
        id=finding_id("fuzz", signature),
        kind="hang" if fault.hang else "crash",
        verdict="pass" if sighting.old else "inconclusive",
        title=f"{standing}: {fault.title}",
        function=fault.crash and fault.crash.function,
        input=(witness.program if witness else sighting.program) or None,
        base="the same" if sighting.old else None,
        head=fault.title,
        detail=report_of(fault),
        seed=facts.stress.seed,
    )
    evidence = evidence_of(fault) | sighting.files
    if not witness:
        evidence |= {"program.txt": sighting.program} if sighting.program else {}
        doubt = f"head reported {fault.title}, but {sighting.doubt}"
        return Draft(finding, evidence, doubt=doubt, replayable=False)
    return Draft(
        finding,
        evidence,
        (REPRODUCER_FILE, witness.source),
        test=witness.test,
        recipes=sighting.recipes or facts.stress.recipes,
    )
