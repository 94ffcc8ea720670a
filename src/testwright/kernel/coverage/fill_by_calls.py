"""Fills gaps with KUnit suites that call the files' public functions."""

import contextlib
import itertools
import posixpath
from collections.abc import Generator, Iterator
from importlib import resources
from typing import NamedTuple

import jinja2

from testwright.environments import clock
from testwright.errors import InfrastructureError, SubjectError
from testwright.formats.names import listed
from testwright.kernel.build.recipe import digest
from testwright.kernel.change.outline import Outline
from testwright.kernel.coverage.filling import Filling
from testwright.kernel.coverage.meter import metered
from testwright.kernel.execute.explore import Explorer
from testwright.kernel.execute.machine import CallRefused, booted
from testwright.kernel.generate import kunit
from testwright.kernel.generate.interface import NotCallable
from testwright.kernel.generate.target import Target
from testwright.kernel.generate.thunks import thunk
from testwright.kernel.generate.trial import Trial
from testwright.kernel.survey.describe import describe_function
from testwright.kernel.survey.probe import Probe, probe_unit
from testwright.kernel.survey.targets import MOST_TARGETS
from testwright.kernel.survey.units import built_units


class _Suite(NamedTuple):
    name: str
    target: Target
    source: str


def fill_by_calls(filling: Filling, seconds: float) -> float:
    """Returns how long it searched. No function is begun after `seconds`."""
    with contextlib.closing(_targets(filling)) as found:
        targets = list(itertools.islice(found, MOST_TARGETS))
    # A wrong guess at a pointer ends in a fault, and faults eat the budget.
    targets.sort(key=lambda target: sum(each.is_pointer for each in target.interface.parameters))
    spent = 0.0
    try:
        if targets:
            suites, spent = _explore(filling, targets, seconds)
            _try_out(filling, suites)
    except SubjectError as failure:  # the same kernel has built and booted without these additions
        filling.result.notes.append(f"With generated calls added, {failure}.")
    return spent


def _targets(filling: Filling) -> Generator[Target, None, None]:
    builder, subject = filling.builder, filling.subject
    source = builder.source(subject.plain.source)
    wanted = {
        file: functions
        for file, functions in filling.open_functions().items()
        if functions and subject.units[file] in source
    }
    if not wanted:
        return
    builder.context.progress("Looking for functions to call")
    with builder.objects_folder(subject.plain) as build:
        units = built_units(build, [], builder.context.settings.sandbox)
    with builder.workspace(subject.plain, start=subject.plain) as workspace:
        for file, functions in wanted.items():
            unit, names = subject.units[file], {each.name for each in functions}
            outlines = {path: Outline(source.text(path)) for path in (unit, file)}
            try:
                probe = probe_unit(workspace, units[unit], outlines, names)
            except InfrastructureError as error:
                filling.result.notes.append(f"Nothing in {file} was called: {error.cause}.")
            else:
                yield from _callable(probe, file, probe.with_users(names, "function"))


def _callable(probe: Probe, file: str, leading_to_gaps: set[str]) -> Iterator[Target]:
    """A test must stay true: so no static function, no made-up struct, and something to expect."""
    for place, function in probe.definitions("function"):
        if place == file and function.name in leading_to_gaps:
            with contextlib.suppress(NotCallable):
                target = describe_function(
                    probe.unit.source, {"head": probe}, function.name, [], changed=True
                )
                made_up = any(each.partial for each in target.interface.parameters)
                if target.interface.has_output and not (target.private or made_up):
                    yield target


def _explore(filling: Filling, targets: list[Target], seconds: float) -> tuple[list[_Suite], float]:
    builder, notes = filling.builder, filling.result.notes
    thunks: dict[str, str] = {}
    for target in targets:
        thunks[target.unit] = thunks.get(target.unit, "") + thunk(target, "head")
    kernel = builder.kernel(filling.subject.recipe.plus(thunks), "the kernel with entry points")
    suites = []
    with booted(builder.context, kernel, filling.userland) as machine:
        started = clock.now()
        for done, target in enumerate(targets):
            if clock.now() - started > seconds:
                left = [each.name for each in targets[done:]]
                notes.append(f"The budget ran out before these were called: {listed(left)}.")
                break
            builder.context.progress(f"Calling {target.name}()")
            with contextlib.suppress(CallRefused):
                if trials := Explorer({"head": machine}, target).explore().kept:
                    suites.append(_suite(target, trials))
        return suites, clock.now() - started


def _suite(target: Target, trials: list[Trial]) -> _Suite:
    mark = digest(target.key, [each.case for each in trials])[:6]
    name = f"{target.name.lower().lstrip('_')}_{mark}"
    purpose = (
        f"KUnit tests for {target.name}(), generated by Testwright. "
        "The expected values are what it answered when they were written."
    )
    return _Suite(name, target, kunit.render(target, name, trials, purpose))


def _try_out(filling: Filling, suites: list[_Suite]) -> None:
    if not suites:
        return
    added: dict[str, str] = {}
    text = resources.files(__package__).joinpath("suite_inclusion.c.j2").read_text()
    inclusion = jinja2.Template(text, keep_trailing_newline=True)
    for name, target, source in suites:
        unit, file = target.unit, kunit.file_name(name)
        added[posixpath.join(posixpath.dirname(unit), file)] = source
        added[unit] = added.get(unit, "") + inclusion.render(target=target, suite=name, file=file)
    subject = filling.subject.model_copy(update={"recipe": filling.subject.recipe.plus(added)})
    with metered(filling.builder, subject, filling.userland, filling.library) as meter:
        for name, _, source in suites:
            filling.offer(kunit.file_name(name), source, meter.suite(name, "generated"))
    filling.result.notes += meter.notes
