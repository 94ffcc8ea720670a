"""Takes one configuration through the stages on head, and asks base about what goes wrong."""

import contextlib
import functools
import re
from typing import get_args

from pydantic import BaseModel

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe
from testwright.kernel.build.workspace import BuildFailure
from testwright.kernel.configs import booting, building
from testwright.kernel.configs.building import Built
from testwright.kernel.configs.choosing import Candidate, settle, start_of
from testwright.kernel.configs.logs import errors_of, warnings_of
from testwright.kernel.configs.scope import Part, Scope
from testwright.kernel.configs.settling import Config, Settler, lacking
from testwright.kernel.diagnostics import new_warnings
from testwright.kernel.execute.machine import Userland
from testwright.kernel.judge.findings import of_warning
from testwright.kernel.options import holds
from testwright.kernel.source import Revision
from testwright.records.check import Finding
from testwright.records.configs import Stage

STAGES: tuple[Stage, ...] = get_args(Stage)
_ERRORS_SHOWN = 5


class Setting(BaseModel):
    """All that the trials of one change share."""

    revision: Revision
    renames: dict[str, str]
    scope: Scope
    userland: Userland
    varied: list[str]
    """The options that it depends on."""


class Problem(BaseModel):
    finding: Finding
    stage: Stage
    log: str
    config: str | None = None
    """Both are artifact keys."""


class Trial(BaseModel):
    """It is filled in stage by stage, so it is true whenever the budget ends it."""

    candidate: Candidate
    config: str | None = None
    config_to_boot: str | None = None
    values: Config = {}
    """Of the options that the change depends on."""
    added: Config = {}
    dropped: Config = {}
    added_to_boot: Config = {}
    passed: Stage | None = None
    parts: list[int] = []
    """Those of the change that it compiles."""
    problems: list[Problem] = []
    """What is new in head."""
    shown: list[str] = []
    """The ids of all that head shows, new or not."""
    blamed: list[str] = []
    """The errors that this or an earlier trial found new. Base is not built for them again."""
    old_news: str = ""
    uncompared: str = ""
    """A failure of head that base can neither be shown to share nor to be free of."""
    flaky: str = ""
    unbootable: str = ""
    finished: bool = False
    seconds: float = 0
    """Of the budget, when it ended."""

    def got_through(self, stage: Stage) -> bool:
        return self.passed is not None and STAGES.index(self.passed) >= STAGES.index(stage)


