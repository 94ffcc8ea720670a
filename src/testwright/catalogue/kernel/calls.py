"""Carries out calls of the public kernel tools, by the code that the commands use."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from testwright.catalogue.kernel import coverage_steps, guest_command
from testwright.catalogue.kernel.answers import CommandOutcome
from testwright.catalogue.kernel.check_plan import Check, Search, read_check
from testwright.catalogue.kernel.confinement import (
    locate_compiler,
    locate_file,
    locate_module,
    locate_patches,
    locate_test,
    locate_tree,
)
from testwright.catalogue.kernel.coverage_plan import Measuring, plan_coverage
from testwright.catalogue.kernel.fuzz_plan import Wishes, plan_campaign
from testwright.catalogue.kernel.impact import estimate
from testwright.catalogue.kernel.inputs import (
    CheckInput,
    CoverageInput,
    FuzzInput,
    KernelInput,
    RunInput,
    SearchInput,
    StressInput,
    TargetInput,
)
from testwright.catalogue.kernel.subject import Subject
from testwright.config import PROJECT_FILE, choices
from testwright.errors import UsageError
from testwright.records.plan import Plan
from testwright.records.platform import Platform
from testwright.records.reach import Reach
from testwright.tool import Context

_FIELDS = {
    "--patch": "patches",
    "--fragment": "fragments",
    "--target": "targets",
    "--each-commit": "each_commit",
    "--cross-compile": "cross_compile",
    **{
        f"--{name}": name
        for name in (
            "base",
            "head",
            "config",
            "defconfig",
            "arch",
            "dtb",
            "module",
            "board",
            "transport",
        )
    },
}
_FLAG = re.compile(rf"(?<!\S)(?:{'|'.join(_FIELDS)})\b")


def admit(given: KernelInput, reach: Reach) -> int:
    with subject_of(given, reach) as subject:
        subject.options()
        if isinstance(given, CheckInput | StressInput):
            search_of(given, reach).require_fit(subject)
        elif isinstance(given, CoverageInput):
            _measuring(given, subject, reach)
        elif isinstance(given, FuzzInput):
            _wishes(given, reach).search().require_fit(subject)
        if isinstance(given, StressInput | FuzzInput):
            for target in given.targets:
                locate_file(subject.tree / target.partition(":")[0], reach)
        return estimate(subject)


def check(given: CheckInput | StressInput, context: Context) -> Check:
    with subject_of(given, context.reach) as subject:
        return read_check(subject, search_of(given, context.reach), context)


def fuzz(given: FuzzInput, context: Context) -> Plan:
    with subject_of(given, context.reach) as subject:
        return plan_campaign(subject, _wishes(given, context.reach), context)


def coverage(given: CoverageInput, context: Context) -> Plan:
    with subject_of(given, context.reach) as subject:
        steps, report = plan_coverage(subject, _measuring(given, subject, context.reach), context)
    steps.add(coverage_steps.ANSWER, report=report)
    return steps.plan()


def run(given: RunInput, context: Context) -> CommandOutcome:
    with subject_of(given, context.reach) as subject:
        return guest_command.run(subject, given.command, given.timeout, context)


@contextlib.contextmanager
def subject_of(given: KernelInput, reach: Reach) -> Iterator[Subject]:
    """Refusals that pass through speak of the tool's fields, in place of the command's flags."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            tree = locate_tree(given.tree, reach)
            patches = [file for each in given.patches for file in locate_patches(each, reach)]
            if given.patch_text:
                patches.append(Path(scratch, "patch_text"))
                patches[-1].write_bytes(given.patch_text.encode())
            yield Subject(
                tree=tree,
                patches=patches,
                base=given.base,
                head=given.head,
                module=locate_module(given.module, tree, reach) if given.module else None,
                defconfig=given.defconfig,
                config=locate_file(given.config, reach) if given.config else None,
                fragments=[locate_file(each, reach) for each in given.fragments],
                llvm=given.llvm,
                detectors=given.detectors if isinstance(given, SearchInput) else (),
                project=project_of(tree),
                **target_of(given, tree, reach),
            )
        except UsageError as error:
            words = (each.replace(f"{scratch}/", "") for each in (error.cause, error.cure))
            reworded = (_FLAG.sub(lambda flag: f"`{_FIELDS[flag[0]]}`", each) for each in words)
            raise type(error)(*reworded) from None


def target_of(given: TargetInput, tree: Path, reach: Reach) -> dict[str, Any]:
    """As fields of a `Subject`."""
    if given.board:
        from testwright.environments.boards.choice import file_and_target

        file_and_target(given.board, reach)
    dtb = None
    if given.dtb:
        dtb = reach.locate(tree / given.dtb) if given.dtb.endswith(".dts") else None
        dtb = dtb or locate_file(given.dtb, reach)
    return {
        "architecture": given.arch,
        "cross_compile": given.cross_compile and locate_compiler(given.cross_compile, reach),
        "dtb": dtb,
        "board": given.board,
        "transport": given.transport,
        "platform": Platform(memory_dump=given.memory_dump),
    }


def project_of(tree: Path) -> dict[str, float]:
    file = str(tree / PROJECT_FILE)
    return {key: choice.value for key, choice in choices(tree).items() if choice.source == file}


def search_of(given: CheckInput | StressInput, reach: Reach) -> Search:
    scenes = [locate_file(each, reach) for each in given.scenes]
    search = Search(scenes=scenes, budget=given.budget, seed=given.seed)
    if isinstance(given, StressInput):
        return replace(search, programs_only=True, targets=given.targets, cpus=given.cpus)
    tests = [locate_test(each, reach) for each in given.tests]
    return replace(search, tests=tests, each_commit=given.each_commit, fail_on=given.fail_on)


def _wishes(given: FuzzInput, reach: Reach) -> Wishes:
    plain = given.model_dump(include={"targets", "budget", "seed", "engine", "fail_fast"})
    return Wishes(scenes=[locate_file(each, reach) for each in given.scenes], **plain)


def _measuring(given: CoverageInput, subject: Subject, reach: Reach) -> Measuring:
    return Measuring(
        paths=[reach.locate(subject.tree / each) for each in given.paths],
        tests=[locate_test(each, reach) for each in given.tests],
        scenes=[locate_file(each, reach) for each in given.scenes],
        fill=given.fill,
        budget=given.budget,
        seed=given.seed,
    )
