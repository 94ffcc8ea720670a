"""Typing, and following a boot, on lines whose time passes only as they are read."""

import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.environments.boards import terminal, verification
from testwright.environments.boards.bootloaders.uboot import place
from testwright.environments.boards.errors import BoardError, KernelDidNotBoot
from testwright.environments.boards.payload import Parcel
from testwright.environments.boards.terminal import Terminal

ERASE = "\x15"
clock = SimpleNamespace(time=0.0)


@pytest.fixture(autouse=True, scope="module")
def line_time():
    with pytest.MonkeyPatch.context() as patch:
        for module in (terminal, verification):
            patch.setattr(module, "now", lambda: clock.time)
        yield


class Line:
    def __init__(self, *pieces):
        self.due = [(0, piece) for piece in pieces]

    def read(self, timeout):
        if self.due and self.due[0][0] <= clock.time + timeout:
            clock.time = max(clock.time, self.due[0][0])
            return self.due.pop(0)[1]
        clock.time += timeout + 1e-6
        return b""


class Prompt(Line):
    """A line editor that moves its cursor after each character, as EFI programs do."""

    def __init__(self, lost=(), delays=(0,)):
        super().__init__()
        self.lost, self.delays, self.count = lost, itertools.cycle(delays), itertools.count()
        self.typed, self.commands = "", []

    def write(self, data):
        for key in data.decode():
            if next(self.count) in self.lost:
                continue
            echo, self.typed = key, self.typed + key
            if key == "\r":
                self.commands.append(self.typed[:-1])
            if key in ("\r", ERASE):
                echo, self.typed = "\r\n> " if key == "\r" else "\b \b", ""
            time = clock.time + next(self.delays)
            self.due += [(time, f"{echo}\x1b[1".encode()), (time, b"0;08H")]


@given(
    st.text("ab ", min_size=1, max_size=40),
    st.sets(st.integers(0, 20).map(lambda n: 3 * n)),
    st.lists(st.sampled_from([0, 0.01, 0.2, 0.6]), min_size=1, max_size=5),
)
def test_a_command_arrives_whole_and_once_over_a_slow_line_that_drops_keys(command, lost, delays):
    prompt = Prompt(lost, delays)
    Terminal(prompt).enter(command, ERASE)
    assert prompt.commands == [command]


def test_a_console_that_takes_no_keys_is_the_boards_fault():
    with pytest.raises(BoardError, match="does not take"):
        Terminal(Prompt(range(10**6))).enter("boot", ERASE)


@given(st.sets(st.integers(1, 60)))
def test_a_prompt_is_found_among_escapes_however_they_are_cut(cuts):
    raw = b"\x1b[?2004l\r\x1b[1m\x1b[33mSh\x1b[01;03Hell\x1b(B>\x1b7 \x1b[?2004h\x1b[6n"
    ends = [0, *sorted(cut for cut in cuts if cut < len(raw)), len(raw)]
    screen = Terminal(Line(*(raw[a:b] for a, b in itertools.pairwise(ends))))
    assert screen.expect([r"\AShell> "], 1)


@given(
    st.lists(st.integers(0, 2**28), min_size=2, max_size=2),
    st.lists(st.integers(1, 2**27), min_size=3, max_size=3),
)
def test_files_never_overlap_in_memory(addresses, sizes):
    kinds = ["kernel", "initramfs", "dtb"]
    size = dict(zip(kinds, sizes, strict=True))
    placed = place(dict(zip(kinds, [2**24, *addresses], strict=True)), size)
    spans = sorted((placed[kind], placed[kind] + size[kind]) for kind in kinds)
    assert placed["kernel"] == 2**24
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))


def test_the_boards_own_addresses_are_kept_where_all_fits():
    wanted = {"kernel": 0x1000000, "initramfs": 0x4000000}
    assert place(wanted, {"kernel": 0x3000000, "initramfs": 1}) == wanted


def witness(nonce="n0", build="b1d", mark="m", arguments="whole"):
    line = f"[    1.0] testwright-boot: {nonce} {build} {mark} {arguments}"
    return "".join(f"{line} {left}\r\n" for left in (2, 1, 0))


def follow(console):
    screen = Terminal(Line(f"\r\nStarting kernel ...\r\n{console}".encode()))
    loader = SimpleNamespace(terminal=screen, title="U-Boot", prompt="=> ", countdown="autoboot")
    verification.verify(loader, Parcel({}, "", "b1d", "m"), "n0", 60)
    return screen


def test_what_follows_the_verification_is_handed_on_as_it_came():
    console, rest = follow(witness() + "\x1b[1m\r\0\n\x7f").hand_over(0)
    assert console.endswith("whole 2\n")
    assert rest == witness().split("\n", 1)[1].encode() + b"\x1b[1m\r\0\n\x7f"


def test_one_garbled_line_does_not_fail_a_boot():
    assert follow(witness().replace("b1d", "bd", 1)).hand_over(0)[0].endswith("whole 1\n")


@pytest.mark.parametrize(
    ("console", "complaint"),
    [
        (witness(build="01d"), "build id 01d, but b1d"),
        (witness(nonce="n9"), "an earlier boot"),
        (witness(mark="-"), "another initramfs"),
        (witness(arguments="altered"), "altered the kernel's arguments"),
        ("[    0.0] Kernel command line: root=/dev/sda1\r\n", "another kernel"),
        ("Debian GNU/Linux 12\r\n\r\nboard login: ", "another kernel"),
    ],
)
def test_any_other_kernel_is_a_failed_provisioning(console, complaint):
    with pytest.raises(BoardError, match=complaint):
        follow(console)


@pytest.mark.parametrize(
    ("console", "complaint"),
    [
        ("", "started no program"),
        ("[    0.0] Kernel command line: testwright.boot=n0\r\n", "started no program"),
        ("[    0.3] Kernel panic - not syncing: no\r\n", "not syncing: no"),
        ("\r\nU-Boot 2023.01\r\n[    0.0] Kernel command line: old\r\nlogin: ", "reset the board"),
        ("Bad Linux ARM64 Image magic!\r\n=> ", "does not start it: .*Image magic"),
        (witness(build="-"), "does not show its build id"),
    ],
)
def test_a_kernel_that_was_delivered_and_fails_is_itself_at_fault(console, complaint):
    with pytest.raises(KernelDidNotBoot, match=complaint):
        follow(console)
