"""`kernel check`: from its flags to a plan."""

import shlex
import sys

from testwright.catalogue.kernel_check import check_plan
from testwright.cli.checks import find_finding, run_check
from testwright.cli.context import open_context
from testwright.cli.kernel_flags import KernelFlags, require_tools
from testwright.cli.outputs import Outputs
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.judge import accepted
from testwright.kernel.judge.verdict import Policy
from testwright.kernel.source import open_source


def check(
    flags: KernelFlags,
    outputs: Outputs,
    *,
    each_commit: bool,
    accept: list[str],
    fail_on: list[str],
) -> int:
    """All input is read before the run begins, so bad input leaves no run and builds nothing."""
    settings, options, userland = flags.settings(), flags.options(), flags.userland()
    outputs.validate_paths()
    to_accept = [find_finding(settings, each)[0] for each in accept]
    with open_context(settings) as context:
        if sys.stderr.isatty():
            context.progress("Reading the tree")
        submission = flags.submission(context)
        if options.defconfig:
            with open_source(submission.whole.head, context.cache) as source:
                check_defconfig(source, options)
    require_tools(settings, options)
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
        submission.steps if each_commit else [submission.whole],
        options,
        userland,
        policy,
        whole_suite=outputs.out is not None,
        notes=submission.notes,
    )
    return run_check(plan, shlex.join(["testwright", *sys.argv[1:]]), settings, outputs)
