"""Finds changes whose effect no result and no written argument would show.

Each side of a function is reduced to such effects, in order, and the two lists are compared.
"""

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from testwright.kernel.change.declarations import declared
from testwright.kernel.change.edits import Edit
from testwright.kernel.change.flow import JUMPS, Step
from testwright.kernel.change.lexer import after_brackets, identifiers, is_name, words_of
from testwright.kernel.change.outline import Definition, Outline
from testwright.kernel.sides import SIDES, Side

_FREEING, _LOCKING = "what is freed", "locking"
# For each: the names that count anywhere, and those that count if the result is not used.
# That tells free_page() from free_space().
_UNSEEN_CALLS = {
    _FREEING: (
        r"__free|kref_(get|put)\w*|refcount_(inc|dec|add|sub)\w*",
        r"\w*free(?!z)\w*|_*put_(?!unaligned|user)\w+|(?!skb_put|nla_put)\w+_(put|get)"
        r"|[fdim]+put|mntput|get_(page|device|file|task_struct)|(\w+_)?(release|destroy)(_\w+)?",
    ),
    _LOCKING: (
        r"(scoped_)?guard|\w*trylock\w*|\w*(lock|down\w*)_(interruptible|killable)\w*",
        r"(\w*_)?(un)?lock(_\w+)?|(up|down)(_read|_write)?|smp_\w*mb\w*|(dma_)?[rw]?mb|barrier"
        r"|\w+_(en|dis)able(_\w+)?|local_irq_\w+",
    ),
    "device access": (
        r"_*(raw_)?(io)?write(\d+(be)?|s?[bwlq])(_relaxed|_rep)?|outs?[bwl](_p)?|wrmsr\w*"
        r"|(reg(map)?|i2c|spi|pci)_\w*(write|update|set_bits|clear_bits)\w*|memcpy_toio",
        r"(en|dis)able_irq\w*",
    ),
    "deferred work": (
        r"(queue|schedule|cancel|flush|mod)_\w*work\w*|(add|mod|del)_timer\w*|wake_up\w*",
        r"complete(_all)?|\w+_work(_sync)?|(\w+_)?(hr)?timer(_\w+)?|call_s?rcu|synchronize_\w+",
    ),
}
# kmemleak knows nothing of pages, ids and references.
_SCANNED = re.compile(r"k?v?free(_rcu|_sensitive|_const)?|kmem_cache_free|kfree_skb\w*")
# A second call does not wait for these.
_SHARED_OR_NO_LOCK = re.compile(r"(?<!rcu)_read|shared|srcu|mb|barrier|able")
_ASSIGNMENT = re.compile(r"([-+*/%|&^]|<<|>>)?=|\+\+|--")
_WRITES_FIRST_ARGUMENT = re.compile(
    r"WRITE_ONCE|rcu_assign_pointer|RCU_INIT_POINTER|mem(set|cpy|move)|str[sln]?(cpy|cat)"
    r"|v?s(c?n)?printf|bitmap_(zero|fill|set|clear|copy)|_*(this|raw)_cpu_(?!read|ptr)\w+"
)
_READS_ONLY = re.compile(
    r"\w*(read|cmp|empty|test_bit|likely)|sizeof|list_(first|last)\w*|lockdep_assert\w*"
)
_CONSTANT = re.compile(r"(static )?const [^*=]*=")
_ALLOCATION = re.compile(r"\w*(alloc|dup)\w*")
_DECLARATION = re.compile(
    r"(?!(return|goto|case|static(?! const)|extern) )[A-Za-z_]\w* (\* )*[A-Za-z_]"
)


class _Place(NamedTuple):
    """A variable, or one member of it or of what it points to."""

    name: str
    member: str

    def overlaps(self, other: "_Place") -> bool:
        whole = not (self.member and other.member)
        return self.name == other.name and (whole or self.member == other.member)


class _Effect(NamedTuple):
    why: str
    trace: object
    """All that decides what it does."""
    kind: str


def written_variables(code: str, variables: Collection[str]) -> list[str]:
    """Those that the code assigns to, or hands to something that could."""
    written = {each.name for each in _written(words_of(code))}
    return [name for name in variables if name in written]


class Watched(NamedTuple):
    """What the tests that ran a function would have noticed, beyond its results."""

    variables: Collection[str] = ()
    paths: bool = False
    """A path that keeps an exclusive lock, as the next call shows by a hang or a report."""
    frees: bool = False
    locks: bool = False


def changes_locking(edit: Edit, outlines: Mapping[Side, Outline]) -> bool:
    base, head = _both(edit, outlines)
    before, after = (set(_effects(function, (), Watched())) for function in (base, head))
    return any(each.kind == _LOCKING for each in before ^ after) or bool(
        _moved_across_lock(base, head)
    )


def unseen_effect(edit: Edit, outlines: Mapping[Side, Outline], watched: Watched) -> str:
    """For a function that both sides have."""
    base, head = _both(edit, outlines)
    harmless = {*watched.variables, *_constants(outlines["base"]), *_constants(outlines["head"])}
    before, after = (list(_effects(function, harmless, watched)) for function in (base, head))
    if before == after:
        return "" if watched.locks else _moved_across_lock(base, head)
    common = set(before) & set(after)
    differing = [each for each in after + before if each not in common]
    reordered = [b or a for a, b in itertools.zip_longest(before, after) if a != b]
    # A changed lock also shifts what follows it, so it is the better reason.
    return min(differing or reordered, key=lambda each: not each.kind).why


def _both(edit: Edit, outlines: Mapping[Side, Outline]) -> list[Definition]:
    return [
        next(f for f in outlines[side].functions if (f.first, f.last) == edit.on(side).span)
        for side in SIDES
    ]


