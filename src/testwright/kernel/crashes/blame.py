"""Chooses the stack that shows where a crash happened, and the function to blame in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from testwright.kernel.crashes.calls import Call
from testwright.kernel.crashes.reports import Report
from testwright.kernel.crashes.rules import FrameClass, is_among
from testwright.kernel.crashes.traces import Role, Trace

_GENERIC: tuple[FrameClass, ...] = ("machinery", "helpers", "libraries")


@dataclass(frozen=True)
class Blame:
    calls: list[Call]
    function: str | None
    coarse_function: str | None
    """Past the helpers alone, and never guessed."""


def blame(report: Report) -> Blame:
    named = _named(report)
    trace = _chosen_trace(report, named)
    calls = _calls(report, trace, named) if trace else []
    stack = _functions(calls)
    if report.rule.blame == "repeated":
        stack = _cycle(stack) or stack
    suspects = [name for name in (named, *stack) if name and not is_among(name, "machinery")]
    coarse = _first(suspects, "helpers") or next(iter(suspects), None)
    if report.rule.kind in ("leak", "atomic-sleep"):
        suspects = _past_allocators(suspects)
    function = coarse if _is_under_test(stack) else _first(suspects, *_GENERIC)
    if not function and trace and len(stack) <= 1:
        function = _guess(trace, asleep=report.rule.kind == "hung-task")
    return Blame(calls, function or coarse or _outer_caller(report), coarse)


def without_strangers(report: Report, blamed: Blame) -> Blame:
    """A call of panic() ends its function, so arm64 and RISC-V name the next one, at offset 0."""
    calls = [it for it in blamed.calls if it.from_register or it.offset != 0 or not it.size]
    if report.rule.kind != "panic" or len(calls) == len(blamed.calls):
        return blamed
    return Blame(calls, _first(_functions(calls), *_GENERIC), blamed.coarse_function)


def racers(report: Report) -> list[str]:
    """The functions on both sides of a data race."""
    sides = (
        Call(report.groups[key]).function for key in ("function", "other") if key in report.groups
    )
    stacks = [_functions(trace.calls) for trace in report.traces.of("stack")]
    found = []
    for name in sides:
        stack = next((it for it in stacks if it[:1] == [name]), None)
        if stack:
            stacks.remove(stack)
        found.append(_first(stack or [], *_GENERIC) or name)
    return sorted(found)


def history(report: Report, role: Role) -> list[Call]:
    """The first stack of this role, such as where the object was freed."""
    role = "stack" if report.rule.kind == "leak" and role == "allocated" else role
    return [call for trace in report.traces.of(role)[:1] for call in _meaningful(trace.calls)]


def _named(report: Report) -> str | None:
    """The function that the report's own words name."""
    if report.rule.blame in ("lock", "held"):
        held = report.rule.blame == "held"
        uses = (use for use in report.traces.lock_uses if held or not use.held)
        return next((use.site.function for use in uses), None)
    name = Call(report.groups.get("function", "")).function
    return name if name[:1].isidentifier() else None


def _chosen_trace(report: Report, named: str | None) -> Trace | None:
    traces = report.traces.of("stack")
    if report.rule.kind == "data-race":
        traces.sort(key=lambda trace: _functions(trace.calls)[:1] != [named])
    elif report.rule.blame == "interrupted":
        # RCU also shows its own thread, which is a victim.
        traces = [it for it in traces if not any("rcu_gp_" in call.symbol for call in it.calls)]
        traces.sort(key=_unlikeliness)
    return next(iter(traces), None)


def _unlikeliness(trace: Trace) -> tuple[bool, ...]:
    start = _interrupted_at(trace.calls)
    function = _first(_functions(trace.calls[start or 0 :]), *_GENERIC)
    return function is None, is_among(function or "", "idle"), start is None


def _interrupted_at(calls: list[Call]) -> int | None:
    counters = (index for index, call in enumerate(calls) if call.from_register)
    entries = (
        index + 1
        for index, call in enumerate(calls[:-1])
        if not call.stale and is_among(call.function, "interrupts")
    )
    return next(counters, next(entries, None))


