"""The steps that a fuzzing campaign has in place of a check's search and verdict."""

from typing import Any

from testwright.catalogue.kernel.check_steps import Judge, RunPrograms, with_objects
from testwright.catalogue.kernel.steps import building_step
from testwright.kernel.fuzz.record import Fuzzed, Progress
from testwright.kernel.fuzz.step import fuzz
from testwright.kernel.fuzz.verdict import judge_campaign
from testwright.records.check import CheckResult
from testwright.records.fuzzing import Engine
from testwright.tool import Tool


class Fuzz(RunPrograms):
    engine: Engine
    fail_fast: bool


class JudgeCampaign(Judge):
    progress: Progress


FUZZ = building_step(
    "kernel.fuzz",
    "Fuzz head in rounds, saving the corpus and the crashes after each.",
    Fuzz,
    Fuzzed,
    lambda builder, job: fuzz(
        with_objects(builder, job.facts.survey),
        job.facts,
        job.built,
        job.userland,
        job.effort,
        job.engine,
        fail_fast=job.fail_fast,
    ),
)
JUDGE = building_step(
    "kernel.fuzz.judge",
    "Give the verdict on a campaign.",
    JudgeCampaign,
    CheckResult,
    lambda builder, job: judge_campaign(builder, job.facts, job.progress, job.policy, job.platform),
)
TOOLS: list[Tool[Any, Any]] = [FUZZ, JUDGE]
