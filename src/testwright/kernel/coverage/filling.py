"""The gaps that are still open, and the tests that have filled others."""

from dataclasses import dataclass, field

from testwright.analysis.profiles import gains
from testwright.kernel.build.builder import Builder
from testwright.kernel.change.outline import Definition, Outline
from testwright.kernel.coverage.subject import Subject
from testwright.kernel.coverage.summary import Traces
from testwright.kernel.execute.machine import Userland
from testwright.kernel.programs.library import Library
from testwright.records.coverage import FileProfile, FillingTest, Profile, Trace
from testwright.records.profile_sum import merge


@dataclass
class Filling:
    builder: Builder
    subject: Subject
    userland: Userland
    library: Library
    known: Profile
    result: Traces = field(default_factory=Traces)

    def offer(self, name: str, source: str, trace: Trace) -> None:
        """Keep a test if its own source, run alone, passed and ran something new."""
        lines, branches = gains(self.known, trace.profile)
        if trace.status == "pass" and (lines or branches):
            profile = {
                f: _within(self.known[f], p) for f, p in trace.profile.items() if f in self.known
            }
            self.known = merge([self.known, profile])
            self.result.traces.append(trace.model_copy(update={"name": name, "profile": profile}))
            self.result.filled.append(FillingTest(name=name, lines=lines, branches=branches))
            self.result.programs[name] = source

    def open_count(self) -> int:
        return sum(map(len, self.open_lines().values()))

    def open_lines(self) -> dict[str, set[int]]:
        """By file, the lines that did not run, or left a branch untaken."""
        found = {
            file: {line for line, count in each.lines.items() if not count}
            | {line for line, counts in each.branches.items() if not all(counts)}
            for file, each in self.known.items()
        }
        return {file: lines for file, lines in found.items() if lines}

    def open_functions(self) -> dict[str, list[Definition]]:
        """By file, those that hold such lines."""
        source = self.builder.source(self.subject.plain.source)
        return {
            file: [
                each
                for each in Outline(source.text(file)).functions
                if not lines.isdisjoint(range(each.first, each.last + 1))
            ]
            for file, lines in self.open_lines().items()
        }


def _within(known: FileProfile, new: FileProfile) -> FileProfile:
    """A suite that is built into a file can give it more code, which must not move the totals."""
    return FileProfile(
        lines={line: count for line, count in new.lines.items() if line in known.lines},
        branches={
            line: counts
            for line, counts in new.branches.items()
            if len(counts) == len(known.branches.get(line, ()))
        },
        functions={name: each for name, each in new.functions.items() if name in known.functions},
    )
