"""The bytes that go to the interpreter and come back. interpreter.h is the other end."""

import re
import struct
from collections.abc import Iterator

from testwright.kernel.programs.layout import end_of, lay_out
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.traits import traits
from testwright.kernel.stress.attempt import Answer, Attempt, Comparison, Run, Status

PATIENCE_SECONDS = {False: 1.5, True: 15}
"""For one call, by whether the attempt is thorough."""
TAG = re.compile(r"\btw-(\d+)\b")
"""The name of the task that runs a batch's nth attempt."""
AFTERWARDS = 3
_PROGRAM = struct.Struct("<3I2H4I16s80s")
_CALL = struct.Struct("<2I4B3I6Q")
_LINK = struct.Struct("<4BI")
_PROGRAM_REPLY = struct.Struct("<4I2HI")
_CALL_REPLY = struct.Struct("<q6IQ")
_COMPARISON = struct.Struct("<2QI2H")
_ALONE, _COMPARISONS, _USES_FILES, _SETTLES = 1, 2, 4, 8
_LINK_KINDS = {"argument": 0, "before": 1, "after": 2}
_NO_SLOT = 255
_SLEEP_MS = 40
_LONG_SLEEP_MS = 200
"""As in a reproducer."""
_STATUSES: tuple[Status, ...] = ("finished", "died", "slow", "stuck")
_LEVEL = re.compile(r"^<\d+>", re.MULTILINE)


def encode(attempt: Attempt, library: Library, tag: int) -> bytes:
    """`tag` becomes the name of its task."""
    program, schedule = library.with_releases(attempt.program), attempt.schedule
    slots: dict[str, int] = {}
    parts = []
    for index, (call, laid) in enumerate(zip(program.calls, lay_out(program), strict=True)):
        links = b"".join(
            _LINK.pack(
                _LINK_KINDS[link.kind],
                slots.setdefault(link.name, len(slots)),
                link.width,
                link.big_endian,
                link.place,
            )
            for link in laid.links
        )
        content = laid.memory.rstrip(b"\0")
        content += bytes(-len(content) % 8)
        threads = schedule.threads if schedule else ()
        head = _CALL.pack(
            _CALL.size + len(links) + len(content),
            library.signatures[call.name].number,
            call.name in traits().forks,
            threads[index] if index < len(threads) else AFTERWARDS,
            slots.setdefault(call.result, len(slots)) if call.result else _NO_SLOT,
            len(laid.links),
            laid.start,
            end_of(laid) - laid.start,
            len(content),
            *(laid.arguments + [0] * 6)[:6],
        )
        parts += [head, links, content]
    body = b"".join(parts)
    flags = (
        _ALONE * bool(schedule or library.needs_own_process(program))
        | _COMPARISONS * attempt.comparisons
        | _USES_FILES * library.uses_files(program)
        | _SETTLES * attempt.thorough
    )
    injection = attempt.injection
    return (
        _PROGRAM.pack(
            _PROGRAM.size + len(body),
            flags,
            len(program.calls),
            int(1000 * PATIENCE_SECONDS[attempt.thorough]),
            _sleep_ms(attempt),
            *((injection.call, injection.nth) if injection else (0, 0)),
            *((schedule.seed, schedule.rounds) if schedule else (0, 0)),
            b"tw-%d" % tag,
            program.folder.encode(),
        )
        + body
    )


def _sleep_ms(attempt: Attempt) -> int:
    if attempt.thorough or any(call.name in traits().forks for call in attempt.program.calls):
        return _LONG_SLEEP_MS
    return 0 if attempt.hasty else _SLEEP_MS


def decode(replies: bytes) -> Iterator[Run]:
    """A kernel that corrupts memory can garble them, so this ends where they stop making sense."""
    start = 0
    try:
        while start < len(replies):
            size, status, count, log_size, injected, broken, micros = _PROGRAM_REPLY.unpack_from(
                replies, start
            )
            place, answers = start + _PROGRAM_REPLY.size, []
            for _ in range(count):
                answer, place = _answer(replies, place)
                answers.append(answer)
            if place + log_size + -log_size % 8 != start + size:
                return
            log = _LEVEL.sub("", replies[place : place + log_size].decode(errors="replace"))
            yield Run(_STATUSES[status], answers, log, bool(injected), bool(broken), micros / 1e6)
            start += size
    except (struct.error, IndexError):
        return


def _answer(replies: bytes, start: int) -> tuple[Answer, int]:
    result, _, woken, blocks, comparisons, output_start, output_size, digest = (
        _CALL_REPLY.unpack_from(replies, start)
    )
    start += _CALL_REPLY.size
    places = frozenset(struct.unpack_from(f"<{blocks}I", replies, start))
    start += 4 * (blocks + blocks % 2)
    end = start + comparisons * _COMPARISON.size
    met = [Comparison(*each) for each in _COMPARISON.iter_unpack(replies[start:end])]
    output = replies[end : end + output_size]
    return Answer(result, bool(woken), output_start, output, digest, places, met), end + output_size
