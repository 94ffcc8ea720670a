import random
import re
import socket
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testwright.kernel.fuzz.ioctls import Ioctls
from testwright.kernel.fuzz.mutation import FuzzMutator, suggested_in_frames
from testwright.kernel.fuzz.packets import Packets
from testwright.kernel.programs.constants import Constants
from testwright.kernel.programs.language import Malformed, parse, show
from testwright.kernel.programs.layout import lay_out, lay_out_call
from testwright.kernel.programs.library import Library
from testwright.kernel.programs.program import Call
from testwright.kernel.routes.graph import Routes
from testwright.kernel.routes.signatures import Signature
from testwright.kernel.stress.shrink import Marked, shrunk

ETHER_TYPES = {"IP": 0x800, "IPV6": 0x86DD, "ARP": 0x806, "8021Q": 0x8100, "8021AD": 0x88A8}
SYN = """sendto(0, [frame(zeros(12), be16(0x800),
    packed(u8(own_size // 4 + 0x40), u8(0), be16({length}), be16(0x1C46), be16(0x4000), u8(64),
        u8(6), be16(0), be32(0xAC100A63), be32(0xAC100A0C)),
    packed(be16(1), be16(2), zeros(8), u8(own_size // 4 * 16), u8(2), be16(9), zeros(4), {options}),
    fill({payload}))], size)"""


@pytest.fixture(scope="module")
def library():
    grammar = resources.files("testwright.kernel.fuzz").joinpath("packets.toml").read_text()
    values = {name: getattr(socket, name, 3) for name in re.findall(r"\b[A-Z][A-Z\d_]+", grammar)}
    values |= {f"ETH_P_{name}": value for name, value in ETHER_TYPES.items()}
    calls = set(re.findall(r"(\w+)\((?:AF_|<AF_|packet|receiver|listener)", grammar))
    signatures = {name: Signature(name, 1, (), "a.c") for name in calls}
    return Library(signatures, Constants({"net.h": values}), [], Routes())


def syn(options="", length=0, payload=0):
    return parse(SYN.format(options=options, length=length, payload=payload), {})


def frame_of(call):
    return lay_out_call(Call("", call.arguments[1:2])).memory


def adds_up(content):
    """As a receiver checks it: the words, with the checksum among them, sum to minus zero."""
    return int.from_bytes(content + bytes(len(content) % 2), "big") % 0xFFFF == 0


def received(frame):
    """The protocol that a strict receiver hands it to."""
    while frame[12:14] in (b"\x81\x00", b"\x88\xa8"):
        frame = frame[4:]
    kind, packet = frame[12:14], frame[14:]
    if kind == b"\x08\x06":
        return "arp"
    if kind == b"\x08\x00":
        start, protocol, addresses = 4 * (packet[0] & 15), packet[9], packet[12:20]
        assert int.from_bytes(packet[2:4], "big") == len(packet) and adds_up(packet[:start])
        if int.from_bytes(packet[6:8], "big") & 0x3FFF:
            return "fragment"
    else:
        start, protocol, addresses = 40, packet[6], packet[8:40]
        assert int.from_bytes(packet[4:6], "big") == len(packet) - 40
        while protocol in (0, 43, 60):
            start, protocol = start + 8 * packet[start + 1] + 8, packet[start]
    segment = packet[start:]
    pseudo = addresses + bytes([0, protocol]) + len(segment).to_bytes(2, "big")
    if protocol in (1, 2, 6, 17, 58, 136):
        assert adds_up(pseudo * (protocol > 2) + segment)
    return protocol


def is_too_long(frame):
    """More than 40 bytes of options spill into the version."""
    return bool(re.search(rb"\x08\x00[\x50-\x5f]\x00", frame))


def test_the_checksum_of_a_known_header():
    header = frame_of(syn(payload=20).calls[0])[14:34]
    assert header.hex() == "4500003c1c4640004006b1e6ac100a63ac100a0c"


