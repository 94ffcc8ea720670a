import contextlib
import re
import struct
from pathlib import Path

import pytest

from testwright.environments import channel as channel_module
from testwright.environments.channel import Channel, Frame, GarbledError, Kind
from testwright.environments.console import parse_records


@pytest.fixture
def channel():
    with contextlib.closing(Channel()) as channel:
        yield channel


def answer(request, payload):
    return struct.pack("<IIiI", Kind.OUTPUT, request, 0, len(payload)) + payload


def test_the_agent_numbers_frames_alike():
    header = (Path(channel_module.__file__).parent / "agent/agent.h").read_text()
    names = re.findall(r"^\t([A-Z_]+)(?: = 1)?,$", header, re.MULTILINE)
    assert dict(enumerate(names, 1)) == {kind.value: kind.name for kind in Kind}


def test_only_whole_answers_to_the_current_request_arrive(channel):
    channel.begin([])
    received = []
    for byte in answer(0, b"old") + answer(1, b"new"):
        channel.guest_end.send(bytes([byte]))
        received.append(channel.receive())
    assert received.pop() == Frame(Kind.OUTPUT, 0, b"new")
    assert not any(received)


def test_discard_empties_both_directions(channel):
    channel.begin([Frame(Kind.INPUT, payload=bytes(2**22))])
    assert not channel.flush()
    channel.guest_end.send(answer(1, b"half an answer")[:20])

    channel.discard()

    channel.begin([Frame(Kind.KERNEL_LOG)])
    assert channel.flush()
    assert len(channel.guest_end.recv(100)) == 16
    channel.guest_end.send(answer(channel.request, b"new"))
    assert channel.receive().payload == b"new"


def test_noise_is_no_answer(channel):
    channel.guest_end.send(b"sixteen bytes or more")
    with pytest.raises(GarbledError):
        channel.receive()


def test_log_records_lose_prefixes_and_escapes():
    records = b"6,1,1500000,-;a;b \\x5cx41\\x0a\\xc3\\xa9\n DEVICE=c4:64\n4,2,7,-,caller=T1;  ok\n"
    assert parse_records(records) == [(1.5, "a;b \\x41"), (1.5, "é"), (7e-6, "  ok")]
