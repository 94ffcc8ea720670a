"""The steps of a kernel check.

Each one's output names kernels by their recipes. A later step that finds one missing from
the cache builds it again.
"""

from typing import Any

from pydantic import BaseModel

from testwright.catalogue.kernel.explain import Background, Explainer
from testwright.catalogue.kernel.steps import Job, building_step
from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change, analyse
from testwright.kernel.device_trees.comparing import DeviceTrees, compare_device_trees
from testwright.kernel.execute.confirm import Confirmation, confirm
from testwright.kernel.execute.execution import execute
from testwright.kernel.execute.instrument import Instrumented, instrument
from testwright.kernel.execute.machine import Userland
from testwright.kernel.execute.record import Execution
from testwright.kernel.judge.facts import Facts
from testwright.kernel.judge.verdict import Policy, combine, judge
from testwright.kernel.modules.cycling import cycle_modules
from testwright.kernel.modules.lifetime import runs_at_load
from testwright.kernel.modules.outcome import Modules
from testwright.kernel.scan.verdict import add_scan
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.stored import stored_scenes
from testwright.kernel.selftests.checking import run_selftests
from testwright.kernel.selftests.outcome import Selftests
from testwright.kernel.selftests.program import UserTest
from testwright.kernel.setups import Setups, set_up
from testwright.kernel.source import Revision
from testwright.kernel.stress.campaign import Effort
from testwright.kernel.stress.record import Stress
from testwright.kernel.stress.step import stress
from testwright.kernel.survey.survey import Survey, survey
from testwright.records.check import CheckResult
from testwright.records.platform import Platform
from testwright.tool import Context, Tool


class Analyse(Job):
    revision: Revision
    scenes: str = ""
    targets: tuple[str, ...] = ()
    dtb: str | None = None


class Configure(Job):
    change: Change


class Compare(Configure):
    setups: Setups
    calls: bool = True


class Build(Job):
    survey: Survey


class Execute(Build):
    change: Change
    built: Instrumented
    userland: Userland


class Confirm(Build):
    execution: Execution
    userland: Userland
    whole_suite: bool


class RunSelftests(Execute):
    tests: list[UserTest]
    seconds: float


class RunPrograms(Job):
    facts: Facts
    built: Instrumented
    userland: Userland
    effort: Effort


class Judge(Job):
    facts: Facts
    policy: Policy
    platform: Platform = Platform()


class Combine(BaseModel):
    steps: list[CheckResult]
    notes: list[str]
    changes: list[Change] = []
    """One for each of `steps`."""
    background: Background | None = None
    """Plans that were stored without it end with no explanation."""
    scans: list[CheckResult] = []
    """One for each of `steps`, or none."""


def with_objects(builder: Builder, survey: Survey) -> Builder:
    """Later steps read the objects that the comparison left, and all their builds start there."""
    for side in survey.setups.sides[:1]:
        builder.objects(survey.setups.recipes[side], side, trusted=side == "base")
    return builder


def _scenes(builder: Builder, job: Execute) -> list[Scene]:
    return stored_scenes(builder.context.artifacts, job.change.scenes)


def _combine(job: Combine, context: Context) -> CheckResult:
    for step, scan in zip(job.steps, job.scans, strict=False):
        add_scan(step, scan)
    if not job.background:
        return combine(context.run_id, job.steps, job.notes)
    explainer = Explainer(context, job.background)
    for step, change in zip(job.steps, job.changes, strict=True):
        explainer.explain(step, change)
    result = combine(context.run_id, job.steps, job.notes)
    result.notes += dict.fromkeys(explainer.notes)
    return result


ANALYSE = building_step(
    "kernel.analyse",
    "Find the functions and subsystems that a change touches, and the options that it needs.",
    Analyse,
    Change,
    lambda builder, job: analyse(
        builder,
        job.revision,
        stored_scenes(builder.context.artifacts, job.scenes),
        job.targets,
        job.dtb,
    ),
)
DEVICE_TREES = building_step(
    "kernel.device_trees",
    "Compile the device trees that the change touches, on both sides.",
    Configure,
    DeviceTrees,
    lambda builder, job: compare_device_trees(builder, job.change),
)
CONFIGURE = building_step(
    "kernel.configure",
    "Work out the configuration of base and head.",
    Configure,
    Setups,
    lambda builder, job: set_up(builder, job.change),
)
COMPARE = building_step(
    "kernel.compare",
    "Build the base, compile the change, and compare the object code.",
    Compare,
    Survey,
    lambda builder, job: survey(builder, job.change, job.setups, calls=job.calls),
)
BUILD = building_step(
    "kernel.build",
    "Build both sides with coverage on the changed files.",
    Build,
    Instrumented,
    lambda builder, job: instrument(with_objects(builder, job.survey), job.survey),
)
EXECUTE = building_step(
    "kernel.execute",
    "Boot both sides, and run the tree's KUnit suites and generated cases.",
    Execute,
    Execution,
    lambda builder, job: execute(
        with_objects(builder, job.survey), job.change, job.survey, job.built, job.userland
    ),
)
STRESS = building_step(
    "kernel.stress",
    "Run system-call programs, with injected faults, leak scans and races.",
    RunPrograms,
    Stress,
    lambda builder, job: stress(
        with_objects(builder, job.facts.survey), job.facts, job.built, job.userland, job.effort
    ),
)
SELFTEST = building_step(
    "kernel.selftest",
    "Run the tree's kselftests that cover the change, and the user's own tests.",
    RunSelftests,
    Selftests,
    lambda builder, job: run_selftests(
        with_objects(builder, job.survey),
        job.change,
        job.survey,
        job.built,
        job.userland,
        _scenes(builder, job),
        job.tests,
        job.seconds,
    ),
)
MODULES = building_step(
    "kernel.modules",
    "Build the changed code as modules, and load and unload them.",
    Execute,
    Modules,
    lambda builder, job: cycle_modules(
        with_objects(builder, job.survey),
        job.change,
        job.survey,
        job.built,
        job.userland,
        _scenes(builder, job),
        runs_at_load(builder, job.change, job.survey),
    ),
)
CONFIRM = building_step(
    "kernel.confirm",
    "Build the generated KUnit source into both sides, and run it.",
    Confirm,
    Confirmation,
    lambda builder, job: confirm(
        with_objects(builder, job.survey),
        job.survey,
        job.execution,
        job.userland,
        whole_suite=job.whole_suite,
    ),
)
JUDGE = building_step(
    "kernel.judge",
    "Give the verdict on one change.",
    Judge,
    CheckResult,
    lambda builder, job: judge(builder, job.facts, job.policy, job.platform),
)
COMBINE = Tool(
    "kernel.combine",
    "Explain the failing findings, and give one verdict on the steps of a series.",
    Combine,
    CheckResult,
    _combine,
    internal=True,
)
TOOLS: list[Tool[Any, Any]] = [
    *(ANALYSE, CONFIGURE, COMPARE, BUILD, EXECUTE, STRESS, SELFTEST, MODULES),
    *(DEVICE_TREES, CONFIRM, JUDGE, COMBINE),
]
