"""C expressions as sums, so that `NAME_MAX + 1` compares with `NAME_MAX` whatever that is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testwright.kernel.change.lexer import NESTING, after_brackets, split_words
from testwright.kernel.generate.mining import Constants

Words = tuple[str, ...]

_DEEPEST = 12
_BYTES = {"char": 1, "bool": 1, "short": 2, "int": 4}
_SIZED = re.compile(r"(?:__)?(?:[us]|[lb]e|u?int|u_int)(8|16|32|64)(?:_t)?")
_TYPE_WORD = re.compile(rf"{_SIZED.pattern}|\w+_t|unsigned|long|int|char|void|struct|const")
_LOOSER_THAN_A_SUM = {"<<", ">>", "&", "|", "^", "?", "<", ">", "==", "!=", "&&", "||", "="}
_CONSTANT = re.compile(r"[A-Z_][A-Z\d_]*|sizeof\b.*|(ARRAY_SIZE|offsetof) \(.*\)")


@dataclass(frozen=True)
class Amount:
    number: int = 0
    terms: Mapping[Words, int] = field(default_factory=dict)
    """How many times each unknown is added."""

    def __add__(self, other: "Amount") -> "Amount":
        terms = {
            each: self.terms.get(each, 0) + other.terms.get(each, 0)
            for each in [*self.terms, *other.terms]
        }
        return Amount(self.number + other.number, {k: v for k, v in terms.items() if v})

    def __sub__(self, other: "Amount") -> "Amount":
        return self + other.times(-1)

    def times(self, factor: int) -> "Amount":
        terms = {each: count * factor for each, count in self.terms.items() if factor}
        return Amount(self.number * factor, terms)

    @property
    def variables(self) -> list[Words]:
        """The unknowns that only the running kernel knows."""
        return [each for each in self.terms if not _CONSTANT.fullmatch(" ".join(each))]


def bare(words: Sequence[str]) -> Words:
    """Without the brackets around it, and without casts."""
    while words and words[0] == "(":
        end = after_brackets(words, 0)
        if end == len(words):
            words = words[1:-1]
        elif _TYPE_WORD.fullmatch(words[1]) and len(_signed_parts(words[end:])) == 1:
            words = words[end:]
        else:
            break
    return tuple(words)


def call_of(words: Words) -> tuple[str, list[Words]]:
    """The name and the arguments, if all of it is one call."""
    if words[1:2] == ("(",) and after_brackets(words, 1) == len(words):
        return words[0], [tuple(each) for each in split_words(words[2:-1], ",")]
    return "", []


def outermost(words: Sequence[str]) -> list[tuple[int, str]]:
    """The words outside brackets, with their places."""
    found, depth = [], 0
    for place, word in enumerate(words):
        if not depth and word not in NESTING:
            found.append((place, word))
        depth += NESTING.get(word, 0)
    return found


def is_product(parts: Sequence[Sequence[str]]) -> bool:
    """Of the parts between stars. In `*p` and `sizeof *p` the star multiplies nothing."""
    return all(part and part[-1] != "sizeof" for part in parts)


def shown(words: Sequence[str]) -> str:
    return re.sub(r" (?=[]),.[(]|->)|(?<=[(.[]) |(?<=->) |(?<=^[&*]) ", "", " ".join(words))


def _signed_parts(words: Sequence[str]) -> list[tuple[int, Words]]:
    cuts = [place for place, word in outermost(words) if place and word in "+-"]
    parts = [tuple(words[a:b]) for a, b in zip([0, *cuts], [*cuts, len(words)], strict=True)]
    return [(-1 if p[:1] == ("-",) else 1, p[p[:1] in (("+",), ("-",)) :]) for p in parts]


class Amounts:
    """Reads the expressions of one function."""

    def __init__(self, macros: Mapping[str, str]) -> None:
        self._constants = Constants(macros)
        self._types: dict[Words, set[Words]] = {}

    def note_type(self, expression: Words, kind: Words) -> None:
        self._types.setdefault(expression, set()).add(kind)

    def type_of(self, expression: Words) -> Words:
        """Empty if it is not known, or if two blocks declare the name differently."""
        kinds = self._types.get(expression, set())
        return next(iter(kinds)) if len(kinds) == 1 else ()

    def count_of(self, array: Words) -> Amount | None:
        """A length of 0 or 1 is the old way to write a flexible array."""
        kind = self.type_of(array)
        if kind.count("[") != 1 or kind[-1] != "]" or kind[-2] == "[":
            return None
        count = self.of(kind[kind.index("[") + 1 : -1])
        return count if count.terms or count.number > 1 else None

    def element_bytes(self, array: Words) -> int | None:
        kind = self.type_of(array)
        element = kind[: kind.index("[")] if "[" in kind else kind[:-1] if "*" in kind[-1:] else ()
        return _bytes_of(element)

    def bytes_of(self, array: Words) -> Amount | None:
        count, each = self.count_of(array), self.element_bytes(array)
        return count.times(each) if count and each else None

    def of(self, words: Sequence[str], depth: int = 0) -> Amount:
        words = bare(words)
        if (value := self._constants.value(" ".join(words))) is not None:
            return Amount(value)
        unknown = Amount(0, {words: 1})
        if depth > _DEEPEST or any(w in _LOOSER_THAN_A_SUM for _, w in outermost(words)):
            return unknown
        if (parts := _signed_parts(words)) != [(1, words)]:
            return sum((self.of(part, depth + 1).times(sign) for sign, part in parts), Amount())
        if len(factors := split_words(words, "*")) == 2 and is_product(factors):
            left, right = (self.of(each, depth + 1) for each in factors)
            if "/" not in words and "%" not in words and not (left.terms and right.terms):
                return right.times(left.number) if right.terms else left.times(right.number)
        match call_of(words):
            case "ARRAY_SIZE", [array]:
                return self.count_of(array) or unknown
            case "sizeof", [operand]:
                plain = _bytes_of(operand)
                return Amount(plain) if plain else self.bytes_of(operand) or unknown
        return unknown


def _bytes_of(kind: Words) -> int | None:
    if not kind or not all(map(str.isidentifier, kind)) or "long" in kind:
        return None
    if sized := _SIZED.fullmatch(kind[-1]):
        return int(sized[1]) // 8
    return next((size for name, size in _BYTES.items() if name in kind), None)