def _constants(outline: Outline) -> list[str]:
    variables = (each for each in outline.definitions if each.kind == "variable")
    return [each.name for each in variables if _CONSTANT.match(each.code)]


def _effects(
    function: Definition, harmless: Collection[str], watched: Watched
) -> Iterator[_Effect]:
    steps = function.steps[1:]
    local = _locals(function)
    sources: dict[str, list[tuple[_Place, Step]]] = {}
    for step in steps:
        for place in _written(step.words):
            if place.name in local:
                sources.setdefault(place.name, []).append((place, step))
    inputs_of = functools.cache(lambda places: _inputs(places, sources))
    jumps: list[tuple[str, ...]] = []
    holds_something = False
    for step in steps:
        found = [
            (f"it changes a call of {call[0]}(), and {what} is not compared", call, what)
            for what, call in _unseen_calls(step.words)
        ]
        found += [
            (f"it changes how {name} is written, which is not compared", step.words, "")
            for name, _ in _written(step.words)
            if name not in local and name not in harmless and not found
        ]
        for why, words, what in found:
            takes_values = what not in (_FREEING, _LOCKING)
            inputs = takes_values and inputs_of(frozenset(_named(words)))
            if (
                watched.locks
                if what == _LOCKING
                else watched.frees and _SCANNED.fullmatch(words[0])
            ):
                continue
            if what == _LOCKING and watched.paths and not _SHARED_OR_NO_LOCK.search(words[0]):
                yield _Effect(why, words, what)
            else:
                yield _Effect(why, (words, step.around, tuple(jumps), inputs), what)
                jumps = []
        holds_something = holds_something or bool(found or any(map(_ALLOCATION.match, step.words)))
        # A way out, or a way in, decides whether the next effect undoes an earlier one.
        if holds_something and (step.words[0] in JUMPS or step.words[-1] == ":"):
            jumps.append(step.words[:1] if step.words[0] == "return" else step.words)


def _inputs(places: Collection[_Place], sources: Mapping[str, list[tuple[_Place, Step]]]) -> int:
    """A digest of the statements that compute some local variables."""
    found: dict[_Place, list[Step]] = {}
    pending = list(places)
    while pending:
        if (place := pending.pop()).name in sources and place not in found:
            found[place] = [step for each, step in sources[place.name] if each.overlaps(place)]
            pending += {each for step in found[place] for each in _named(step.words)}
    return hash(tuple((s.words, s.around) for place in sorted(found) for s in found[place]))


def _named(words: Sequence[str]) -> Iterator[_Place]:
    padded = ["", *words, "", ""]
    for index, name in enumerate(words, 1):
        if is_name(name) and padded[index - 1] not in (".", "->"):
            yield _place_at(padded, index)


def _place_at(words: Sequence[str], index: int) -> _Place:
    return _Place(words[index], words[index + 2] if words[index + 1] in (".", "->") else "")


def _moved_across_lock(base: Definition, head: Definition) -> str:
    before, after = _lock_sections(base), _lock_sections(head)
    for words, sections in after.items():
        if len(before.get(words, ())) == len(sections) and before[words] != sections:
            return f"it moves a statement across a lock, and {_LOCKING} is not compared"
    return ""


def _lock_sections(function: Definition) -> dict[tuple[str, ...], list[int]]:
    """For each statement, how many locking calls stand above each copy of it."""
    sections: dict[tuple[str, ...], list[int]] = {}
    passed = 0
    for step in function.steps[1:]:
        sections.setdefault(step.words, []).append(passed)
        passed += sum(what == _LOCKING for what, _ in _unseen_calls(step.words))
    return sections


def _unseen_calls(words: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for place, (name, following) in enumerate(itertools.pairwise(words)):
        if following != "(" or not is_name(name):
            continue
        end = after_brackets(words, place + 1)
        # A member such as ops->release counts too.
        unused = words[end:] == (";",) and all(
            word in ("->", ".", "(", "void", ")") or is_name(word) for word in words[:place]
        )
        for what, (always, if_unused) in _UNSEEN_CALLS.items():
            if re.fullmatch(always, name) or (unused and re.fullmatch(if_unused, name)):
                # The second brackets of guard(mutex)(&lock).
                yield what, words[place : len(words) if name == "guard" else end]
                break


def _locals(function: Definition) -> set[str]:
    names = identifiers(function.head)
    for step in function.steps[1:]:
        words = list(step.words)
        if words[0] == "for" and ";" in words:
            words = words[2 : words.index(";")]
        start = " ".join(words[:6])
        if _DECLARATION.match(start) or re.match(r"[A-Z_]+ \(|_*typeof", start):
            names.update(declared(words)[1])
    return names


def _written(words: Sequence[str]) -> Iterator[_Place]:
    padded = ["", "", "", *words, ""]
    for place, name in enumerate(words, 3):
        call, opening, previous = padded[place - 3 : place]
        if not is_name(name) or previous in (".", "->"):
            continue
        end = place + 1
        while end < len(padded) - 2 and padded[end] in ("[", ".", "->"):
            end = after_brackets(padded, end) if padded[end] == "[" else end + 2
        following = padded[min(end, len(padded) - 1)]
        if (opening, previous, following) == ("(", "*", ")"):
            following = padded[end + 1]
        handed = previous == "&" and opening in ("(", ",") and not _READS_ONLY.fullmatch(call)
        if (
            _ASSIGNMENT.fullmatch(following)
            or previous in ("++", "--")
            or (handed and following != "(")
            or (previous == "(" and _WRITES_FIRST_ARGUMENT.fullmatch(opening))
        ):
            yield _place_at(padded, place)
