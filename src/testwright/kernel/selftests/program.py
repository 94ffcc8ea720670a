"""A test program for the guest, and what came of running it."""

import posixpath
from typing import Literal

from pydantic import BaseModel

from testwright.kernel.execute.machine import SuiteRun

WHOLE = "(exit status)"
"""Among a run's statuses, that of the program itself."""

# Tests look for their data in the current folder, and print results on either stream.
_IN_ITS_FOLDER = 'cd "$0" && exec "$@" 2>&1'


class GuestProgram(BaseModel):
    name: str
    origin: Literal["user", "tree", "patch", "testwright"]
    """`patch` is a kselftest that the change itself adds or edits."""
    path: str
    """In the guest."""
    arguments: list[str] = []
    files: dict[str, str]
    """Artifact keys by path in the guest, the program's own among them."""
    source_file: str = ""
    """In the tree, or else the name of the user's file."""
    source: str = ""
    """The artifact key of its text, unless it came compiled."""

    @property
    def command(self) -> list[str]:
        folder, name = posixpath.split(self.path)
        return ["sh", "-c", _IN_ITS_FOLDER, folder, f"./{name}", *self.arguments]


class UserTest(GuestProgram):
    origin: Literal["user"] = "user"


class ProgramRun(SuiteRun):
    exit_status: int | None = None
    """None if it did not end."""
    seconds: float = 0

    @property
    def timed_out(self) -> bool:
        return bool(self.fault and self.fault.hang)
