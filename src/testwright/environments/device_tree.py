"""Reads of a flattened device tree what the emulated machine has to agree with."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

_MAGIC = 0xD00DFEED
_HEADER = struct.Struct(">8x3I12x2I")
_BEGIN_NODE, _END_NODE, _PROPERTY, _NOTHING, _END = 1, 2, 3, 4, 9

Properties = dict[bytes, bytes]


@dataclass(frozen=True)
class DeviceTree:
    blob: bytes
    cpus: int
    memory_mib: int
    has_virtio: bool

    @classmethod
    def read(cls, blob: bytes) -> "DeviceTree":
        """Raises `ValueError`."""
        try:
            *nodes, root = _nodes(blob)
        except (struct.error, IndexError) as error:
            raise ValueError("it is cut short or damaged") from error
        nodes = [each for each in nodes if each.get(b"status", b"ok").startswith(b"ok")]
        address = 4 * int.from_bytes(root.get(b"#address-cells", b"\2"))
        entry = address + 4 * int.from_bytes(root.get(b"#size-cells", b"\1"))
        banks = b"".join(n.get(b"reg", b"") for n in nodes if n.get(b"device_type") == b"memory\0")
        sizes = (banks[at + address : at + entry] for at in range(0, len(banks), entry))
        return cls(
            blob,
            cpus=sum(each.get(b"device_type") == b"cpu\0" for each in nodes),
            memory_mib=sum(map(int.from_bytes, sizes)) // 2**20,
            has_virtio=any(b"virtio,mmio\0" in each.get(b"compatible", b"") for each in nodes),
        )


def without_padding(blob: bytes) -> bytes:
    """QEMU dumps a tree padded to 1 MiB and doubles what it loads, which arm64 then refuses."""
    if len(blob) < _HEADER.size:
        return blob
    nodes, names, reserved, names_size, nodes_size = _HEADER.unpack_from(blob)
    end = max(nodes + nodes_size, names + names_size)
    return blob[:4] + end.to_bytes(4) + blob[8:end] if reserved < end < len(blob) else blob


def _nodes(blob: bytes) -> Iterator[Properties]:
    """Each after its children, and so the root last."""
    magic, _, at, names = struct.unpack_from(">4I", blob)
    if magic != _MAGIC:
        raise ValueError("it is no device tree blob")
    unfinished: list[Properties] = []
    while (token := struct.unpack_from(">I", blob, at)[0]) != _END:
        at += 4
        if token == _BEGIN_NODE:
            unfinished.append({})
            at = blob.index(0, at) + 1
        elif token == _END_NODE:
            yield unfinished.pop()
        elif token == _PROPERTY:
            size, name = struct.unpack_from(">2I", blob, at)
            at += 8 + size
            unfinished[-1][blob[names + name : blob.index(0, names + name)]] = blob[at - size : at]
        elif token != _NOTHING:
            raise ValueError("it is damaged")
        at += -at % 4
