"""A check's step: aims programs at what direct calls left untested."""

import contextlib
import functools
import time
from collections.abc import Callable, Mapping, Sequence

from testwright.errors import SubjectError
from testwright.kernel.build.builder import Builder
from testwright.kernel.change.outline import Outline
from testwright.kernel.change.side_effects import changes_locking
from testwright.kernel.execute.instrument import Instrumented
from testwright.kernel.execute.machine import Userland
from testwright.kernel.execute.meter import Lines, Meter
from testwright.kernel.judge.facts import Facts
from testwright.kernel.judge.reach import Need
from testwright.kernel.judge.unsettled import RIGHTS, unsettled
from testwright.kernel.programs.library import Library, is_users, open_library
from testwright.kernel.routes.mentions import constants_in
from testwright.kernel.routes.signatures import read_signatures
from testwright.kernel.scenes.stored import stored_scenes
from testwright.kernel.sides import SIDES, Side
from testwright.kernel.stress.aim import NEAR, Aim, Span
from testwright.kernel.stress.campaign import Campaign, Effort, Quest
from testwright.kernel.stress.lab import Lab
from testwright.kernel.stress.proposed import proposed_programs
from testwright.kernel.stress.record import Stress
from testwright.kernel.stress.rig import InterpreterRefused
from testwright.kernel.stress.setups import setup_witnesses

_MOST_STARTS = 24
_CALLS_NAMED = 4
_LINES_ABOVE = 12


def stress(
    builder: Builder,
    facts: Facts,
    built: Instrumented,
    userland: Userland,
    effort: Effort,
    campaign: Callable[[Lab, Quest], None] | None = None,
) -> Stress:
    """`campaign` takes the place of a check's own, once the scenes are set."""
    sides = facts.execution.setups.sides
    result = Stress(seed=effort.seed, recipes={side: built.recipes[side] for side in sides})
    sources = {side: builder.source(facts.change.snapshot(side)) for side in SIDES}
    needs = unsettled(facts, sources, everything=effort.persist) if sides else {}
    result.edits = list(needs)
    if not needs:
        return result
    if not effort.budget:
        result.ran_out = True
        return result
    started = time.monotonic()
    builder.context.progress("Finding the system calls that reach the change")
    plain_base = facts.execution.setups.recipes["base"] if "base" in sides else None
    with contextlib.ExitStack() as stack:
        try:
            library = library_for(builder, facts, needs, result)
            builder.context.progress("Setting the scene")
            lab = Lab(builder, library, userland, plain_base, result, stack)
            result.unset_scenes = lab.rigs["head"].stage.failed
            result.seconds["scenes"] = round(time.monotonic() - started, 3)
            alike = setup_witnesses(lab)
            if alike and campaign:
                campaign(lab, quest_for(builder, facts, needs))
            elif alike:
                model = None if effort.persist else builder.context.model
                Campaign(lab, quest_for(builder, facts, needs), effort).run(
                    functools.partial(proposed_programs, model, lab, facts, sources)
                    if model
                    else None
                )
        except (SubjectError, InterpreterRefused) as obstacle:
            result.obstacle = f"programs could not be run to the end: {obstacle.cause}"
    return result


def library_for(
    builder: Builder, facts: Facts, needs: Mapping[int, Sequence[Need]], result: Stress
) -> Library:
    change, setups = facts.change, facts.execution.setups
    starts = [
        (need.span.file, need.function)
        for each in needs.values()
        for need in each
        if need.side == "head"
    ]
    starts += [(change.edits[i].file, change.edits[i].name) for i in needs if change.edits[i].name]
    library = open_library(
        builder,
        setups.recipes["head"],
        stored_scenes(builder.context.artifacts, change.scenes),
        list(dict.fromkeys(starts))[:_MOST_STARTS],
        start=setups.recipes["base" if "base" in facts.survey.setups.sides else "head"],
        more_files=[place.source for place in facts.survey.measured["head"].values()],
    )
    head = builder.source(change.revision.head)
    for need in (need for each in needs.values() for need in each if need.side == "head"):
        lines = head.text(need.span.file).split("\n")
        for line, *_ in need.obligations:
            above = lines[max(line - _LINES_ABOVE, need.span.first) - 1 : line]
            names = constants_in(" ".join(reversed(above)))
            library.nearby += [name for name in names if name in library.constants.values]
    library.nearby = list(dict.fromkeys(library.nearby))[:_MOST_STARTS]
    library.routes.constants = list(dict.fromkeys(library.nearby + library.routes.constants))
    hops = library.routes.calls
    result.calls_on_the_way = sorted(
        hops.keys() & library.signatures.keys(), key=lambda name: (hops[name], name)
    )[:_CALLS_NAMED]
    if "base" in setups.sides:
        base = builder.source(change.revision.base)
        files = {change.path_on("base", each.file) for each in library.signatures.values()}
        both = [path for path in {*files, *change.files} if path in base and path.endswith(".c")]
        old = read_signatures(base, both, builder.options.machine.kernel)
        result.new_calls = sorted(library.signatures.keys() - old.keys())
    result.notes += [
        f"The scene {scene.name} has an example that was left out: {why}."
        for scene in library.scenes
        if is_users(scene)
        for why in library.left_out.get(scene.name, [])[:3]
    ]
    return library


def quest_for(builder: Builder, facts: Facts, needs: Mapping[int, Sequence[Need]]) -> Quest:
    change, survey, sides = facts.change, facts.survey, facts.execution.setups.sides
    everything = [need for each in needs.values() for need in each]
    aim = Aim(lines={side: {} for side in sides}, spans={side: [] for side in sides})
    for need in everything:
        aim.lines[need.side].setdefault(need.span.file, set()).update(
            each.line for each in need.obligations
        )
        aim.spans[need.side].append(need.span)
        text = builder.source(change.snapshot(need.side)).text(need.span.file).split("\n")
        aim.checks_rights |= any(
            RIGHTS.search(each)
            for line, *_ in need.obligations
            for each in text[max(line - 1 - NEAR, 0) : line + NEAR]
        )

    @functools.cache
    def outline(side: Side, file: str) -> Outline:
        return Outline(builder.source(change.snapshot(side)).text(file))

    changes_locks = False
    for edit in (change.edits[index] for index in needs):
        for side in sides if edit.kind == "function" else ():
            # Where lines were only added or only deleted, the other side has none of its own.
            lines = edit.on(side)
            if lines.span and not lines.text:
                near = edit.line or 0
                start = (edit.head if edit.head.text else edit.base).span or lines.span
                aim.lines[side].setdefault(lines.file, set()).add(
                    min(lines.span[0] + near - start[0], lines.span[1])
                )
                aim.spans[side].append(Span(lines.file, *lines.span))
        if edit.kind == "function" and edit.base.span and edit.head.span:
            changes_locks |= changes_locking(
                edit, {side: outline(side, edit.on(side).file) for side in SIDES}
            )

    def is_covered(ran: Lines) -> bool:
        return all(
            obligation.met_by & ran[need.side].get(need.span.file, set())
            for need in everything
            for obligation in need.obligations
            if obligation.met_by
        )

    return Quest(
        aim=aim,
        meters={side: Meter(builder, survey.objects(side), survey.files(change)) for side in sides},
        is_covered=is_covered,
        traceable=all(needs.values()),
        adds_a_free=any(
            "free" in line for i in needs for line in change.edits[i].head.text.values()
        ),
        changes_locks=changes_locks,
    )
