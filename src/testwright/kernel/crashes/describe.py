"""Makes a crash, with its title and signatures, of the reports that tell of it."""

import re
from pathlib import PurePosixPath

from testwright.kernel.crashes.blame import Blame, history, racers, without_strangers
from testwright.kernel.crashes.calls import Call
from testwright.kernel.crashes.crash import Architecture, Crash, CrashKind
from testwright.kernel.crashes.reports import Report
from testwright.kernel.crashes.rules import is_among
from testwright.records.explanation import Frame

# One function can hold unrelated bugs of these kinds, so their signatures keep the title.
_BROAD_KINDS = {"ubsan", "panic", "bug", "lockdep", "other"}
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|[0-9a-f]{8,}|\d+)\b")
# Also within words, as in CPU3 and sda1.
_ANY_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b[0-9a-f]{8,}\b|\d+")
# lockdep numbers the classes that share a name in the order in which it meets them.
_LOCK_NUMBER = re.compile(r"#\d+")
_RUST_CRATE_HASH = re.compile(r"(?<=C)s[0-9A-Za-z]{8,12}_")
# A message's values: what is quoted or bracketed, unless as in WARN_ON(x), and what follows `=`.
_VALUE = re.compile(r"""(?<!\w)(?:'[^']*+'|"[^"]*+"|\([^)]*+\)|\[[^\]]*+\])|(?<=\w)=\S++""")
# dev_WARN() begins with the driver and the device.
_DEVICE = re.compile(r"^[\w-]++ \S*\d\S*: ")
_PLAIN_WORD = re.compile(r"(?<![\w/])(?![a-f]{8})[A-Za-z_]++(?![\w/])")
_WORDS_OF_A_MESSAGE = 6
_PAGE_SIZE = 4096
_MARKS: dict[Architecture, tuple[str, ...]] = {
    "x86_64": ("RIP: ", "<TASK>", "do_syscall_64", "entry_SYSCALL_64", "ret_from_fork_asm"),
    "riscv64": ("epc : ", "sepc: ", "riscv", "walk_stackframe", "do_trap_ecall_u"),
    "arm": (" psr: ", ") from [", " from show_stack", "ret_fast_syscall", "] SMP ARM"),
    "arm64": ("pstate: ", "Call trace:", "el0_svc", "Mem abort info:"),
}


class _Fields(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return ""


def describe(reports: list[Report], blamed: Blame, injection: Report | None = None) -> Crash:
    """The first report is the cause, and `blamed` is of that one."""
    first = reports[0]
    kind, what = _nature(first)
    file = first.groups.get("file", "").lstrip("./")
    # Signatures are made of the frames as they were printed, which is how they were released.
    fine_place, blamed = _fine_place(first, blamed, file), without_strangers(first, blamed)
    place = blamed.function or file
    text = "\n".join(report.text for report in reports).strip("\n").rstrip()
    stack = [(call.symbol, frame) for call in blamed.calls for frame in call.frames()]
    return Crash(
        kind=kind,
        function=blamed.function,
        title=f"{what} in {place}" if place else what,
        signature=_joined(kind, _variant(first, kind, what), fine_place),
        coarse_signature=_joined(_coarse_nature(first, kind, what), blamed.coarse_function or file),
        frames=[call.function for call in blamed.calls if not call.inlined],
        stack=[frame for _, frame in stack],
        symbols=[symbol for symbol, _ in stack],
        from_register=bool(blamed.calls) and blamed.calls[0].from_register,
        allocated=_frames(history(first, "allocated")),
        freed=_frames(history(first, "freed")),
        injected=_frames(history(injection, "stack")) if injection else [],
        report=text,
        message=first.message,
        line_number=first.line_number,
        architecture=next(
            (name for name, marks in _MARKS.items() if any(mark in text for mark in marks)), None
        ),
        truncated=_is_truncated(first, blamed),
    )


def _frames(calls: list[Call]) -> list[Frame]:
    return [frame for call in calls for frame in call.frames()]


def _joined(*parts: str) -> str:
    return "|".join(part for part in parts if part)


def _nature(report: Report) -> tuple[CrashKind, str]:
    rule = report.rule
    address = report.traces.fault_address if rule.headless else report.groups.get("address")
    if rule.kind == "page-fault" and address and int(address, 16) < _PAGE_SIZE:
        return "null-deref", "NULL pointer dereference"
    return rule.kind, rule.title.format_map(_Fields(report.groups)).strip()


def _coarse_nature(report: Report, kind: CrashKind, what: str) -> str:
    if report.rule.coarse:
        return _NUMBER.sub("N", report.rule.coarse.format_map(_Fields(report.groups)))
    return _joined(kind, _NUMBER.sub("N", what) if kind in _BROAD_KINDS else "")


def _variant(report: Report, kind: CrashKind, what: str) -> str:
    """What tells two bugs of one kind in one function apart."""
    if kind == "lockdep":
        locks = {_LOCK_NUMBER.sub("", name) for name in report.traces.lock_names[:2]}
        return _joined(what, " ".join(sorted(locks)))
    if message := report.message:
        words = _PLAIN_WORD.findall(_VALUE.sub(" ", _DEVICE.sub("", message)))
        return " ".join(words[:_WORDS_OF_A_MESSAGE])
    if kind in _BROAD_KINDS and not report.rule.variant:
        return _ANY_NUMBER.sub("N", what)
    fields = _Fields({"access": report.traces.access or ""} | report.groups)
    return report.rule.variant.format_map(fields).strip()


def _fine_place(report: Report, blamed: Blame, file: str) -> str:
    if report.rule.kind == "data-race":
        return " ".join(racers(report))
    function = blamed.function or ""
    if function and not is_among(function, "helpers", "libraries"):
        return _RUST_CRATE_HASH.sub("", function) if function.startswith("_R") else function
    # The folder that a kernel or a module was built in is part of its paths.
    place = function or PurePosixPath(file).name
    if (file and not function) or report.rule.kind == "panic":
        return place
    # Nothing says whose fault it is, and the task's name is all that tells such crashes apart.
    task = (report.groups.get("task") or report.traces.task or "").partition("/")[0]
    return _joined(place, task and f"task {_ANY_NUMBER.sub('N', task)}")


def _is_truncated(report: Report, blamed: Blame) -> bool:
    rule = report.rule
    if rule.headless or rule.family == "fragment" or report.too_long:
        return True
    if report.closed or rule.stackless:
        return False
    if rule.kind == "leak":  # kmemleak keeps only the innermost frames
        return not blamed.calls
    ends = (call for trace in report.traces.of("stack") for call in trace.calls[-3:])
    return rule.family == "sanitizer" or not any(is_among(it.function, "roots") for it in ends)
