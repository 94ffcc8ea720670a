"""The kernels from base to head, one after another, as a history to bisect."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel

from testwright.kernel.source import Revision, Snapshot, Submission
from testwright.records.bisection import Commit


class Stop(BaseModel):
    commit: Commit
    """One that is not in git has a name for its id, such as `patch 2`."""
    snapshot: Snapshot
    in_git: bool = False
    lacks_base: bool = False
    """It is from before the base was merged in, so it differs from that by more than the change."""

    @property
    def git_id(self) -> str | None:
        return self.commit.id if self.in_git else None


class Line(BaseModel):
    """It follows first parents, so a merge is one step."""

    stops: list[Stop]

    @classmethod
    def of(cls, submission: Submission, base_commit: str | None, *, patches: bool) -> "Line":
        first = Commit(id=base_commit or "base", title="the base")
        stops = [Stop(commit=first, snapshot=submission.whole.base, in_git=bool(base_commit))]
        for number, step in enumerate(submission.steps, 1):
            name = step.commit or (f"patch {number}" if patches else "head")
            commit = Commit(id=name, title=step.title)
            stops.append(Stop(commit=commit, snapshot=step.head, in_git=bool(step.commit)))
        return cls(stops=stops)

    def range(self, good: int, bad: int) -> str:
        """As git writes it: what comes after the one, up to the other."""
        return f"{self.stops[good].commit.id[:12]}..{self.stops[bad].commit.id[:12]}"

    def revision(self, good: int, bad: int) -> Revision:
        before, after = self.stops[good], self.stops[bad]
        return Revision(title=after.commit.title, base=before.snapshot, head=after.snapshot)


class Places:
    """A line as the `History` of a bisection, in which a commit's id is its place."""

    def __init__(self, line: Line) -> None:
        self._stops = line.stops

    def parents(self, good: str, bad: str) -> dict[str, list[str]]:
        return {str(place): [str(place - 1)] for place in range(int(bad), int(good), -1)}

    def merge_bases(self, good: str, bad: str) -> list[str]:
        return [good]

    def describe(self, commits: Sequence[str]) -> list[Commit]:
        return [Commit(id=each, title=self._stops[int(each)].commit.title) for each in commits]

    def is_cut_off(self, commit: str) -> bool:
        return False

    def choose(self, bad: str, good: Collection[str], skipped: Collection[str]) -> str:
        low, high = max(map(int, good)), int(bad)
        open_places = (place for place in range(low + 1, high) if str(place) not in skipped)
        return str(min(open_places, key=lambda place: abs(2 * place - low - high)))
