"""From a change, or from the code that the user names, to the plan of a fuzzing campaign."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testwright.catalogue.kernel import fuzz_steps
from testwright.catalogue.kernel.check_plan import Check, CheckSteps, Search, read_check
from testwright.catalogue.kernel.steps import field_of
from testwright.catalogue.kernel.subject import Subject
from testwright.errors import UsageError
from testwright.kernel.fuzz.syzkaller.installation import ARCHITECTURE, installation
from testwright.kernel.scenes.catalogue import files_for
from testwright.kernel.source import open_source
from testwright.records.fuzzing import Engine
from testwright.records.plan import Plan
from testwright.tool import Context

DEFAULT_BUDGET = 120
_MOST_FILES_OF_SCENES = 40


@dataclass(frozen=True, kw_only=True)
class Wishes:
    targets: Sequence[str] = ()
    scenes: Sequence[Path] = ()
    budget: float | None = None
    seed: int = 0
    engine: Engine = "builtin"
    fail_fast: bool = False
    keep_sources: bool = False

    def search(self) -> Search:
        if self.budget == 0:
            raise UsageError("--budget cannot be 0", "give the seconds to fuzz for")
        return Search(
            targets=self.targets,
            scenes=self.scenes,
            budget=self.budget or DEFAULT_BUDGET,
            seed=self.seed,
            keep_sources=self.keep_sources,
            programs_only=True,
        )


def plan_campaign(subject: Subject, wishes: Wishes, context: Context) -> Plan:
    """Bad input is refused here, before anything is built."""
    search = wishes.search()
    search.effort()
    if not (subject.names_a_change or wishes.targets):
        search = replace(search, targets=_targets_without_a_change(subject, wishes, context))
    if wishes.engine == "syzkaller":
        installation(context.settings)
    check = read_check(subject, search, context)
    emulated_pc = check.options.architecture == ARCHITECTURE and not check.userland.platform.board
    if wishes.engine == "syzkaller" and not emulated_pc:
        raise UsageError("syzkaller runs only on x86-64 guests here", "use the engine builtin")
    return _CampaignSteps(check).of(wishes)


def _targets_without_a_change(subject: Subject, wishes: Wishes, context: Context) -> list[str]:
    """None if the tree has uncommitted work, and else the files that the scenes are for."""
    try:
        subject.submission(context)
        return []
    except UsageError as nothing:
        with open_source(subject.snapshot(context), context.cache) as source:
            files = files_for(wishes.scenes, (path for path in source.listing if path[-2:] == ".c"))
        if not files:
            cure = f"{nothing.cure}, or name the code with --target"
            raise UsageError(nothing.cause, cure) from None
    if len(files) > _MOST_FILES_OF_SCENES:
        raise UsageError(
            f"the scenes are for {len(files)} C files, which is more than {_MOST_FILES_OF_SCENES}",
            "choose among them with --target",
        )
    return files


class _CampaignSteps(CheckSteps):
    def of(self, wishes: Wishes) -> Plan:
        check: Check = self._check
        facts, guests = self.boot(self.analyse(check.revisions[0]))
        how = {"effort": check.effort, "engine": wishes.engine, "fail_fast": wishes.fail_fast}
        fuzzed = self._add(fuzz_steps.FUZZ, facts=facts, **guests, **how)
        self._judged.append(facts["change"])
        verdict = self._add(
            fuzz_steps.JUDGE,
            facts={**facts, "stress": field_of(fuzzed, "stress")},
            progress=field_of(fuzzed, "progress"),
            policy=check.policy,
            platform=check.userland.platform.for_replay(),
        )
        self.combine([verdict])
        return self.plan()
