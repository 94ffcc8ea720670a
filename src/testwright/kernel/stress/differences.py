"""What two runs of a program disagree on, less what varies by itself."""

import errno
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from testwright.kernel.programs.layout import lay_out
from testwright.kernel.programs.program import WORD, Data, Number, Program, Use
from testwright.kernel.programs.traits import gives_an_id
from testwright.kernel.stress.attempt import Answer, Run

RESULT, TEXT, REST = "result", "text", "rest"
Key = str | int
"""One of those, or the offset of a word in the call's memory."""
Values = dict[Key, int | bytes | None]
AN_ID = 2**63
_PRINTABLE = re.compile(rb"[\t\n\r -~]{6,}")
_SHOWN_WORDS = 4


class Difference(NamedTuple):
    call: int
    keys: frozenset[Key]


class Noise:
    """Learns the places that differ between two runs on the base: addresses, times and ids."""

    def __init__(self) -> None:
        self._masks: dict[Hashable, set[Key]] = {}

    def learn(self, program: Program, one: Run, other: Run) -> None:
        for call, keys in differences(program, one, other):
            # A call that fails in one run alone says nothing about its output in other programs.
            failed = any(call >= len(r.answers) or r.answers[call].result < 0 for r in (one, other))
            if failed:
                return
            self.mask(program, Difference(call, keys))

    def mask(self, program: Program, difference: Difference) -> None:
        self._masks.setdefault(kind_of(program, difference.call), set()).update(difference.keys)

    def first_difference(self, program: Program, base: Run, head: Run) -> Difference | None:
        for call, keys in differences(program, base, head):
            ended = call >= min(len(base.answers), len(head.answers))
            if ended or (base.answers[call].result < 0) != (head.answers[call].result < 0):
                return Difference(call, keys)
            if rest := keys - self._masks.get(kind_of(program, call), set()):
                return Difference(call, rest)
        return None


def differences(program: Program, one: Run, other: Run) -> Iterator[Difference]:
    pairs = list(zip(one.answers, other.answers, program.calls, strict=False))
    for index, (mine, theirs, _) in enumerate(pairs):
        if (mine.result, *mine[2:5]) != (theirs.result, *theirs[2:5]):
            left, right = values_of(program, index, one), values_of(program, index, other)
            keys = {key for key in left.keys() | right.keys() if left.get(key) != right.get(key)}
            if keys:
                yield Difference(index, frozenset(keys))
    if len(pairs) < min(len(program.calls), max(len(one.answers), len(other.answers))):
        yield Difference(len(pairs), frozenset([RESULT]))


def steady(program: Program, call: int, runs: Sequence[Run]) -> dict[Key, int | bytes | None]:
    """The values of a call on which all runs agree. A word that none wrote is left out."""
    first, *others = (values_of(program, call, run) for run in runs)
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}


def values_of(program: Program, call: int, run: Run) -> Values:
    """A word that the call left as it was has no entry."""
    if call >= len(run.answers):
        return {RESULT: None}
    answer = run.answers[call]
    result = (
        AN_ID if answer.result >= 0 and gives_an_id(program.calls[call].name) else answer.result
    )
    values: Values = {REST: answer.rest_digest} if answer.rest_digest else {}
    # One longer number shifts all that follows it, so text is one value, with its length.
    if _PRINTABLE.fullmatch(text := answer.output.rstrip(b"\0")) and result > 0:
        return values | {TEXT: text} | ({} if result == len(text) else {RESULT: result})
    return values | {RESULT: result} | dict(_written_words(program, call, answer))


def kind_of(program: Program, index: int) -> Hashable:
    """Equal for calls that ask the same sort of thing of the same sort of object."""
    call = program.calls[index]
    telling: list[Hashable] = [call.name]
    for path, node in call.nodes():
        if isinstance(node, Number) and len(path) == 1 and (node.label or "ctl" in call.name):
            telling.append(node.value)
        elif isinstance(node, Data) and node.content.startswith(b"/"):
            telling.append(node.content)
        elif isinstance(node, Use) and path == (0,):
            maker = program.maker_of(node.name, index)
            telling.append(None if maker is None else kind_of(program, maker))
    return tuple(telling)


def describe(program: Program, difference: Difference, run: Run) -> str:
    if difference.call >= len(run.answers):
        return "the process dies"
    answer = run.answers[difference.call]
    values = values_of(program, difference.call, run)
    text = "blocks" if answer.blocked and answer.result < 0 else result_text(answer.result)
    if TEXT in difference.keys and isinstance(written := values.get(TEXT), bytes):
        return f"{text}, and writes {written[:200].decode()!r}"
    offsets = sorted(key for key in difference.keys if isinstance(key, int))[:_SHOWN_WORDS]
    words = [
        f"{word.hex(' ')} at byte {offset}"
        if isinstance(word := values.get(offset), bytes)
        else f"nothing at byte {offset}"
        for offset in offsets
    ]
    return text + f", and writes {'; '.join(words)}" * bool(words)


def result_text(result: int) -> str:
    return f"-{errno.errorcode[-result]}" if -result in errno.errorcode else str(result)


def _written_words(program: Program, call: int, answer: Answer) -> Iterator[tuple[int, bytes]]:
    before = lay_out(program)[call].memory if answer.output else b""
    for place in range(0, len(answer.output), WORD):
        offset, word = answer.output_start + place, answer.output[place : place + WORD]
        if word != before[offset : offset + WORD].ljust(WORD, b"\0"):
            yield offset, word
