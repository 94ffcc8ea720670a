"""From a change, or from files, to the plan of a scan."""

from collections.abc import Sequence

from testwright.analysis.accepted import accepted_ids
from testwright.catalogue.kernel.check_steps import COMBINE
from testwright.catalogue.kernel.scan_steps import SCAN
from testwright.catalogue.kernel.steps import Steps
from testwright.catalogue.kernel.subject import Subject
from testwright.errors import UsageError
from testwright.kernel.judge.verdict import Policy
from testwright.kernel.scan import scope
from testwright.kernel.source import Revision, keep_source, open_source
from testwright.records.plan import Plan
from testwright.tool import Context


def scan_plan(
    subject: Subject,
    context: Context,
    targets: Sequence[str],
    *,
    each_commit: bool,
    accept: Sequence[str] = (),
) -> Plan:
    """With `targets`, those are scanned whole: as the change leaves them, if there is one."""
    if targets and each_commit:
        raise UsageError("--target scans one state of the tree", "leave out --each-commit")
    notes: list[str] = []
    if targets and not subject.names_a_change:
        tree = subject.snapshot(context)
        whole = Revision(title=", ".join(targets), base=tree, head=tree)
        revisions = [whole]
    else:
        submission = subject.submission(context)
        whole, notes = submission.whole, submission.notes
        revisions = submission.steps if each_commit else [whole]
    cache = context.cache
    with open_source(whole.base, cache) as base, open_source(whole.head, cache) as head:
        files = scope.files_under(head, targets)
        scope.require_few(len(files or scope.changed_paths(base, head)))
    accepted = [*accepted_ids(subject.home), *accept]
    policy = Policy(tree=subject.tree.resolve(), accepted=accepted, fail_on=["static"])
    snapshots = [side for each in [whole, *revisions] for side in (each.base, each.head)]
    steps = Steps(keep_source(subject.tree, snapshots, context))
    scans = [
        steps.add(SCAN, revision=each, rules=whole.base, policy=policy, files=files)
        for each in revisions
    ]
    steps.add(COMBINE, steps=scans, notes=notes)
    return steps.plan()
