"""The host's end of the link against the board's real C, over a simulated line and clock."""

import ctypes
import random
import subprocess
from dataclasses import dataclass

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from testwright.environments.boards.initramfs import RELAY_SOURCES
from testwright.environments.boards.link import Link, text_of

TICK = 0.05
MESSAGE = b"[    1.234567] BUG: KASAN: slab-out-of-bounds in f+0x1/0x2\r\n"
TELNET = (b"\xff\xfb\x01", b"\xff\xfd\x03", b"\xff\xfb\x00", b"\xff\xf1", b"\xff\xff", b"\r\0")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    (source,) = (each for each in RELAY_SOURCES if each.name == "link.c")
    folder = tmp_path_factory.mktemp("link")
    (folder / "restartable.c").write_text(
        f'#include "{source}"\n'
        "void restart(uint32_t at) {\n"
        "  in = (typeof(in)){ .received = at };\n"
        "  out = (typeof(out)){ .load = LARGEST_LOAD, .confirmed = at, .position = at };\n"
        "}\n"
    )
    trapping = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    command = ["gcc", "-shared", "-fPIC", "-Wall", "-Werror", *trapping, "restartable.c"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(folder / "a.out")
    library.link_take_trace_request.restype = ctypes.c_bool
    return library


@dataclass
class Damage:
    """The chances for each character."""

    dropped: float = 0
    changed: float = 0
    cut_into: float = 0
    lost_bursts: float = 0
    characters_a_tick: int = 10**6


class Line:
    """One direction."""

    def __init__(self, damage, chance):
        self._damage, self._chance, self._queue = damage, chance, bytearray()
        self.messages = self.carried = 0

    def carry(self, characters):
        damage, chance = self._damage, self._chance
        self.carried += len(characters)
        if chance.random() >= damage.lost_bursts:
            self._queue += characters
        arriving = self._queue[: damage.characters_a_tick]
        del self._queue[: damage.characters_a_tick]
        for place in self._places(arriving, damage.dropped):
            del arriving[place]
        for place in self._places(arriving, damage.changed):
            arriving[place] ^= 1 << chance.randrange(8)
        for place in self._places(arriving, damage.cut_into):
            arriving[place:place] = chance.choice(TELNET) + MESSAGE
            self.messages += 1
        return bytes(arriving)

    def _places(self, characters, rate):
        count = int(len(characters) * rate + self._chance.random()) if rate else 0
        return sorted(self._chance.sample(range(len(characters)), count), reverse=True)


class Pair:
    def __init__(self, library, damage, number=0, position=0):
        library.restart(ctypes.c_uint32(position))
        self.board, self.host = library, Link()
        self.host._confirmed = self.host._position = self.host._received = position
        chance = random.Random(number)
        self.down, self.up = Line(damage, chance), Line(damage, chance)
        self.at_board, self.from_board, self.text = bytearray(), bytearray(), bytearray()
        self.now, self.board_reads = 0.0, True
        self._burst = ctypes.create_string_buffer(4096)

    def tick(self):
        board, self.now = self.board, self.now + TICK
        typed = self.down.carry(self.host.speak(self.now))
        board.link_hear(typed, len(typed))
        if self.board_reads:
            place = ctypes.c_void_p()
            size = board.link_peek(ctypes.byref(place))
            self.at_board += ctypes.string_at(place, size)
            board.link_consume(size)
        chunk = bytes(self.from_board[: board.link_room()])
        del self.from_board[: len(chunk)]
        board.link_send(chunk, len(chunk))
        size = board.link_speak(self._burst, int(self.now * 1000))
        shown = self.up.carry(self._burst.raw[:size])
        self.host.hear(shown)
        self.text += text_of(shown)

    def transfer(self, request, answer, ticks=50_000):
        """Whatever has arrived is at all times the start of what was sent."""
        self.host.unsent += request
        self.from_board += answer
        for _ in range(ticks):
            self.tick()
            assert request.startswith(self.at_board)
            assert answer.startswith(self.host.arrived)
            if (self.at_board, self.host.arrived) == (request, answer):
                return True
        return False


stretches = st.binary(max_size=200) | st.integers(1, 3000).map(bytes)
data = st.lists(stretches | st.sampled_from([*TELNET, b"\xf5\xa0"]), max_size=8).map(b"".join)
damages = st.builds(
    Damage,
    dropped=st.sampled_from([0, 0.001, 0.02]),
    changed=st.sampled_from([0, 0.001, 0.02]),
    cut_into=st.sampled_from([0, 0.01]),
    lost_bursts=st.sampled_from([0, 0.3]),
    characters_a_tick=st.sampled_from([48, 576, 10**6]),  # 9,600 and 115,200 baud
)
numbers = st.integers(0, 2**32)


@seed(9)
@settings(max_examples=150, deadline=None)
@given(data, data, damages, numbers, st.sampled_from([0, 2**32 - 100]))
def test_data_arrives_whole_and_in_order_over_a_damaged_line(
    library, request_, answer, damage, number, position
):
    assert Pair(library, damage, number, position).transfer(request_, answer)


@seed(9)
@settings(max_examples=100, deadline=None)
@given(numbers, st.sampled_from([0.05, 0.2, 0.6]))
def test_what_a_ruined_line_lets_through_is_never_wrong(library, number, rate):
    sent = random.Random(number).randbytes(2000)
    assert not Pair(library, Damage(rate, rate), number).transfer(sent, sent[::-1], ticks=40)


@seed(9)
@settings(max_examples=100, deadline=None)
@given(data, numbers)
def test_kernel_messages_and_packets_that_cut_into_each_other_both_stay_whole(
    library, answer, number
):
    pair = Pair(library, Damage(cut_into=0.02), number)
    assert pair.transfer(b"", answer)
    assert pair.text == MESSAGE.replace(b"\r", b"") * pair.up.messages
    assert pair.host.mishaps == 0


def test_packets_hold_nothing_that_telnet_or_a_terminal_takes_for_its_own():
    link = Link()
    link.unsent += bytes(range(256)) * 4
    assert set(link.speak(0)) <= {*range(0xA0, 0xE0), 0xF5}


def test_an_echo_is_not_taken_for_an_answer():
    link = Link()
    link.ping()
    link.unsent += b"request"
    link.hear(link.speak(0))
    assert (link.arrived, link.unsent, link.is_answered) == (b"", b"request", False)


def test_a_slow_line_is_not_filled_with_repeats(library):
    pair, sent = Pair(library, Damage(characters_a_tick=48)), bytes(range(1, 256)) * 80
    assert pair.transfer(sent, b"")
    assert pair.host.mishaps == 0
    assert pair.down.carried < 1.6 * len(sent)


def test_zeros_take_next_to_no_room(library):
    pair = Pair(library, Damage())
    assert pair.transfer(b"", bytes(8000))
    assert pair.up.carried < 200


def test_a_board_that_does_not_read_holds_the_host_back_and_loses_nothing(library):
    pair, sent = Pair(library, Damage()), random.Random(0).randbytes(100_000)
    pair.board_reads = False
    assert not pair.transfer(sent, b"", ticks=100)
    assert not pair.host.is_busy
    pair.board_reads = True
    for _ in range(100):
        pair.tick()
    assert pair.at_board == sent


def test_a_ping_is_answered_in_spite_of_losses_and_asks_for_traces_once(library):
    pair, traces = Pair(library, Damage(lost_bursts=0.7), 3), 0
    pair.host.ping(trace=True)
    assert not pair.host.is_answered
    for _ in range(500):
        pair.tick()
        traces += library.link_take_trace_request()
    assert (pair.host.is_answered, traces) == (True, 1)
