"""Expands make's text for all configurations at once: each word comes with its condition.

`$(CONFIG_X)` is the word y under the condition X, so built-in and modular are not told apart.
Nothing is run: `$(shell)` and `$(call)`, which probe the toolchain, are taken to answer y.
"""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from testwright.kernel.options.expression import Expression, negate
from testwright.kernel.options.logic import all_of, any_of


class Word(NamedTuple):
    text: str
    condition: Expression = "y"


Lookup = Callable[[str], list[Word]]

# Text such as `$(A)$(B)$(C)` multiplies its spellings; real object names have a handful.
_MOST_SPELLINGS = 64
_FUNCTION = re.compile(r"([a-z-]+)\s+(.*)", re.DOTALL)
_PATH_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "abspath": str,
    "basename": lambda path: posixpath.splitext(path)[0],
    "dir": lambda path: (posixpath.dirname(path) or ".") + "/",
    "notdir": posixpath.basename,
    "realpath": str,
    "sort": str,
    "strip": str,
    "wildcard": str,
}


def split_outside_brackets(text: str, separators: str, limit: int = -1) -> list[str]:
    parts: list[str] = []
    depth = start = 0
    for match in re.finditer(f"[(){{}}{separators}]", text):
        if match[0] in "({":
            depth += 1
        elif match[0] in ")}":
            depth -= 1
        elif depth == 0 and len(parts) != limit:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def under(condition: Expression, words: Iterable[Word]) -> list[Word]:
    if condition == "y":
        return list(words)
    narrowed = (Word(word.text, all_of(condition, word.condition)) for word in words)
    return [word for word in narrowed if word.condition != "n"]


def merged(words: Iterable[Word]) -> dict[str, Expression]:
    """Each distinct text, and when it is there."""
    conditions: dict[str, list[Expression]] = {}
    for word in words:
        conditions.setdefault(word.text, []).append(word.condition)
    return {text: any_of(*each) for text, each in conditions.items()}


def nonempty(words: Iterable[Word]) -> Expression:
    return any_of(*(word.condition for word in words))


def spellings(words: list[Word]) -> list[Word]:
    """The values of something that is at most one word, the empty value included."""
    words = words[:_MOST_SPELLINGS]
    empty = negate(nonempty(words))
    return words if empty == "n" else [*words, Word("", empty)]


def expand(text: str, lookup: Lookup) -> list[Word]:
    if "$" not in text:
        return [Word(word) for word in text.split()]
    words: list[Word] = []
    for chunk in filter(None, split_outside_brackets(text, r"\s")):
        first, *others = _pieces(chunk, lookup)
        for piece in others:
            first = _combine(spellings(first), spellings(piece), str.__add__)
        words += (word for word in first if word.text)
    return words


def _combine(lefts: list[Word], rights: list[Word], join: Callable[[str, str], str]) -> list[Word]:
    return [
        Word(join(left.text, right.text), right.condition)
        for left in lefts
        for right in under(left.condition, rights)
    ]


def _pieces(chunk: str, lookup: Lookup) -> Iterator[list[Word]]:
    """The literal stretches and the references of text that has no space outside brackets."""
    depth = start = 0
    for match in re.finditer(r"\$?[({]|[)}]", chunk):
        if depth == 0:
            if match[0][0] == "$":
                if match.start() > start:
                    yield [Word(chunk[start : match.start()])]
                depth, start = 1, match.end()
            continue
        depth += -1 if match[0] in ")}" else 1
        if depth == 0:
            yield _reference(chunk[start : match.start()], lookup)
            start = match.end()
    if depth or start < len(chunk):
        yield [Word(chunk[start:])]


def _reference(inside: str, lookup: Lookup) -> list[Word]:
    if call := _FUNCTION.fullmatch(inside):
        return _function(call[1], call[2], lookup)
    name, *substitution = split_outside_brackets(inside, ":=", 2)
    words = [w for each in expand(name, lookup) for w in under(each.condition, lookup(each.text))]
    if len(substitution) < 2:
        return words
    old, new = (part if "%" in substitution[0] else f"%{part}" for part in substitution)
    return _replace(_patsubst, expand(old, lookup), expand(new, lookup), words)


def _function(name: str, text: str, lookup: Lookup) -> list[Word]:
    if name in ("call", "shell"):
        return [Word("y")]
    texts = split_outside_brackets(text, ",")
    match name, [expand(argument, lookup) for argument in texts]:
        case _, [words] if name in _PATH_FUNCTIONS:
            return [Word(_PATH_FUNCTIONS[name](word.text), word.condition) for word in words]
        case "addprefix", [prefix, words]:
            return _combine(spellings(prefix), words, str.__add__)
        case "addsuffix", [suffix, words]:
            return _combine(words, spellings(suffix), str.__add__)
        case "subst", [old, new, words]:
            return _replace(str.replace, old, new, words)
        case "patsubst", [old, new, words]:
            return _replace(_patsubst, old, new, words)
        case "filter", [patterns, words]:
            return [w for word in words for w in under(_matched(word.text, patterns), [word])]
        case "filter-out", [patterns, words]:
            return [
                w for word in words for w in under(negate(_matched(word.text, patterns)), [word])
            ]
        case "findstring", [needles, words]:
            found = _combine(needles, words, lambda needle, word: needle * (needle in word))
            return [word for word in found if word.text]
        case "if", [test, then, *otherwise]:
            chosen = nonempty(test)
            return under(chosen, then) + under(negate(chosen), itertools.chain(*otherwise))
        case "and", [*tests, last]:
            return under(all_of(*map(nonempty, tests)), last)
        case "or", choices:
            result: list[Word] = []
            for choice in choices:
                result += under(negate(nonempty(result)), choice)
            return result
        case "foreach", [[variable], items, _]:
            return [
                word
                for item in items
                for word in under(
                    item.condition, _bound(texts[2], variable.text, item.text, lookup)
                )
            ]
    return []


def _bound(body: str, variable: str, value: str, lookup: Lookup) -> list[Word]:
    body = body.replace(f"${variable}", value) if len(variable) == 1 else body
    return expand(body, lambda name: [Word(value)] if name == variable else lookup(name))


def _replace(
    replace: Callable[[str, str, str], str], olds: list[Word], news: list[Word], words: list[Word]
) -> list[Word]:
    return [
        Word(replace(word.text, old.text, new.text), word.condition)
        for old in spellings(olds)
        for new in under(old.condition, spellings(news))
        for word in under(new.condition, words)
    ]


def _stem(text: str, pattern: str) -> str | None:
    prefix, wildcard, suffix = pattern.partition("%")
    if not wildcard:
        return "" if text == pattern else None
    rest = text.removeprefix(prefix)
    return rest.removesuffix(suffix) if text.startswith(prefix) and rest.endswith(suffix) else None


def _patsubst(text: str, pattern: str, replacement: str) -> str:
    stem = _stem(text, pattern)
    return text if stem is None else replacement.replace("%", stem, 1)


def _matched(text: str, patterns: list[Word]) -> Expression:
    return nonempty(pattern for pattern in patterns if _stem(text, pattern.text) is not None)
