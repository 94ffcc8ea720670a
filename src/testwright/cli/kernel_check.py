"""`kernel check` and `kernel stress`: from their flags to a plan."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testwright.catalogue.kernel_check import check_plan
from testwright.cli.checks import find_finding, run_check
from testwright.cli.context import open_context
from testwright.cli.kernel_flags import KernelFlags, require_tools
from testwright.cli.outputs import Outputs
from testwright.errors import UsageError
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.change.targets import edits_of
from testwright.kernel.judge import accepted
from testwright.kernel.judge.verdict import Policy
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.scenes.stored import store_scenes
from testwright.kernel.selftests.user_tests import read_user_tests
from testwright.kernel.source import Revision, open_source, snapshot_of
from testwright.kernel.stress.campaign import DEFAULT_BUDGET, DISTURBANCES, Effort

_LONGEST_BUDGET = 7 * 24 * 3600
_MOST_CPUS = 8


@dataclass(frozen=True)
class SearchFlags:
    scenes: Sequence[Path]
    budget: float | None
    seed: int
    tests: Sequence[Path] = ()
    programs_only: bool = False
    """As `kernel stress`: on all of the change, and for the whole budget."""
    targets: Sequence[str] = ()
    disturbances: Sequence[str] = ()
    cpus: int = 2

    def effort(self, *, keep_sources: bool) -> Effort:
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
            keep_sources=keep_sources,
        )


def check(
    flags: KernelFlags,
    outputs: Outputs,
    search: SearchFlags,
    *,
    each_commit: bool = False,
    accept: Sequence[str] = (),
    fail_on: Sequence[str] = (),
) -> int:
    """All input is read before the run begins, so bad input leaves no run and builds nothing."""
    settings, options, userland = flags.settings(), flags.options(), flags.userland()
    outputs.validate_paths()
    effort, scenes = search.effort(keep_sources=outputs.out is not None), load_scenes(search.scenes)
    if search.cpus > 2:
        fragments = (f"CONFIG_NR_CPUS={search.cpus}", *options.fragments)
        options = options.model_copy(update={"fragments": fragments})
    if search.targets and flags.names_a_change:
        raise UsageError(
            "--target stresses the tree as it is", "leave out --patch and --base, or --target"
        )
    to_accept = [find_finding(settings, each)[0] for each in accept]
    with open_context(settings) as context:
        if sys.stderr.isatty():
            context.progress("Reading the tree")
        if search.targets:
            tree = snapshot_of(flags.tree, context.cache)
            revisions, notes = [Revision(title=", ".join(search.targets), base=tree, head=tree)], []
        else:
            submission = flags.submission(context)
            revisions = list(submission.steps) if each_commit else [submission.whole]
            notes = list(submission.notes)
        if options.defconfig or search.targets:
            with open_source(revisions[-1].head, context.cache) as source:
                check_defconfig(source, options)
                edits_of(source, search.targets)
        require_tools(settings, options)
        tests = read_user_tests(search.tests, context)
        scenes_key = store_scenes(context.artifacts, scenes)
    for finding in to_accept:
        accepted.accept(flags.tree, finding)
    policy = Policy.model_validate(
        {
            "tree": flags.tree.resolve(),
            "accepted": accepted.accepted_ids(flags.tree),
            "fail_on": fail_on,
        }
    )
    plan = check_plan(
        revisions,
        options,
        userland,
        policy,
        whole_suite=outputs.out is not None,
        notes=notes,
        scenes=scenes_key,
        effort=effort,
        tests=tests,
        targets=search.targets,
        programs_only=search.programs_only,
    )
    return run_check(plan, shlex.join(["testwright", *sys.argv[1:]]), settings, outputs)
