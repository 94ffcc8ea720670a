"""From a stored finding to the plan that looks for its fix."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from testwright.catalogue.kernel import bisect_steps, check_steps
from testwright.catalogue.kernel import fix_steps as step
from testwright.catalogue.kernel.steps import Steps, sources_of
from testwright.catalogue.kernel.subject import require_tools
from testwright.environments.machine import architecture_named
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel.fixes.case import Case, reproducers_of
from testwright.kernel.fixes.patching import Patcher
from testwright.kernel.source import keep_source, open_source, restore_source
from testwright.kernel.source.version import version_on_disk
from testwright.records.plan import Plan, is_marker
from testwright.records.run import Run
from testwright.store.home import Home
from testwright.store.runs import RunStore
from testwright.tool import Context

MOST_PATCHES = 8
_CHECK_STEPS = {
    each.name for each in (check_steps.ANALYSE, check_steps.EXECUTE, check_steps.SELFTEST)
}


def fix_plan(
    tree: Path, finding_id: str, patches: Sequence[Path], context: Context, arch: str | None = None
) -> Plan:
    """Bad input is refused here, before anything is built."""
    if len(patches) > MOST_PATCHES:
        raise UsageError(
            f"{len(patches)} patches are too many to try",
            f"give at most {MOST_PATCHES}, or a series as one mbox",
        )
    version_on_disk(tree)
    with RunStore(Home.of(context.settings)) as store:
        run = store.newest_with_finding(finding_id)
    case = _case_of(run, finding_id, tree, context)
    replay = case.target.replay
    if arch is not None and architecture_named(arch) != replay.options.architecture:
        raise UsageError(
            f"finding {finding_id} was found on {replay.options.architecture}",
            f"leave --arch out, or name the finding of a check on {architecture_named(arch)}",
        )
    require_tools(context.settings, replay.options)
    for source in sources_of(run.plan):
        if case.head.tree_id in source.tree_ids:
            restore_source(source, context)
    with open_source(case.head, context.cache):
        source = keep_source(tree, [case.base, case.head], context)
    given = list(map(Patcher(case, context).from_file, patches))

    steps = Steps(source)
    known: dict[str, Any] = {
        "options": replay.options,
        "project": _given_to(run.plan, context).get("project", {}),
        "case": context.artifacts.put(case.model_dump_json().encode()),
    }
    known["on_head"] = steps.add(step.REPRODUCE, **known)
    known["proposed"] = steps.add(step.PROPOSE, **known)
    known["asked"] = steps.add(step.ASK, **known)
    tried = steps.add(step.TRY_ALL, **known, source=source, given=given)
    steps.add(step.RANK, **known, tried=tried)
    return steps.plan()


def _case_of(run: Run, finding_id: str, tree: Path, context: Context) -> Case:
    check = next(c for c in run.checks.values() if finding_id in (each.id for each in c.findings))
    reproducers = reproducers_of(check, context.artifacts)
    target = next((each for each in reproducers if each.finding.id == finding_id), None)
    if target and target.replay.tree != tree.resolve():
        # A remote caller must not learn of trees that are beyond its reach.
        whose = "another tree" if context.reach.remote else shown(target.replay.tree)
        raise UsageError(
            f"finding {finding_id} was last found in {whose}", "name that tree, or check this one"
        )
    if not target or target.finding.kind == "fixed":
        what = "is good news" if target else "has no reproducer"
        raise UsageError(f"finding {finding_id} {what}", "name a finding that fails")
    others = [
        each
        for each in reproducers
        if each is not target and each.replay.snapshots == target.replay.snapshots
    ]
    given = _given_to(run.plan, context)
    case = Case(
        target=target,
        others=others,
        **{
            name: given[name]
            for name in ("userland", "scenes", "tests", "timeout")
            if name in given
        },
    )
    for path in filter(None, [case.userland.rootfs, *(path for path, _ in case.userland.copies)]):
        if not context.reach.locate(path).exists():
            raise UsageError(
                f"{shown(path)}, which the check put in its guest, is gone", "check again"
            )
    return case


def _given_to(plan: Plan, context: Context) -> Mapping[str, Any]:
    """What the finding's run was told, so that a fix is tested under the same conditions."""
    for each in plan.steps:
        if each.tool == bisect_steps.RECORD.name:
            return dict(bisect_steps.OfCase(case=each.input["case"]).load(context))
    return {
        name: value
        for each in plan.steps
        if each.tool in _CHECK_STEPS
        for name, value in each.input.items()
        if not is_marker(value)
    }
