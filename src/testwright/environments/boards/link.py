"""The host's end of a reliable stream over a line that loses and changes characters.

`relay/link.c` is the other end. Nothing here does input or output.

A packet is a header, a load and a CRC-32, written as six bits to a character between two edges.
Those characters are none of ASCII's or telnet's. So a kernel message that cuts into a packet harms
neither, and no terminal server has cause to translate one. In a load, a zero byte is followed by
how many it stands for.

Each packet tells how far its sender has got, and each burst ends in an empty one. A receiver thus
sees at once what it has missed, and asks for it. A sender that hears nothing only repeats the empty
packet, which cannot clog a slow line. `round` counts how often it went back, so that several
complaints about one loss cause one resending.
"""

import base64
import enum
import re
import string
import struct
import zlib
from collections import deque

_EDGE = b"\xf5"
_DIGITS = bytes(range(0xA0, 0xE0))
_BASE64 = f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/".encode()
_TO_LINE, _FROM_LINE = bytes.maketrans(_BASE64, _DIGITS), bytes.maketrans(_DIGITS, _BASE64)
_FOREIGN = bytes(set(range(256)) - {*_DIGITS, *_EDGE})
# Besides ours: telnet's commands, their options, and the zero that it puts behind a CR.
_NOT_TEXT = bytes({*range(0x20), *range(0x7F, 0x100)} - set(b"\t\n\x1b"))

# Seeds of the checksum, so that nobody takes an echo for an answer.
_FROM_HOST, _FROM_BOARD = 0x686F7374, 0x626F7264
_HEADER = struct.Struct("<4B2I")
_CRC_SIZE = 4
_POSITIONS = 2**32
_SMALLEST_LOAD, _LARGEST_LOAD = 8, 512
_LONGEST_STRETCH = 16 * 1024
_LONGEST_PACKET = 1024
_WINDOW = 4
_PROBE_SECONDS = 0.25
_ZEROS_OR_OTHERS = re.compile(rb"\0{1,255}|[^\0]+")
_COUNTED_ZEROS = re.compile(rb"\0(.)", re.DOTALL)


class _Flag(enum.IntEnum):
    ASK = 1
    RESEND = 2
    FULL = 4
    TRACE = 8


def text_of(characters: bytes) -> bytes:
    """What the kernel and its programs printed, of all that came from a console."""
    return characters.translate(None, _NOT_TEXT)


class Link:
    def __init__(self) -> None:
        self.unsent = bytearray()
        """Append to it. It keeps what the board has not confirmed."""
        self.arrived = bytearray()
        """Whole and in order. Take from it."""
        self.characters_heard = 0
        self.mishaps = 0
        """How often a load had to be sent again, in either direction."""
        self._packet = b""
        self._confirmed = self._position = self._received = 0
        self._under_way: deque[int] = deque()
        self._load = _LARGEST_LOAD
        self._round = self._round_heard = self._token = self._token_heard = 0
        self._gap = self._owes_answer = self._board_is_full = self._wants_trace = False
        self._spoke_at = -float("inf")

    @property
    def progress(self) -> int:
        """It grows whenever data gets through."""
        return self._confirmed + self._received

    @property
    def is_busy(self) -> bool:
        """Whether it is the line that is waited for, and not the board."""
        return bool(self._packet or self._gap or (self.unsent and not self._board_is_full))

    @property
    def is_answered(self) -> bool:
        return self._token_heard == self._token

    def ping(self, *, trace: bool = False) -> None:
        """Ask for a sign of life until `is_answered`; with `trace`, for stack traces first."""
        self._token = (self._token + 1) % 256
        self._wants_trace, self._spoke_at = trace, -float("inf")

    def hear(self, characters: bytes) -> None:
        ours = characters.translate(None, _FOREIGN)
        self.characters_heard += len(ours)
        *whole, rest = (self._packet + ours).split(_EDGE)
        self._packet = rest[:_LONGEST_PACKET]
        for digits in whole:
            if len(digits) % 4 != 1:
                self._take(base64.b64decode(digits.translate(_FROM_LINE) + b"=="))

    def speak(self, now: float) -> bytes:
        """Characters for the line. Call it after `hear`, and every so often."""
        packets = []
        while len(self._under_way) < _WINDOW and self._position - self._confirmed < len(
            self.unsent
        ):
            packets.append(self._packed(loaded=True))
            self._under_way.append(self._position)
        waiting = self.unsent or not self.is_answered
        probes = bool(waiting and not packets and now - self._spoke_at >= _PROBE_SECONDS)
        if packets or probes:
            self._spoke_at = now
        if packets or probes or self._owes_answer:
            packets.append(self._packed(asks=probes))
        self._owes_answer = False
        return b"".join(packets)

    def _take(self, packet: bytes) -> None:
        body, crc = packet[:-_CRC_SIZE], int.from_bytes(packet[-_CRC_SIZE:], "little")
        if len(body) < _HEADER.size or crc != zlib.crc32(body, _FROM_BOARD):
            return
        flags, token, round_, round_heard, position, received = _HEADER.unpack_from(body)
        count, load = (received - self._confirmed) % _POSITIONS, body[_HEADER.size :]
        if self._confirmed + count > self._position:
            return  # of another boot
        self._confirm(count)
        if flags & _Flag.RESEND and round_heard == self._round:
            self._go_back()
        gap = position != self._received % _POSITIONS
        self.mishaps += gap and not self._gap
        if not gap:
            data = _COUNTED_ZEROS.sub(lambda zeros: bytes(zeros[1][0]), load)
            self.arrived += data
            self._received += len(data)
        self._owes_answer |= bool(load or gap or flags & _Flag.ASK)
        self._gap, self._board_is_full = gap, bool(flags & _Flag.FULL)
        self._round_heard, self._token_heard = round_, token

    def _confirm(self, count: int) -> None:
        self._confirmed += count
        del self.unsent[:count]
        while self._under_way and self._under_way[0] <= self._confirmed:
            self._under_way.popleft()
            self._load = min(self._load + _SMALLEST_LOAD, _LARGEST_LOAD)

    def _go_back(self) -> None:
        """With shorter packets, which more often get through."""
        self._position = self._confirmed
        self._under_way.clear()
        self._round = (self._round + 1) % 256
        self._load = max(self._load // 2, _SMALLEST_LOAD)
        self.mishaps += 1

    def _packed(self, *, loaded: bool = False, asks: bool = False) -> bytes:
        flags = _Flag.ASK * asks | _Flag.RESEND * self._gap | _Flag.TRACE * self._wants_trace
        positions = self._position % _POSITIONS, self._received % _POSITIONS
        body = _HEADER.pack(flags, self._token, self._round, self._round_heard, *positions)
        body += self._next_load() if loaded else b""
        body += zlib.crc32(body, _FROM_HOST).to_bytes(_CRC_SIZE, "little")
        return _EDGE + base64.b64encode(body).translate(_TO_LINE, b"=") + _EDGE

    def _next_load(self) -> bytes:
        start, load = self._position - self._confirmed, bytearray()
        for stretch in _ZEROS_OR_OTHERS.finditer(self.unsent[start : start + _LONGEST_STRETCH]):
            if (room := self._load - len(load)) < 2:
                break
            taken = stretch[0][:room] if stretch[0][0] else stretch[0]
            load += taken if taken[0] else bytes([0, len(taken)])
            self._position += len(taken)
        return bytes(load)
