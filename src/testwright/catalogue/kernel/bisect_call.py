"""Carries out a call of `kernel_bisect`, by the code that the command uses."""

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from testwright.catalogue.kernel.bisect_plan import Bisecting, plan_bisection
from testwright.catalogue.kernel.calls import project_of, target_of
from testwright.catalogue.kernel.confinement import locate_file, locate_test, locate_tree
from testwright.catalogue.kernel.subject import Subject
from testwright.errors import UsageError
from testwright.kernel.bisect.commits import Commits
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context

if TYPE_CHECKING:
    from testwright.catalogue.kernel.bisect_tool import BisectInput

_FLAG = re.compile(r"(?<!\S)--(log|signature|config|defconfig|fragment|arch|dtb)\b")


def admit(given: "BisectInput", reach: Reach) -> None:
    with _naming_fields():
        subject, wanted = _read(given, reach)
        subject.options()
        wanted.check()
        Commits(subject.tree).ends(given.good, given.bad)


def plan(given: "BisectInput", context: Context) -> Plan:
    with _naming_fields():
        return plan_bisection(*_read(given, context.reach), context)


def _read(given: "BisectInput", reach: Reach) -> tuple[Subject, Bisecting]:
    tree = locate_tree(given.tree, reach)
    subject = Subject(
        tree=tree,
        defconfig=given.defconfig,
        config=locate_file(given.config, reach) if given.config else None,
        fragments=[locate_file(each, reach) for each in given.fragments],
        llvm=given.llvm,
        detectors=given.detectors,
        project=project_of(tree),
        **target_of(given, tree, reach),
    )
    plain = {"good", "bad", "command", "signature", "confidence", "timeout", "cpus"}
    return subject, Bisecting(
        reproducer=locate_test(given.reproducer, reach) if given.reproducer else None,
        log=locate_file(given.log, reach) if given.log else None,
        **given.model_dump(include=plain),
    )


@contextlib.contextmanager
def _naming_fields() -> Iterator[None]:
    """Refusals that pass through speak of the tool's fields, in place of the command's flags."""
    try:
        yield
    except UsageError as error:
        words = (_FLAG.sub(r"`\1`", each) for each in (error.cause, error.cure))
        raise type(error)(*(each.replace("`fragment`", "`fragments`") for each in words)) from None
