"""Fills in the lengths and checksums of an Ethernet frame, so that its parsers are reached.

It follows the bytes as a receiver would, and so stays right whatever a mutation made of them.
A field that is not zero is left alone, which is how a program lies about a length.
"""

import contextlib
import struct

_IPV4, _IPV6, _VLAN_TAGS = 0x0800, 0x86DD, (0x8100, 0x88A8)
_ICMP, _IGMP, _TCP, _UDP, _GRE, _ICMPV6, _UDP_LITE = 1, 2, 6, 17, 47, 58, 136
_TUNNELLED = {4: _IPV4, 41: _IPV6}
_FRAGMENT, _EXTENSIONS = 44, (0, 43, 44, 60)
_CHECKSUM_PLACES = {_ICMP: 2, _IGMP: 2, _ICMPV6: 2, _TCP: 16, _UDP: 6, _UDP_LITE: 6}
_DEEPEST = 8


def checksum(content: bytes | bytearray | memoryview) -> int:
    padded = bytes(content) + bytes(len(content) % 2)
    total: int = sum(struct.unpack(f">{len(padded) // 2}H", padded))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


def seal(frame: bytearray) -> None:
    view, place = memoryview(frame), 12
    while _read(view, place) in _VLAN_TAGS:
        place += 4
    _network(_read(view, place), view[place + 2 :], _DEEPEST)


def _network(kind: int, packet: memoryview, depth: int) -> None:
    with contextlib.suppress(IndexError):  # it is cut short
        if depth and kind in (_IPV4, _IPV6):
            (_ipv4 if kind == _IPV4 else _ipv6)(packet, depth - 1)


def _ipv4(packet: memoryview, depth: int) -> None:
    header, protocol = 4 * (packet[0] & 15), packet[9]
    end = _fill(packet, 2, len(packet))
    _fill(packet, 10, checksum(packet[:header]))
    if not _read(packet, 6) & 0x3FFF:  # a fragment's checksum covers the others too
        _transport(protocol, packet[header:end], bytes(packet[12:20]), depth)


def _ipv6(packet: memoryview, depth: int) -> None:
    protocol, place = packet[6], 40
    end = place + _fill(packet, 4, len(packet) - place)
    while protocol in _EXTENSIONS:
        if protocol == _FRAGMENT and _read(packet, place + 2) & 0xFFF9:
            return
        size = 8 if protocol == _FRAGMENT else 8 * packet[place + 1] + 8
        protocol, place = packet[place], place + size
    _transport(protocol, packet[place:end], bytes(packet[8:40]), depth)


def _transport(protocol: int, segment: memoryview, addresses: bytes, depth: int) -> None:
    if protocol in _TUNNELLED:
        _network(_TUNNELLED[protocol], segment, depth)
    elif protocol == _GRE:
        flags = segment[0]
        _network(_read(segment, 2), segment[4 + 4 * (flags & 0xB0).bit_count() :], depth)
        if flags & 0x80:
            _fill(segment, 4, checksum(segment))
    elif protocol in _CHECKSUM_PLACES:
        if protocol == _UDP:
            segment = segment[: _fill(segment, 4, len(segment))]
        pseudo_header = addresses + struct.pack(">2I", protocol, len(segment))
        covered = segment[: _read(segment, 4) or None] if protocol == _UDP_LITE else segment
        total = checksum(pseudo_header * (protocol not in (_ICMP, _IGMP)) + bytes(covered))
        # To UDP, zero means that there is no checksum.
        _fill(segment, _CHECKSUM_PLACES[protocol], total or 0xFFFF)


def _read(packet: memoryview, place: int) -> int:
    return int.from_bytes(packet[place : place + 2], "big")


def _fill(packet: memoryview, place: int, value: int) -> int:
    """Returns what the field then holds."""
    if not (packet[place + 1] or packet[place]):
        packet[place : place + 2] = (value & 0xFFFF).to_bytes(2, "big")
    return _read(packet, place)
