"""The tree's kselftests and the user's own test programs: chosen, built, run and compared."""

from testwright.kernel.selftests.checking import run_selftests
from testwright.kernel.selftests.gathering import Gathered, gather
from testwright.kernel.selftests.outcome import Selftests
from testwright.kernel.selftests.program import GuestProgram, ProgramRun, UserTest
from testwright.kernel.selftests.running import run_test, with_tests
from testwright.kernel.selftests.user_tests import read_user_tests

__all__ = [
    "Gathered",
    "GuestProgram",
    "ProgramRun",
    "Selftests",
    "UserTest",
    "gather",
    "read_user_tests",
    "run_selftests",
    "run_test",
    "with_tests",
]
