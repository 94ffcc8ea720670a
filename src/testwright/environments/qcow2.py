"""An empty disk in QEMU's own format, which is the one that can hold a snapshot."""

import os
import struct

_DRIVE_SIZE = 16 * 2**20

_CLUSTER_BITS = 16
_CLUSTER = 1 << _CLUSTER_BITS
# docs/interop/qcow2.txt in QEMU's source. The padding stands for fields that are zero.
_HEADER = struct.Struct(">4sI12xIQ4xIQQI36xII")
_COUNT_TABLE, _COUNTS, _DATA_TABLE, _END = (number * _CLUSTER for number in range(1, 5))


def empty_drive() -> int:
    """The descriptor of a new file in memory."""
    version, data_entries, table_clusters, count_bits_log = 3, 1, 1, 4
    header = _HEADER.pack(
        b"QFI\xfb",
        version,
        _CLUSTER_BITS,
        _DRIVE_SIZE,
        data_entries,
        _DATA_TABLE,
        _COUNT_TABLE,
        table_clusters,
        count_bits_log,
        _HEADER.size,
    )
    drive = os.memfd_create("drive")
    os.ftruncate(drive, _END)
    os.pwrite(drive, header, 0)
    os.pwrite(drive, struct.pack(">Q", _COUNTS), _COUNT_TABLE)
    os.pwrite(drive, struct.pack(">H", 1) * (_END // _CLUSTER), _COUNTS)
    return drive
