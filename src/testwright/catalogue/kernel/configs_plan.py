"""From a change and the kinds of configuration, or a question about options, to a plan."""

import math
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from testwright.analysis.accepted import accepted_ids
from testwright.catalogue.kernel import configs_steps as step
from testwright.catalogue.kernel.steps import Steps
from testwright.catalogue.kernel.subject import Subject, require_tools
from testwright.environments.userland import Copy
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.configs.choosing import Request
from testwright.kernel.source import SourceTree, keep_source, open_source
from testwright.records.configs import LARGEST_SEED, MOST_OF_A_KIND
from testwright.records.plan import Plan
from testwright.records.reach import Reach
from testwright.tool import Context

_SETTING = re.compile(r'(?:CONFIG_)?(\w+)(?:=([\w-]+|"[^"\\\x00-\x1f]*"))?', re.ASCII)


def configs_plan(
    subject: Subject, request: Request, fail_on: Sequence[str], context: Context
) -> Plan:
    """Bad input is refused here, before anything is built."""
    _check(request, subject)
    guest_flags = _guest_flags(subject, context.reach)  # before they move into the platform
    subject = subject.settled(context, uncommitted=True)
    options, userland, submission = (
        subject.options(),
        subject.userland(),
        subject.submission(context),
    )
    revision = submission.whole
    with open_source(revision.head, context.cache) as source:
        check_defconfig(source, options)
    require_tools(context.settings, options)
    steps = Steps(keep_source(subject.tree, [revision.base, revision.head], context))
    job = {"options": options, "project": subject.project}
    policy = {
        "tree": subject.tree.resolve(),
        "accepted": accepted_ids(subject.home),
        "fail_on": fail_on,
    }
    steps.add(
        step.TRY_ALL,
        **job,
        chosen=steps.add(step.CHOOSE, **job, revision=revision, request=request),
        userland=userland,
        budget=request.budget,
        policy=policy,
        command=[*_command(subject), *guest_flags],
        notes=submission.notes,
    )
    return steps.plan()


def options_plan(
    subject: Subject,
    resolve: Sequence[str],
    paths: Sequence[str],
    context: Context,
    *,
    untested: bool,
) -> Plan:
    wanted, of_a_change = wanted_values(resolve), untested and not paths
    subject = subject.settled(context, uncommitted=of_a_change)
    revision = subject.submission(context).whole if subject.names_a_change or of_a_change else None
    head = revision.head if revision else subject.snapshot(context)
    options = subject.options()
    with open_source(head, context.cache) as source:
        check_defconfig(source, options)
        located = [_path_in(source, subject.tree, each) for each in paths]
    if wanted:
        require_tools(context.settings, options)
    snapshots = [revision.base, head] if revision else [head]
    steps = Steps(keep_source(subject.tree, snapshots, context))
    steps.add(
        step.OPTIONS,
        options=options,
        project=subject.project,
        head=head,
        revision=revision,
        wanted=wanted,
        untested=untested or bool(paths),
        paths=located,
    )
    return steps.plan()


def wanted_values(words: Sequence[str]) -> dict[str, str]:
    wanted: dict[str, str] = {}
    for word in words:
        if not (match := _SETTING.fullmatch(word)):
            raise UsageError(
                f"{word[:80]!r} is no setting of an option",
                'write it like KASAN, CONFIG_NET=n or NR_CPUS=4, with a string in "quotes"',
            )
        name, value = match[1], match[2] or "y"
        if wanted.setdefault(name, value) != value:
            raise UsageError(f"CONFIG_{name} cannot be both {wanted[name]} and {value}", "give one")
    return wanted


def _check(request: Request, subject: Subject) -> None:
    if request.budget is not None and not 0 < request.budget < math.inf:
        raise UsageError(f"--budget {request.budget:g} is no time to build in", "give some seconds")
    if request.count is not None and not 1 <= request.count <= MOST_OF_A_KIND:
        raise UsageError(f"--count cannot be {request.count}", f"give from 1 to {MOST_OF_A_KIND}")
    if not 0 <= request.seed <= LARGEST_SEED:
        raise UsageError(f"--seed cannot be {request.seed}", f"give from 0 to {LARGEST_SEED}")
    if (subject.config or subject.defconfig) and "default" not in (request.kinds or ["default"]):
        raise UsageError(
            "--config and --defconfig name the configuration of the kind default",
            "add that kind, or set options in every configuration with --fragment",
        )


def _command(subject: Subject) -> list[str]:
    """A patch that came as text, and is in no file of the user's, has to be piped in."""
    words = ["testwright", "kernel", "configs", str(subject.tree.resolve())]
    patches = ["-" if p.name in ("-", "patch_text") else p.absolute() for p in subject.patches]
    options = subject.options()
    flags = [
        *(("--patch", each) for each in patches),
        ("--base", subject.base),
        ("--head", subject.head),
        ("--module", subject.module and subject.module.resolve()),
        ("--arch", options.model_dump(exclude_defaults=True).get("architecture")),
        ("--cross-compile", options.cross_compile),
        *(("--make-arg", each) for each in subject.make_arguments),
    ]
    words += [str(word) for flag in flags if flag[1] for word in flag]
    return words + ["--llvm"] * subject.llvm


def _guest_flags(subject: Subject, reach: Reach) -> list[str]:
    board, dtb = subject.board, subject.dtb
    if board:
        from testwright.environments.boards.choice import file_and_target

        if place := file_and_target(board, reach):
            board = ":".join(filter(None, map(str, place)))
    # A .dts may be named from the top of the tree.
    if dtb and dtb.exists() and not (dtb.suffix == ".dts" and (subject.tree / dtb).exists()):
        dtb = dtb.absolute()
    flags = [
        ("--board", board),
        ("--transport", subject.transport),
        ("--dtb", dtb),
        ("--rootfs", subject.rootfs and subject.rootfs.absolute()),
        *(("--copy", f"{each.source}:{each.target}") for each in map(Copy.parse, subject.copies)),
    ]
    return [str(word) for flag in flags if flag[1] for word in flag]


def _path_in(source: SourceTree, tree: Path, given: str) -> str:
    path = posixpath.normpath(given)
    if Path(given).is_absolute() and Path(given).resolve().is_relative_to(tree.resolve()):
        path = Path(given).resolve().relative_to(tree.resolve()).as_posix()
    if path == "." or path in source or any(each.startswith(f"{path}/") for each in source.listing):
        return path
    raise UsageError(
        f"the tree has nothing at {shown(given)}", "name a file or folder from the top of the tree"
    )
