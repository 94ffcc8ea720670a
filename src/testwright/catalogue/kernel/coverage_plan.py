"""From the files to measure, to the plan that measures them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testwright.catalogue.kernel import coverage_steps as step
from testwright.catalogue.kernel.steps import Marker, Steps
from testwright.catalogue.kernel.subject import Subject, require_tools
from testwright.errors import UsageError
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.build.recipe import digest
from testwright.kernel.coverage.fill import DEFAULT_BUDGET, Effort
from testwright.kernel.coverage.imports import read_imports
from testwright.kernel.coverage.scope import Request, Scope, paths_in
from testwright.kernel.coverage.summary import Stored, Traces
from testwright.kernel.scenes.catalogue import load_scenes
from testwright.kernel.selftests import read_user_tests
from testwright.kernel.source import SourceTree, keep_source, open_source
from testwright.tool import Context


@dataclass(frozen=True, kw_only=True)
class Measuring:
    paths: Sequence[Path] = ()
    tests: Sequence[Path] = ()
    scenes: Sequence[Path] = ()
    imports: Sequence[Path] = ()
    fill: bool = False
    budget: float | None = None
    seed: int = 0
    keep_sources: bool = False


def plan_coverage(subject: Subject, wanted: Measuring, context: Context) -> tuple[Steps, Marker]:
    """The steps, and their report. Bad input is refused here, before anything is built."""
    if wanted.budget is not None and not 0 < wanted.budget < math.inf:
        raise UsageError(f"--budget {wanted.budget:g} is no time to search in", "give some seconds")
    needs_a_guest = wanted.paths or wanted.tests or wanted.scenes or wanted.fill
    if wanted.imports and not needs_a_guest and not subject.names_a_change:
        return _importing(subject, wanted, context)
    return _measuring(subject, wanted, context)


def _importing(subject: Subject, wanted: Measuring, context: Context) -> tuple[Steps, Marker]:
    head = subject.snapshot(context)
    with open_source(head, context.cache) as source:
        imported = _imported(context, source, wanted)
    steps, scope = Steps(keep_source(subject.tree, [head], context)), Scope(head=head)
    part = steps.add(step.IMPORT, scope=scope, imported=imported, whole=True)
    return steps, steps.add(step.REPORT, scope=scope, parts=[part], method="import", notes=[])


def _measuring(subject: Subject, wanted: Measuring, context: Context) -> tuple[Steps, Marker]:
    subject = subject.settled(context, uncommitted=not wanted.paths)
    if wanted.paths and not subject.names_a_change:
        subject = subject.aimed_at([f"{path}/" for path in wanted.paths])
    options, userland, scenes = subject.options(), subject.userland(), load_scenes(wanted.scenes)
    if wanted.paths and not subject.names_a_change:
        revision, head, notes = None, subject.snapshot(context), []
    else:
        submission = subject.submission(context)
        revision, head, notes = submission.whole, submission.whole.head, list(submission.notes)
    if not wanted.fill and (wanted.budget or wanted.seed or wanted.keep_sources):
        notes.append("--budget, --seed and --out do nothing without --fill.")
    with open_source(head, context.cache) as source:
        check_defconfig(source, options)
        paths = paths_in(subject.tree, source, wanted.paths)
        imported = _imported(context, source, wanted) if wanted.imports else None
    require_tools(context.settings, options)
    user_tests = read_user_tests(wanted.tests, context, options.toolchain)

    snapshots = [revision.base, head] if revision else [head]
    steps = Steps(keep_source(subject.tree, snapshots, context))
    job = {"options": options, "project": subject.project}
    request = Request(head=head, revision=revision, paths=paths)
    scope = steps.add(step.CHOOSE, **job, request=request)
    prepared = steps.add(step.PREPARE, **job, request=request, scope=scope, scenes=scenes)
    boot = {**job, "prepared": prepared, "userland": userland}
    parts = [steps.add(step.MEASURE, **boot, user_tests=user_tests)]
    if imported:
        parts.append(steps.add(step.IMPORT, scope=scope, imported=imported, whole=False))
    if wanted.fill:
        effort = Effort(seconds=wanted.budget or DEFAULT_BUDGET, seed=wanted.seed)
        parts.append(steps.add(step.FILL, **boot, earlier=parts, effort=effort))
    kinds = bool(wanted.scenes), bool(user_tests), bool(imported), bool(userland.rootfs)
    method = digest(options.model_dump(exclude_defaults=True), kinds)
    return steps, steps.add(step.REPORT, scope=scope, parts=parts, method=method, notes=notes)


def _imported(context: Context, source: SourceTree, wanted: Measuring) -> Stored:
    return Stored.of(context.artifacts, Traces(traces=read_imports(wanted.imports, source)))
