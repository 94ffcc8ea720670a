"""The rules for checks, stress tests, coverage and the agents."""

from typing import Any

from testwright.catalogue.planner.draft import CHANGE_FIELDS, Draft
from testwright.catalogue.planner.kernel_phrases import PATCH_FILE, Reading, read
from testwright.catalogue.planner.text import NotUnderstood, anywhere, reveal

_AGENTS = ("analyzer", "generator", "validator")
_SOURCE_FILE = r"\.[ch](?::\w+)?$"
_SOURCE_FIELDS = {"kernel_stress": "targets", "kernel_fuzz": "targets", "kernel_coverage": "paths"}


def understand(clause: str, draft: Draft) -> bool:
    reading = read(clause, clause)
    tools = _tools(reading.aims)
    if not tools:
        return False
    last = draft.steps[-1].tool if draft.steps else None
    names_nothing = not (reading.places or reading.given or reading.uncommitted)
    if names_nothing and last in _AGENTS[:-1] and reading.aims & {"generate", "validate"}:
        # "analyze it, then generate tests, then validate them"
        tools = _AGENTS[_AGENTS.index(last) + 1 : 3 if "validate" in reading.aims else 2]
    else:
        given = arguments(reading, tools[0], draft)
        if tools[0] == "analyzer" and any(step.tool == "analyzer" for step in draft.steps):
            given["team"] = f"team-{len(draft.steps) + 1}"  # or the two would hear each other
        draft.add(tools[0], given, reveal(clause))
        tools = tools[1:]
    for agent in tools:
        draft.add(agent, {}, f"Hand it to the {agent}", input_from=len(draft.steps))
    return True


def arguments(reading: Reading, tool: str, draft: Draft) -> dict[str, Any]:
    """What the tool does not take is left in, for validation to refuse."""
    _sort_places(reading, tool)
    given = reading.given
    change = given.keys() & {*CHANGE_FIELDS, "paths"}
    if reading.uncommitted and change - {"paths", "base"}:
        raise NotUnderstood(reading.clause, "it names more than one change")
    means_the_last = reading.refers_back or ("tree" not in given and tool != "kernel_run")
    if means_the_last and not (change or reading.uncommitted):
        if draft.change is None:
            raise NotUnderstood(reading.clause, "name the change and the tree")
        given |= draft.change
    tree = given.pop("tree", draft.tree)
    if tree is None:
        raise NotUnderstood(reading.clause, "name the tree, as with 'in ~/linux'")
    return {"tree": tree, **given}


def _tools(aims: set[str]) -> tuple[str, ...]:
    if special := aims & {"stress", "fuzz", "coverage"}:
        # Stressing gives a verdict too, but coverage is no answer to a check.
        alone = aims == {"coverage"} or aims <= {"stress", "check"} or aims <= {"fuzz", "check"}
        return (f"kernel_{min(special)}",) if alone else ()
    if "agents" in aims or (aims & {"analyze", "generate"} and aims & {"validate", "check"}):
        return _AGENTS
    if "generate" in aims:
        return _AGENTS[:2]
    return _AGENTS[:1] if "analyze" in aims else ("kernel_check",) if aims else ()


def _sort_places(reading: Reading, tool: str) -> None:
    given, others = reading.given, []
    for preposition, word in reading.places:
        if anywhere(PATCH_FILE, word) and preposition not in ("against", "on top of", "onto"):
            given.setdefault("patches", []).append(word)
        elif anywhere(_SOURCE_FILE, word):
            if tool not in _SOURCE_FIELDS:
                raise NotUnderstood(reading.clause, f"{word} is neither a patch nor a tree")
            given.setdefault(_SOURCE_FIELDS[tool], []).append(word)
        else:
            others.append((preposition, word))
    # "coverage of fs/proc" names a folder of the tree, where the tree is known already.
    if others and "tree" not in given and not _is_in_the_tree(others, tool):
        tree = max(others, key=_likeness_to_a_tree)
        others.remove(tree)
        given["tree"] = tree[1]
    for preposition, word in others:
        if preposition == "against" and not _is_anchored(word) and "patches" not in given:
            reading.state(base=word)
        elif preposition not in ("", "of", "for", "with"):
            raise NotUnderstood(
                f"{preposition} {word}", "one request takes one change and one tree"
            )
        else:
            field = "paths" if tool == "kernel_coverage" and preposition != "with" else "patches"
            given.setdefault(field, []).append(word)


def _is_in_the_tree(places: list[tuple[str, str]], tool: str) -> bool:
    return tool == "kernel_coverage" and all(
        preposition in ("", "of", "for") and not _is_anchored(word) for preposition, word in places
    )


def _likeness_to_a_tree(place: tuple[str, str]) -> tuple[bool, ...]:
    preposition, word = place
    return preposition == "in", _is_anchored(word), preposition not in ("", "of", "for", "with")


def _is_anchored(word: str) -> bool:
    return word.startswith(("~", ".", "/"))
