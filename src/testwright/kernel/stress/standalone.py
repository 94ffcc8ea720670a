"""Writes a program as C that needs nothing else, and prints KTAP."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import NamedTuple

import jinja2

from testwright.kernel.programs.language import show_call, signed
from testwright.kernel.programs.layout import ARENA, ARENA_SIZE, LaidCall, end_of, lay_out
from testwright.kernel.programs.library import LAST_DESCRIPTOR, Library
from testwright.kernel.programs.program import Call, Number, Program, Use, is_pointer
from testwright.kernel.programs.traits import traits
from testwright.kernel.scenes.scene import Scene
from testwright.kernel.scenes.standalone import has_work, setup_script
from testwright.kernel.stress import differences
from testwright.kernel.stress.attempt import Attempt, Injection, Run, Schedule
from testwright.kernel.stress.differences import AN_ID, REST, RESULT, TEXT, Difference
from testwright.kernel.stress.rig import INTERPRETER_FOLDER, Rig, fault_settings
from testwright.kernel.stress.wire import AFTERWARDS
from testwright.tool import Context

OTHER_BYTES = "leaves something else"
_LINE_BYTES = 64
_LONGEST_COMMENT = 400


class Expectation(NamedTuple):
    call: int
    result: int | None
    """`AN_ID` stands for any success, and None for anything."""
    memory: tuple[tuple[int, bytes], ...] = ()
    """By offset in the call's own memory."""
    dies: bool = False
    rest: tuple[int, int] | None = None
    """The digest of the memory from an offset on."""


@dataclass
class Reproducer:
    program: Program
    claim: str
    """What holds if it passes."""
    expectations: Sequence[Expectation] = ()
    injection: Injection | None = None
    """Each fault up to the nth is tried."""
    site: tuple[str, int] | None = None
    """Expectations are for one fault alone: of those with this function in their stack, the nth."""
    provided: Mapping[int, int] = field(default_factory=dict)
    """Expectations are for runs in which these calls have these results, and their own succeed."""
    schedule: Schedule | None = None
    leak: str = ""
    """The function whose allocations are to be looked for."""
    culprit: str = ""
    """If set, only a report that names this function counts."""
    scenes: Sequence[Scene] | None = None
    """If set, it is about setting these, and not about the program."""


def expectation_of(program: Program, difference: Difference, bases: Sequence[Run]) -> Expectation:
    """What the base does at the places that differ."""
    call, run = difference.call, bases[0]
    if call >= len(run.answers):
        return Expectation(call, None, dies=True)
    answer, values = run.answers[call], differences.steady(program, call, bases)
    before = lay_out(program)[call].memory
    now = before[: answer.output_start].ljust(answer.output_start, b"\0") + answer.output
    now += before[len(now) :]
    offsets = sorted(key for key in difference.keys if isinstance(key, int))
    memory = [(offset, now[offset : offset + 8].ljust(8, b"\0")) for offset in offsets]
    if TEXT in values:
        memory = [(answer.output_start, answer.output)]
    result = values.get(RESULT, answer.result)
    rest = (answer.output_start + len(answer.output), answer.rest_digest)
    differs = REST in difference.keys and bool(answer.rest_digest)
    return Expectation(
        call,
        result if isinstance(result, int) else None,
        tuple(memory),
        rest=rest if differs else None,
    )


def program_as_test(context: Context, rig: Rig, library: Library, program: Program) -> str:
    """It expects each call to succeed or fail as it does in that kernel."""
    first, second = (rig.afresh([Attempt(program)])[0] for _ in range(2))
    expectations = [
        Expectation(index, AN_ID if one.result >= 0 else one.result)
        for index, (one, other, _) in enumerate(
            zip(first.answers, second.answers, program.calls, strict=False)
        )
        if min(one.result, 0) == min(other.result, 0) and not one.blocked
    ]
    reproducer = Reproducer(program, "succeeds and fails as recorded", expectations)
    return c_source(context, rig, library, reproducer, seed=None)


def c_source(
    context: Context, rig: Rig, library: Library, reproducer: Reproducer, seed: int | None
) -> str:
    program = library.with_releases(reproducer.program)
    expected = {each.call: each for each in reproducer.expectations}
    threads = reproducer.schedule.threads if reproducer.schedule else (0,) * len(program.calls)
    steps = [
        {
            "comment": _comment(show_call(call)),
            "thread": threads[index] if index < len(threads) else AFTERWARDS,
            "lines": [
                *_statements(index, call, laid, library),
                *_checks(index, laid, expected.get(index), reproducer),
            ],
        }
        for index, (call, laid) in enumerate(zip(program.calls, lay_out(program), strict=True))
    ]
    injection = reproducer.injection
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "literal": lambda text: _literal(text.encode()),
        "comment": _comment,
        "variable": _variable,
    }
    template = resources.files(__package__).joinpath("reproducer.c.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        reproducer=reproducer,
        seed=seed,
        a_machine=rig.machine.kernel.toolchain.machine.kernel.a("machine"),
        steps=steps,
        variables=list(dict.fromkeys(name for call in program.calls for name in call.makes)),
        must_finish=max((e.call + 1 for e in expected.values() if not e.dies), default=0),
        needs_shell=any(map(has_work, reproducer.scenes or rig.stage.scenes)),
        setup=setup_script(context, reproducer.scenes or rig.stage.scenes).splitlines(
            keepends=True
        ),
        settings=fault_settings(injection.kind, rig.stage.disks.values()) if injection else {},
        arena=hex(ARENA),
        arena_size=ARENA_SIZE,
        last_descriptor=LAST_DESCRIPTOR,
        shared={
            path.name: path.read_text(encoding="utf-8") for path in INTERPRETER_FOLDER.glob("*.h")
        },
    )