def _calls(report: Report, trace: Trace, named: str | None) -> list[Call]:
    calls = _joined(trace)
    if report.rule.blame == "interrupted":
        calls = calls[_interrupted_at(calls) or 0 :]
    calls = _meaningful(calls)
    # Whatever was called from the named function to report it is machinery, known to us or not.
    inner = next((index for index, call in enumerate(calls) if call.function == named), 0)
    if calls and not calls[0].from_register and report.rule.kind != "lockdep":
        while inner and (
            calls[inner - 1].inlined or is_among(calls[inner - 1].function, *_GENERIC)
        ):
            inner -= 1
        calls = calls[inner:]
    return calls


def _joined(trace: Trace) -> list[Call]:
    """One stack of the registers and the unwinder's frames, which may repeat them."""
    count = next(
        (i for i, call in enumerate(trace.calls) if not call.from_register), len(trace.calls)
    )
    counters, unwound = trace.calls[:count], [it for it in trace.calls[count:] if not it.stale]
    if counters:
        counter = counters[-1]
        for index, call in enumerate(unwound):
            # The first frame of 32-bit Arm has no offset, or that of the function's start.
            same_place = call.offset == counter.offset or (not index and not call.offset)
            if call.symbol == counter.symbol and same_place and not call.inlined:
                unwound = unwound[index + 1 :]
                break
    # A function that calls no other may leave its caller in a register alone.
    link = trace.link
    is_leaf = not counters or not unwound or is_among(counters[-1].function, *_GENERIC)
    if link and is_leaf and link.function not in _functions(counters) + _functions(unwound)[:2]:
        return [*counters, link, *unwound]
    return counters + unwound


def _meaningful(calls: list[Call]) -> list[Call]:
    kept: list[Call] = []
    dropping = False
    for call in reversed(calls):
        # What is inlined into machinery is machinery.
        dropping = dropping and call.inlined
        if call.stale or dropping or is_among(call.function, "machinery"):
            dropping = dropping or not call.inlined
        else:
            kept.append(call)
    return kept[::-1]


def _functions(calls: list[Call]) -> list[str]:
    """Inlined calls are left out, so that a decoded log blames what the raw one does."""
    return [call.function for call in calls if not call.inlined and not call.stale]


def _first(functions: Iterable[str], *past: FrameClass) -> str | None:
    return next((name for name in functions if not is_among(name, *past)), None)


def _past_allocators(functions: list[str]) -> list[str]:
    """A driver's own allocator, and a function that it calls, act on their caller's behalf."""
    own = [name for name in functions if not is_among(name, *_GENERIC)]
    ends = (index + 1 for index, name in enumerate(own[:-1][:2]) if is_among(name, "allocators"))
    return functions if _is_under_test(own[1:]) else own[max(ends, default=0) :]


def _is_under_test(stack: list[str]) -> bool:
    """A library that a test case calls is the suspect itself, and not the case."""
    callers = [name for name in stack if not is_among(name, *_GENERIC)]
    return any(is_among(name, "thunks", "runners") for name in callers[:1]) or any(
        is_among(name, "runners") for name in callers[1:2]
    )


def _cycle(functions: list[str]) -> list[str]:
    """Where a cycle of calls is cut is chance, so its members are ordered by name."""
    counts = Counter(functions)
    least = max(2, max(counts.values(), default=0) - 1)
    return sorted(name for name, count in counts.items() if count >= least)


def _outer_caller(report: Report) -> str | None:
    """With no stack, what else the report shows to have been running."""
    held = [use.site.function for use in report.traces.lock_uses if use.held]
    shown = held[::-1] if report.rule.kind in ("atomic-sleep", "lockdep") else []
    if report.traces.mentioned:
        shown.append(report.traces.mentioned)
    return _first(shown, *_GENERIC) or report.traces.work or _starved_thread(report)


def _starved_thread(report: Report) -> str | None:
    """RCU's own thread, which is all that some stalls show."""
    calls = (call for trace in report.traces.of("stack") for call in trace.calls)
    is_starved = any(call.function.startswith("rcu_gp_") for call in calls)
    return "rcu_gp_kthread" if is_starved and report.rule.kind == "rcu-stall" else None


def _guess(trace: Trace, *, asleep: bool) -> str | None:
    """Without an unwinder, every frame is marked stale. A function's very start is a pointer."""
    returns = [call.function for call in trace.calls if call.offset not in (0, call.size)]
    # A task sleeps in a generic wait, so what lies above that is left from earlier calls.
    waits = (index for index, name in enumerate(returns) if asleep and is_among(name, *_GENERIC))
    return _first(returns[next(waits, 0) :], *_GENERIC) or _first(returns, *_GENERIC)
