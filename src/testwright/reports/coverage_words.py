"""How every report of coverage words its numbers, gaps and drops."""

from testwright.records.coverage import Drop, FillingTest, Gap, Share


def percent(share: Share) -> str:
    """Rounded down, so that 100% means all."""
    return f"{share.covered * 1000 // share.total / 10:.1f}%" if share.total else "-"


def fraction(share: Share) -> str:
    return f"{share.covered}/{share.total}"


def place(gap: Gap) -> str:
    first, last = gap.lines[0], gap.lines[-1]
    return f"{gap.file}:{first}" + (f"-{last}" if last > first else "")


def urgency(gap: Gap) -> str:
    return ", ".join(["changed"] * gap.changed + ["error path"] * gap.error_path)


def missing(gap: Gap) -> str:
    if gap.kind == "function":
        return "never called"
    if gap.kind == "branch":
        return f"{counted(gap.untaken, 'branch', 'branches')} not taken"
    return f"{counted(len(gap.lines), 'line', 'lines')} not run"


def gain(test: FillingTest) -> str:
    lines, branches = (sum(map(len, each.values())) for each in (test.lines, test.branches))
    return f"{counted(lines, 'new line', 'new lines')}, {branches} with a new branch"


def dropped_in(drop: Drop) -> str:
    return f"{drop.file}: {drop.function}" if drop.function else drop.file or "all files"


def fall(drop: Drop) -> str:
    before, after = (f"{percent(each)} ({fraction(each)})" for each in (drop.before, drop.after))
    return f"{drop.metric} fell from {before} to {after}"


def counted(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
