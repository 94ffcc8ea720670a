"""From a change and the wishes for its search, to the plan of a check."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from testwright.analysis.accepted import accepted_ids
from testwright.catalogue.kernel import check_steps as step
from testwright.catalogue.kernel.explain import MOST_PATCHES_RANKED, Background
from testwright.catalogue.kernel.scan_steps import SCAN
from testwright.catalogue.kernel.security_steps import RATE
from testwright.catalogue.kernel.steps import Marker, Steps
from testwright.catalogue.kernel.subject import Subject, require_tools
from testwright.environments.userland import require_shell
from testwright.errors import UsageError
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.build.recipe import BuildOptions
from testwright.kernel.change.targets import edits_of
from testwright.kernel.execute.machine import Userland
from testwright.kernel.judge.verdict import Policy
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.scenes.stored import store_scenes
from testwright.kernel.selftests.program import UserTest
from testwright.kernel.selftests.user_tests import read_user_tests
from testwright.kernel.source import KeptSource, Revision, keep_source, open_source
from testwright.kernel.stress.campaign import DEFAULT_BUDGET, DISTURBANCES, Effort
from testwright.records.plan import Plan
from testwright.records.platform import Platform
from testwright.tool import Context, Tool

_LONGEST_BUDGET = 7 * 24 * 3600
_MOST_CPUS = 8
_SELFTESTS_SHARE = 0.25
_FIRST_OPTIONS = ("defconfig", "config", "fragments", "llvm", "make_arguments", "detectors")


@dataclass(frozen=True, kw_only=True)
class Search:
    scenes: Sequence[Path] = ()
    tests: Sequence[Path] = ()
    budget: float | None = None
    seed: int = 0
    each_commit: bool = False
    fail_on: Sequence[str] = ()
    keep_sources: bool = False
    programs_only: bool = False
    """As `kernel stress`: on all of the change, and for the whole budget."""
    targets: Sequence[str] = ()
    disturbances: Sequence[str] = ()
    cpus: int = 2

    def effort(self) -> Effort:
        if self.budget is not None and not 0 <= self.budget <= _LONGEST_BUDGET:
            raise UsageError(
                f"--budget cannot be {self.budget:g}", "give seconds, from 0 up to a week"
            )
        if not 2 <= self.cpus <= _MOST_CPUS:
            raise UsageError(f"--cpus cannot be {self.cpus}", f"give from 2 to {_MOST_CPUS}")
        return Effort(
            budget=DEFAULT_BUDGET if self.budget is None else self.budget,
            seed=self.seed,
            persist=self.programs_only,
            disturbances=[
                each for each in DISTURBANCES if each in (self.disturbances or DISTURBANCES)
            ],
            cpus=self.cpus,
            keep_sources=self.keep_sources,
        )

    def require_fit(self, subject: Subject) -> None:
        if self.targets and subject.names_a_change:
            raise UsageError(
                "--target takes the tree as it is", "leave out --patch and --base, or --target"
            )


class Check(BaseModel):
    """All the input of a check, once it is read."""

    source: KeptSource
    revisions: list[Revision]
    notes: list[str]
    options: BuildOptions
    project: dict[str, float]
    userland: Userland
    policy: Policy
    effort: Effort
    scenes: str
    tests: list[UserTest]
    targets: list[str]
    series: list[Revision] = []
    """The patches or commits of a series that is judged as a whole."""

    def background(self) -> Background:
        # Stored histories hold this key, so a later option counts only where it is used.
        used = self.options.model_dump(exclude_defaults=True)
        options = dict.fromkeys([*_FIRST_OPTIONS, *used], True)
        setup = self.model_dump_json(
            include={"options": options, "project": True, "scenes": True, "tests": True}
        )
        platform = self.userland.platform.model_copy(update={"memory_dump": False})
        if platform != Platform():
            setup += platform.model_dump_json(exclude_defaults=True)
        known = not (self.userland.rootfs or self.userland.copies)  # their content has no key
        return Background(
            tree=self.policy.tree,
            series=self.series,
            setup=hashlib.sha256(setup.encode()).hexdigest() if known else None,
        )


def read_check(
    subject: Subject, search: Search, context: Context, *, elsewhere: bool = False
) -> Check:
    """Bad input is refused here, before anything is built. Another machine may run it."""
    effort, scenes = search.effort(), load_scenes(search.scenes)
    search.require_fit(subject)
    subject = subject.settled(context, uncommitted=not search.targets)
    if search.targets:
        subject = subject.aimed_at([each.partition(":")[0] for each in search.targets])
    options, userland = subject.options(), subject.userland()
    if search.cpus > 2:
        fragments = (f"CONFIG_NR_CPUS={search.cpus}", *options.fragments)
        options = options.model_copy(update={"fragments": fragments})
    series = []
    if search.targets:
        tree = subject.snapshot(context)
        revisions, notes = [Revision(title=", ".join(search.targets), base=tree, head=tree)], []
    else:
        submission = subject.submission(context)
        revisions = submission.steps if search.each_commit else [submission.whole]
        notes = submission.notes
        if not search.each_commit and 1 < len(submission.steps) <= MOST_PATCHES_RANKED:
            series = submission.steps
    if options.defconfig or search.targets:
        with open_source(revisions[-1].head, context.cache) as source:
            check_defconfig(source, options)
            edits_of(source, search.targets)
    if not elsewhere:
        require_tools(context.settings, options)
    policy = {
        "tree": subject.tree.resolve(),
        "accepted": accepted_ids(subject.home),
        "fail_on": search.fail_on,
    }
    snapshots = [side for each in revisions + series for side in (each.base, each.head)]
    tests = read_user_tests(search.tests, context, options.toolchain)
    for test in tests:
        if context.artifacts.get(test.files[test.path]).startswith(b"#!"):
            require_shell(context.settings, options.toolchain, userland.rootfs, test.name)
    return Check(
        tests=tests,
        source=keep_source(subject.tree, snapshots, context),
        revisions=revisions,
        notes=notes,
        options=options,
        project=dict(subject.project),
        userland=userland,
        policy=Policy.model_validate(policy),
        effort=effort,
        scenes=store_scenes(context.artifacts, scenes),
        targets=list(search.targets),
        series=series,
    )


def check_plan(check: Check) -> Plan:
    steps = CheckSteps(check)
    verdicts = [steps.validate(steps.generate(steps.analyse(each))) for each in check.revisions]
    steps.combine(verdicts)
    return steps.plan()


class CheckSteps(Steps):
    """The stages of a check. Each agent takes one."""

    def __init__(self, check: Check) -> None:
        super().__init__(check.source)
        self._check = check
        self._judged: list[Marker] = []

    def analyse(self, revision: Revision) -> Marker:
        check = self._check
        return self._add(
            step.ANALYSE,
            revision=revision,
            scenes=check.scenes,
            targets=check.targets,
            dtb=check.userland.platform.dtb,
        )

    def boot(self, change: Marker) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the `Facts` before any program has run, and what a step needs for its guests."""
        check, effort = self._check, self._check.effort
        setups = self._add(step.CONFIGURE, change=change)
        survey = self._add(step.COMPARE, change=change, setups=setups, calls=not effort.persist)
        known = {"change": change, "survey": survey}
        guests = {"built": self._add(step.BUILD, survey=survey), "userland": check.userland}
        execution = self._add(step.EXECUTE, **known, **guests)
        return {**known, "execution": execution, "confirmation": {}}, guests

    def generate(self, change: Marker) -> dict[str, Any]:
        """Returns the `Facts`, in which nothing is confirmed yet."""
        check, effort = self._check, self._check.effort
        facts, guests = self.boot(change)
        known = {"change": change, "survey": facts["survey"]}
        facts["stress"] = self._add(step.STRESS, facts=facts, **guests, effort=effort)
        if not effort.persist:
            tests = {"tests": check.tests, "seconds": effort.budget * _SELFTESTS_SHARE}
            facts["selftests"] = self._add(step.SELFTEST, **known, **guests, **tests)
            facts["device_trees"] = self._add(step.DEVICE_TREES, change=change)
            facts["modules"] = self._add(step.MODULES, **known, **guests)
        return facts

    def validate(self, facts: Mapping[str, Any]) -> Marker:
        confirmation = self._add(
            step.CONFIRM,
            survey=facts["survey"],
            execution=facts["execution"],
            userland=self._check.userland,
            whole_suite=self._check.effort.keep_sources,
        )
        self._judged.append(facts["change"])
        confirmed = {**facts, "confirmation": confirmation}
        platform = self._check.userland.platform.for_replay()
        return self._add(step.JUDGE, facts=confirmed, policy=self._check.policy, platform=platform)

    def combine(self, verdicts: Sequence[Marker]) -> Marker:
        check = self._check
        rated = [self._add(RATE, result=each, userland=check.userland) for each in verdicts]
        how = {"rules": check.revisions[0].base, "policy": check.policy, "in_check": True}
        to_scan = [] if check.effort.persist else check.revisions
        scans = [self.add(SCAN, revision=each, **how) for each in to_scan]
        return self.add(
            step.COMBINE,
            steps=rated,
            scans=scans,
            notes=self._check.notes,
            changes=self._judged,
            background=self._check.background(),
        )

    def _add(self, tool: Tool[Any, Any], **inputs: Any) -> Marker:
        return self.add(tool, options=self._check.options, project=self._check.project, **inputs)