def test_options_are_padded_and_counted():
    frame = frame_of(syn("packed(u8(34), u8(own_size), fill(5))").calls[0])
    assert frame[46] >> 4 == 7 and frame[54:] == b"\x22\x07abcde\0" and received(frame) == 6


def test_a_length_that_is_written_out_stays_a_lie_and_the_header_stays_valid():
    frame = frame_of(syn(length=999).calls[0])
    assert frame[16:18] == (999).to_bytes(2, "big") and adds_up(frame[14:34])


@pytest.mark.parametrize("size", ["own_size // 0", "own_size // 65", "size // 4", "4 // own_size"])
def test_a_size_that_cannot_be_worked_out_is_refused(size):
    with pytest.raises(Malformed):
        parse(f"write(1, [u8({size})])", {})


@given(st.binary(max_size=90), st.sampled_from(sorted(ETHER_TYPES.values())))
def test_any_bytes_make_a_frame_of_their_own_length(content, kind):
    call = parse(f"sendto(0, [frame(zeros(12), be16({kind}), {content!r})])", {}).calls[0]
    assert len(frame_of(call)) == 14 + len(content)


def test_generated_packets_pass_a_receivers_checks_and_cover_the_protocols(library):
    packets = Packets(library, random.Random(0))
    calls = [call for _ in range(150) for call in packets.program().calls if call.sends_a_frame]
    frames = [frame for frame in map(frame_of, calls) if not is_too_long(frame)]
    assert len(frames) > 0.95 * len(calls)
    assert {"arp", "fragment", 1, 2, 6, 17, 44, 58, 136} <= set(map(received, frames))


def test_most_mutants_still_pass_the_checks_of_lengths_and_sums(library):
    chance = random.Random(0)
    packets = Packets(library, chance)
    mutator = FuzzMutator(library, chance, Ioctls([], library, chance), packets)
    start = syn("packed(u8(2), u8(own_size), be16(9)), packed(u8(34), u8(own_size), fill(4))")
    frames = {frame_of(mutator._in_a_frame(start.calls[0])) for _ in range(200)}
    accepted = []
    for frame in frames:
        try:
            accepted += [frame] * (received(frame) == 6)
        except (AssertionError, IndexError):
            continue
    assert len(accepted) > 0.6 * len(frames) and len({*map(len, accepted)}) > 5


@given(st.integers(0, 2**32))
def test_any_mutant_is_stored_as_text_that_gives_the_same_bytes(library, seed):
    chance = random.Random(seed)
    packets = Packets(library, chance)
    mutator = FuzzMutator(library, chance, Ioctls([], library, chance), packets)
    program = packets.program()
    for _ in range(4):
        framed = [i for i, call in enumerate(program.calls) if call.sends_a_frame]
        program = mutator.mutated(program, framed)
    stored = library.parse(show(program))
    assert [each.memory for each in lay_out(stored)] == [each.memory for each in lay_out(program)]


def test_a_comparison_leads_to_the_field_in_either_byte_order():
    call = syn("packed(u8(254), u8(own_size), be16(0x1234))").calls[0]
    for seen, wanted in ((0x1234, 0xF989), (0x3412, 0x89F9)):
        frame = frame_of(next(suggested_in_frames(call, seen, wanted, 2)))
        assert frame[54:] == b"\xfe\x04\xf9\x89" and received(frame) == 6


def test_a_packet_is_shrunk_to_the_option_that_matters(library):
    options = (f"packed(u8({kind}), u8(own_size), fill(6))" for kind in (2, 34, 8, 19))

    def first_showing(candidates):
        frames = [frame_of(each.program.calls[0]) for each in candidates]
        showing = (i for i, f in enumerate(frames) if f[14] == 0x45 and b"\x22\x08abcdef" in f)
        return next(showing, None)

    small = shrunk(Marked(syn(", ".join(options), payload=30), None), library, first_showing, 30)
    frame = frame_of(small.program.calls[0])
    assert frame.endswith(b"\x22\x08abcdef") and len(frame) <= 14 + 20 + 28
