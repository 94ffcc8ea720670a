import pytest

from testwright.kernel.programs.equivalents import as_offered
from testwright.kernel.programs.language import parse, show_call

CONSTANTS = {"O_RDWR": 2, "O_CREAT": 0o100}
OFFERED = {"openat", "ppoll", "clone", "signalfd4", "pipe", "pipe2"}


@pytest.mark.parametrize(
    ("written", "made"),
    [
        ('file = open("a", O_RDWR | O_CREAT)', "file = openat(-100, 'a', O_RDWR | O_CREAT, 0)"),
        ("child = fork()", "child = clone(17, 0, 0, 0, 0)"),
        ("signalfd(it, [1], size)", "signalfd4(it, [1], size, 0)"),
        ("poll([u32(it)], 1, 2)", "ppoll([u32(it)], 1, [0, 0x1e8480], 0, 8)"),
        ("poll([u32(it)], 1, it)", "poll([u32(it)], 1, it)"),
        ("pipe(out(8))", "pipe(out(8))"),
        ("rmdir('a')", "rmdir('a')"),
    ],
)
def test_an_old_call_becomes_the_newer_one_that_the_kernel_has(written, made):
    (call,) = parse(written, CONSTANTS, ("it",)).calls
    assert show_call(as_offered(call, OFFERED, CONSTANTS)) == made