class Bench:
    def __init__(self, builder: Builder, setting: Setting) -> None:
        self.builder, self.setting = builder, setting
        self.head = Settler(builder, setting.revision.head)

    @functools.cached_property
    def _base(self) -> Settler:
        return Settler(self.builder, self.setting.revision.base)

    def run(self, trial: Trial) -> None:
        candidate = trial.candidate
        try:
            config, trial.added, trial.dropped = settle(self.head, candidate)
        except BuildFailure as failure:
            try:
                start_of(self._base, candidate.kind, candidate.seed)
                base = Built()
            except BuildFailure as too:
                base = Built(log=too.output, failed=True)
            self._blame(trial, "configure", Built(log=failure.output, failed=True), base)
            trial.finished = True
        else:
            self.carry_out(trial, config, "boot" if candidate.whole else "compile")

    def carry_out(self, trial: Trial, config: Config, last: Stage, *, blame: bool = True) -> None:
        """Without `blame`, base is left alone and only `shown` is filled in."""
        trial.config, trial.passed = self.head.recipe(config).config, "configure"
        trial.values = {name: config.get(name, "n") for name in self.setting.varied}
        stages = {"compile": self._compile, "link": self._link, "boot": self._boot}
        for stage in STAGES[1 : STAGES.index(last) + 1]:
            if not stages[stage](trial, config, blame):
                break
            trial.passed = stage
        trial.finished = True

    def _compile(self, trial: Trial, config: Config, blame: bool) -> bool:
        scope, name = self.setting.scope, trial.candidate.name
        files = building.units_in(scope, config)
        possible = [n for n, part in enumerate(scope.parts) if holds(part.condition, config)]
        if not files and not any(_shows_in_the_link(scope.parts[n]) for n in possible):
            return False
        self.builder.context.progress(f"Compiling the affected files in {name}")
        head = building.compile_files(self.builder, self.head.recipe(config), files, scope)
        if self._note(trial, head) and blame and not self._repeats(trial, "compile", head):
            self.builder.context.progress(f"Compiling them on base in {name}")
            old = [self.setting.renames.get(file, file) for file in files]
            # What only head builds, base cannot excuse. A changed makefile or option may do that.
            old = [each for each in old if self._base.builds(each, self._base_config(config))]
            base = building.compile_files(self.builder, self._on_base(config), old, scope)
            self._blame(trial, "compile", head, base)
        if head.failed:
            return False
        trial.parts = [
            number
            for number, part in enumerate(scope.parts)
            if (number in possible or not part.deleted)
            and (head.shows(part) or (_shows_in_the_link(part) and {*part.units} & {*files}))
        ]
        return bool(trial.parts) or any(_shows_in_the_link(scope.parts[n]) for n in possible)

    def _link(self, trial: Trial, config: Config, blame: bool) -> bool:
        if not self._builds(trial, config, trial.candidate.name, blame):
            return False
        trial.parts += [
            number
            for number, part in enumerate(self.setting.scope.parts)
            if number not in trial.parts
            and _shows_in_the_link(part)
            and holds(part.condition, config)
        ]
        return True

    def _builds(self, trial: Trial, config: Config, name: str, blame: bool) -> bool:
        builder, of_base = self.builder, f"base in {name}"
        if trial.candidate.kind == "minimal":
            # Only base may seed the builds of other changes, so the next run starts warm.
            building.link(builder, self._on_base(config), of_base, trusted=True)
        head = building.link(builder, self.head.recipe(config), name)
        if (fresh := self._note(trial, head)) and blame and not self._repeats(trial, "link", head):
            recipe = self._on_base(config)
            if head.failed:
                base = building.link(builder, recipe, of_base, trusted=True)
            else:
                builder.context.progress(f"Building {of_base}")
                warned = [re.sub(r"\.o$", ".c", each.file) for each in fresh if each.file]
                base = building.relink(builder, recipe, {*warned, *self.setting.scope.files})
            self._blame(trial, "link", head, base)
        return not head.failed

    def _boot(self, trial: Trial, config: Config, blame: bool) -> bool:
        name, resolution = trial.candidate.name, self.head.bootable(config)
        if resolution.refused:
            trial.unbootable = next(iter(resolution.refused.values()))
            return False
        trial.added_to_boot = lacking(config, resolution.assigned)
        config = resolution.config
        trial.config_to_boot = self.head.recipe(config).config
        if trial.added_to_boot and not self._builds(trial, config, f"{name}, for a guest", blame):
            return False
        head = self._booted(self.head.recipe(config), name)
        trial.shown += [each.id for each in head.problems]
        if not head.problems or not blame:
            return not head.problems
        recipe = self._on_base(config)
        if building.link(self.builder, recipe, f"base in {name}", trusted=True).failed:
            trial.uncompared = f"base does not build, and head shows: {head.problems[0].title}"
            return False
        old = self._booted(recipe, f"base in {name}").problems
        new = [each for each in head.problems if each.id not in {one.id for one in old}]
        if new and any(each.kind == "boot" for each in old):
            trial.uncompared = f"base does not boot, and head fails otherwise: {new[0].title}"
            return False
        if not new:
            trial.old_news = f"on base too: {old[0].title}"
            return all(each.kind == "crash" for each in head.problems) and head.answered
        again = self._booted(self.head.recipe(config), f"{name} again").problems
        if repeated := [each for each in new if each.id in {one.id for one in again}]:
            self._add(trial, "boot", repeated[0], head.console)
        else:
            trial.flaky = new[0].title
        return False

    def _booted(self, recipe: Recipe, name: str) -> booting.Boot:
        kernel = self.builder.kernel(recipe, name)
        self.builder.context.progress(f"Booting {name}")
        return booting.boot(self.builder, kernel, self.setting.userland)

    def _base_config(self, config: Config) -> Config:
        if self._base.inputs != self.head.inputs:
            with contextlib.suppress(BuildFailure):  # then its build fails too, and says so
                return self._base.settle(config)
        return config

    def _on_base(self, config: Config) -> Recipe:
        return self._base.recipe(self._base_config(config))

    def _note(self, trial: Trial, head: Built) -> list[Finding]:
        """Returns what no earlier stage has shown."""
        found = errors_of(head) or [of_warning(each) for each in warnings_of(head, {})]
        fresh = [each for each in found if each.id not in trial.shown]
        trial.shown += [each.id for each in fresh]
        return fresh

    def _repeats(self, trial: Trial, stage: Stage, head: Built) -> bool:
        errors = errors_of(head)
        if known := bool(errors) and all(each.id in trial.blamed for each in errors):
            self._blame(trial, stage, head, Built())
        return known

    def _blame(self, trial: Trial, stage: Stage, head: Built, base: Built) -> None:
        if not head.failed:
            moved = {old: new for new, old in self.setting.renames.items()}
            known = {each.finding.id for each in trial.problems}
            # A base that does not build has not said all that it would warn of.
            new = (
                [] if base.failed else new_warnings(warnings_of(base, moved), warnings_of(head, {}))
            )
            for finding in {each.id: each for each in map(of_warning, new)}.values():
                if finding.id not in known:
                    self._add(trial, stage, finding, head.log)
            return
        old = errors_of(base)
        errors = [each for each in errors_of(head) if each.id not in {one.id for one in old}]
        if not errors:
            trial.old_news = f"base does not build either: {old[0].title}"
            return
        # A whole build stops at whichever error comes first, so two logs of it do not compare.
        if base.failed and stage != "compile":
            trial.uncompared = f"base does not build, and head fails otherwise: {errors[0].title}"
            return
        trial.blamed = list(dict.fromkeys([*trial.blamed, *(each.id for each in errors)]))
        errors[0].detail = "\n".join(each.detail for each in errors[:_ERRORS_SHOWN])
        self._add(trial, stage, errors[0], head.log)

    def _add(self, trial: Trial, stage: Stage, finding: Finding, log: str) -> None:
        key = self.builder.context.artifacts.put(log.encode(errors="replace"))
        config = trial.config_to_boot or trial.config
        trial.problems.append(Problem(finding=finding, stage=stage, log=key, config=config))


def _shows_in_the_link(part: Part) -> bool:
    return part.language in ("kconfig", "makefile") or (
        part.language != "other" and part.deleted and not part.units
    )