def _statements(index: int, call: Call, laid: LaidCall, library: Library) -> Iterator[str]:
    if laid.memory:
        yield f"memset(memory + {laid.start}, 0, {end_of(laid) - laid.start});"
    for run in re.finditer(rb"[^\0](?:\0{0,15}[^\0])*", laid.memory):
        yield f"memcpy(memory + {laid.start + run.start()}, {_literal(run[0])}, {len(run[0])});"
    for link in laid.links:
        if link.kind == "before":
            form = f"{link.width}, {int(link.big_endian)}"
            yield f"add(memory + {link.place}, {_variable(link.name)}, {form});"
    arguments = []
    for node, value in zip(call.arguments, laid.arguments, strict=True):
        if isinstance(node, Use):
            arguments.append(_variable(node.name) + f" + {node.offset}L" * bool(node.offset))
        elif is_pointer(node):
            arguments.append(f"(long)memory + {value - ARENA}")
        else:
            label = (
                f" /* {_comment(node.label)} */" if isinstance(node, Number) and node.label else ""
            )
            arguments.append(
                (str(signed(value)) if abs(signed(value)) < 2**16 else hex(value)) + label
            )
    number = f"{library.signatures[call.name].number} /* {call.name} */"
    yield f"result = call({index}, {number}, (long[6]){{ {', '.join(arguments) or 0} }});"
    if call.name in traits().forks:
        yield "if (!result)\n\t\t_exit(0);"
    if call.result:
        yield f"{_variable(call.result)} = result < 0 ? -1 : result;"
    for link in laid.links:
        if link.kind == "after":
            yield "if (result >= 0)"
            yield f"\t{_variable(link.name)} = fetch(memory + {link.place}, {link.width});"


def _checks(
    index: int, laid: LaidCall, expected: Expectation | None, reproducer: Reproducer
) -> Iterator[str]:
    if index in reproducer.provided:
        yield f"outcome->excused |= result != {reproducer.provided[index]};"
    if not expected:
        return
    if reproducer.provided:
        yield "outcome->excused |= result < 0;"
    if expected.dies:
        yield f'expect(false, "call {index} returns %ld, and does not end the process", result);'
    elif expected.result == AN_ID:
        yield f'expect(result >= 0, "call {index} gives %ld, and does not succeed", result);'
    elif expected.result is not None:
        text = differences.result_text(expected.result)
        yield f'expect(result == {expected.result}L, "call {index} gives %ld, not {text}", result);'
    if expected.rest:
        offset, value = expected.rest
        span = f"memory + {laid.start + offset}, memory + {end_of(laid)}"
        yield f"expect(digest({span}) == {value:#x},"
        yield f'       "call {index} {OTHER_BYTES} from byte %ld on", {offset}L);'
    for offset, content in expected.memory:
        same = f"!memcmp(memory + {laid.start + offset}, {_literal(content)}, {len(content)})"
        yield f"expect({same},"
        yield f'       "call {index} {OTHER_BYTES} from byte %ld on", {offset}L);'


def _variable(name: str) -> str:
    return "the_" + re.sub(r"\W", lambda match: f"_{ord(match[0]):x}_", name, flags=re.ASCII)


def _literal(content: bytes) -> str:
    """Octal escapes end after three digits, where hexadecimal ones would eat what follows."""
    parts = [content[start : start + _LINE_BYTES] for start in range(0, len(content), _LINE_BYTES)]
    escaped = (re.sub(rb'[^ -~]|["\\?]', _escape, part).decode() for part in parts or [b""])
    return "\n\t\t".join(f'"{part}"' for part in escaped)


def _escape(match: re.Match[bytes]) -> bytes:
    return {b"\n": b"\\n", b'"': b'\\"'}.get(match[0]) or b"\\%03o" % match[0][0]


def _comment(text: str) -> str:
    shown = (
        re.sub(r"[^ -~]", " ", text).replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
    )
    return shown if len(shown) < _LONGEST_COMMENT else f"{shown[:_LONGEST_COMMENT]}..."
