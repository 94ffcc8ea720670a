"""`kernel coverage`: from its flags to a plan."""

import math
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from testwright.catalogue.kernel_coverage import coverage_plan, import_plan
from testwright.cli.context import open_context
from testwright.cli.kernel_coverage_outputs import CoverageOutputs
from testwright.cli.kernel_coverage_run import run_coverage
from testwright.cli.kernel_flags import KernelFlags, require_tools
from testwright.errors import UsageError
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.coverage.fill import DEFAULT_BUDGET, Effort
from testwright.kernel.coverage.imports import read_imports
from testwright.kernel.coverage.scope import Request, paths_in
from testwright.kernel.coverage.summary import Stored, Traces
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.selftests import read_user_tests
from testwright.kernel.source import SourceTree, open_source, snapshot_of
from testwright.records.plan import Plan
from testwright.tool import Context


@dataclass(frozen=True)
class Order:
    paths: list[Path]
    tests: list[Path]
    scenes: list[Path]
    imports: list[Path]
    fill: bool
    budget: float | None
    seed: int


def coverage(flags: KernelFlags, order: Order, outputs: CoverageOutputs) -> int:
    """All input is read before the run begins, so bad input leaves no run and builds nothing."""
    settings = flags.settings()
    if order.budget is not None and not 0 < order.budget < math.inf:
        raise UsageError(f"--budget {order.budget:g} is no time to search in", "give some seconds")
    outputs.validate_paths()
    needs_a_guest = order.paths or order.tests or order.scenes or order.fill or flags.names_a_change
    with open_context(settings) as context:
        if sys.stderr.isatty():
            context.progress("Reading the tree")
        if order.imports and not needs_a_guest:
            head = snapshot_of(flags.tree, context.cache)
            with open_source(head, context.cache) as source:
                plan = import_plan(head, _imported(context, source, order))
        else:
            plan = _measuring_plan(context, flags, order, outputs)
    return run_coverage(plan, shlex.join(["testwright", *sys.argv[1:]]), settings, outputs)


def _measuring_plan(
    context: Context, flags: KernelFlags, order: Order, outputs: CoverageOutputs
) -> Plan:
    options, userland, scenes = flags.options(), flags.userland(), load_scenes(order.scenes)
    if order.paths and not flags.names_a_change:
        revision, head, notes = None, snapshot_of(flags.tree, context.cache), []
    else:
        submission = flags.submission(context)
        revision, head, notes = submission.whole, submission.whole.head, list(submission.notes)
    if not order.fill and (order.budget or order.seed or outputs.out):
        notes.append("--budget, --seed and --out do nothing without --fill.")
    with open_source(head, context.cache) as source:
        check_defconfig(source, options)
        paths = paths_in(flags.tree, source, order.paths)
        imported = _imported(context, source, order) if order.imports else None
    require_tools(context.settings, options)
    effort = Effort(seconds=order.budget or DEFAULT_BUDGET, seed=order.seed)
    return coverage_plan(
        Request(head=head, revision=revision, paths=paths),
        options,
        userland,
        scenes=scenes,
        own_scenes=bool(order.scenes),
        user_tests=read_user_tests(order.tests, context),
        imported=imported,
        effort=effort if order.fill else None,
        notes=notes,
    )


def _imported(context: Context, source: SourceTree, order: Order) -> Stored:
    return Stored.of(context.artifacts, Traces(traces=read_imports(order.imports, source)))
