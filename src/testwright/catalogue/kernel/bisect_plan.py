"""From a range and a reproducer, to the plan that searches the range."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testwright.analysis.bisection import Question
from testwright.catalogue.kernel.bisect_steps import bisection_plan
from testwright.catalogue.kernel.subject import Subject, require_tools
from testwright.errors import UsageError
from testwright.formats.names import shown
from testwright.kernel.bisect.case import Case, varied
from testwright.kernel.bisect.commits import Commits
from testwright.kernel.bisect.symptoms import OF_A_TEST
from testwright.kernel.build.configure import check_defconfig
from testwright.kernel.crashes import scan_log
from testwright.kernel.execute.machine import Userland
from testwright.kernel.execute.witness import HANG_TIMEOUT
from testwright.kernel.guest_test import TEST_SECONDS
from testwright.kernel.replay import REPLAY_FILE, GuestTest, Replay
from testwright.kernel.selftests import read_user_tests
from testwright.kernel.selftests.running import files_of
from testwright.kernel.session import crashes_of
from testwright.kernel.source import graft, open_source
from testwright.records.bisection import DEFAULT_CONFIDENCE, LEAST_CONFIDENCE, MOST_CONFIDENCE
from testwright.records.check import Finding
from testwright.records.plan import Plan
from testwright.tool import Context

_MOST_CPUS = 8
_LONGEST_TIMEOUT = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Bisecting:
    good: str
    bad: str = "HEAD"
    finding: Finding | None = None
    """With its files exported."""
    reproducer: Path | None = None
    command: Sequence[str] = ()
    """With a reproducer, the command line that it is to run as."""
    log: Path | None = None
    signature: str | None = None
    confidence: float = DEFAULT_CONFIDENCE
    timeout: float | None = None
    cpus: int = 1

    def check(self) -> None:
        if self.log and self.signature is not None:
            raise UsageError("--log and --signature both name the failure", "give one of them")
        if self.signature is not None and not self.signature.strip():
            raise UsageError("--signature is empty", "take it from `kernel triage --json`")
        if not LEAST_CONFIDENCE <= self.confidence <= MOST_CONFIDENCE:
            raise UsageError(
                f"--confidence cannot be {self.confidence:g}",
                f"give from {LEAST_CONFIDENCE} to {MOST_CONFIDENCE}",
            )
        if self.timeout is not None and not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"--timeout cannot be {self.timeout:g}", "give seconds for one try")
        if not 1 <= self.cpus <= _MOST_CPUS:
            raise UsageError(f"--cpus cannot be {self.cpus}", f"give from 1 to {_MOST_CPUS}")
        for text in (self.signature or "", *self.command):
            if text.encode(errors="replace").decode() != text:
                raise UsageError(f"'{shown(text)}' is not UTF-8", "put it in a script")


def plan_bisection(subject: Subject, wanted: Bisecting, context: Context) -> Plan:
    """Bad input is refused here, before anything is built."""
    wanted.check()
    subject = subject.settled(context)
    userland, commits = subject.userland(), Commits(subject.tree)
    good, bad = commits.ends(wanted.good, wanted.bad)
    question = Question(good=good, bad=bad, confidence=wanted.confidence)
    question.signature = _signature_of(wanted)
    read = _case_of_finding if wanted.finding else _case_of_test
    case = read(subject, wanted, question, userland, context)
    if case.replay.test:
        case.replay.test = varied(case.replay.test, context.artifacts)
    for end in (good, bad):
        with open_source(commits.snapshot(end, context.cache), context.cache) as source:
            if case.replay.options.defconfig:
                check_defconfig(source, case.replay.options)
    require_tools(context.settings, case.replay.options)
    return bisection_plan(case, context)


def _signature_of(wanted: Bisecting) -> str | None:
    if wanted.signature:
        return wanted.signature.strip()
    if wanted.log:
        try:
            with wanted.log.open("rb") as stream:
                crash = next(scan_log(stream, str(wanted.log)), None)
        except OSError as error:
            cause = f"--log cannot read {shown(wanted.log)}: {error.strerror}"
            raise UsageError(cause, "check the path") from None
        if crash is None:
            cause = f"--log {shown(wanted.log)} holds no crash"
            raise UsageError(cause, "leave it out, to take what fails at the bad end")
        return crash.signature
    return None


def _signature_of_finding(finding: Finding, replay: Replay) -> str | None:
    if finding.kind == "crash":
        # The reproducer of a data race tells of it by its exit status.
        return next((crash.signature for crash in crashes_of(replay, finding.detail)), None)
    # The suite may have other cases that fail, each since a commit of its own.
    if finding.kind == "test" and (finding.input or "").startswith(f"{replay.suite}."):
        return f"{OF_A_TEST}{finding.input}"
    return None


def _case_of_finding(
    subject: Subject, wanted: Bisecting, question: Question, userland: Userland, context: Context
) -> Case:
    finding = wanted.finding
    assert finding
    if REPLAY_FILE not in finding.evidence:
        raise UsageError(
            f"finding {finding.id} is a {finding.kind}, and has nothing to run", "give a reproducer"
        )
    replay = Replay.model_validate_json(Path(finding.evidence[REPLAY_FILE]).read_bytes())
    if any(graft.OPTION in wish for wish in replay.wishes):
        raise UsageError(
            f"finding {finding.id} is of an out-of-tree module, which has no commits in this tree",
            "find the commit with `kernel check --module DIR --base REV --each-commit`",
        )
    if not subject.builds_as(replay) or wanted.cpus != 1:
        raise UsageError(
            "--finding builds and boots as its check did", "leave out --cpus and the build's flags"
        )
    userland = subject.userland(replay)
    generated = any(recipe.appendices for recipe in replay.recipes.values())
    if not wanted.log and not wanted.signature:
        question.signature = replay.signature or _signature_of_finding(finding, replay)
    usual = TEST_SECONDS if replay.test else HANG_TIMEOUT if generated else None
    file = Path(finding.reproducer) if finding.reproducer else None
    return Case(
        question=question,
        replay=replay.model_copy(update={"tree": subject.tree.resolve()}),
        userland=userland,
        project=dict(subject.project),
        timeout=wanted.timeout or replay.timeout or usual,
        input=finding.input,
        reproducer=file and (file.name, context.artifacts.put(file.read_bytes())),
    )


def _case_of_test(
    subject: Subject, wanted: Bisecting, question: Question, userland: Userland, context: Context
) -> Case:
    options, test = subject.options(), GuestTest(command=list(wanted.command), cpus=wanted.cpus)
    if wanted.reproducer:
        (program,) = read_user_tests([wanted.reproducer], context, options.toolchain)
        test.command = [program.path, *wanted.command[1:]]
        test.files = files_of(context, userland, program, options.toolchain)
        words = [program.source_file, *wanted.command[1:]]
        reproducer = program.source_file, program.source or program.files[program.path]
    else:
        words = test.command
        script = f"#!/bin/sh\nexec {shlex.join(words)}\n"
        reproducer = "command.sh", context.artifacts.put(script.encode())
    if wanted.cpus > 2:
        fragments = (f"CONFIG_NR_CPUS={wanted.cpus}", *options.fragments)
        options = options.model_copy(update={"fragments": fragments})
    tree = subject.tree.resolve()
    return Case(
        question=question,
        replay=Replay(
            tree=tree, options=options, snapshots={}, recipes={}, wishes=[], suite=None, test=test
        ),
        userland=userland,
        project=dict(subject.project),
        timeout=wanted.timeout,
        input=shlex.join(words),
        reproducer=reproducer,
    )
