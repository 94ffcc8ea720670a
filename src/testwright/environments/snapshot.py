"""A guest's memory, and what it takes to put the guest back as it was. All of it is in memory."""

import fcntl
import itertools
import mmap
import os
from collections.abc import Sequence

from testwright.environments.devices import Device, backend_name
from testwright.environments.qcow2 import empty_drive

_BLOCK = 128 * 1024
_EMPTY_BLOCK = bytes(_BLOCK)


class Snapshot:
    """QEMU shares `memory` with this process, and saves only the rest of its state, to `drives`.

    Its own way to load memory passes every 32 KiB between two threads, which takes several
    times as long as a copy, and longer still when the threads are on different cores.
    """

    def __init__(self, memory_size: int, devices: Sequence[Device]) -> None:
        self.memory = os.memfd_create("memory", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        # QEMU puts each drive back as well, so nothing that a test writes there outlives it.
        used = [backend_name(at) for at, each in enumerate(devices) if each.backend == "drive"]
        self.drives = {name: empty_drive() for name in ("state", *used)}
        self.taken = False
        self.clock = 0
        """For a `ClockRegister`."""
        self._saved = os.memfd_create("saved-memory")
        self._size = memory_size
        self._runs: list[tuple[int, int, bool]] = []  # start, size, and whether it is all zeros
        os.ftruncate(self.memory, memory_size)
        fcntl.fcntl(self.memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)

    def save_memory(self) -> None:
        self._runs.clear()
        for empty, starts in itertools.groupby(range(0, self._size, _BLOCK), self._is_empty):
            run = list(starts)
            self._runs.append((run[0], len(run) * _BLOCK, empty))
            if not empty:
                _copy(self.memory, self._saved, run[0], len(run) * _BLOCK)
        self.taken = True

    def load_memory(self) -> None:
        with mmap.mmap(self.memory, self._size) as mapping:
            for start, size, empty in self._runs:
                if empty:
                    mapping.madvise(mmap.MADV_REMOVE, start, size)
                else:
                    _copy(self._saved, self.memory, start, size)

    def changed_blocks(self) -> list[int]:
        """Where memory is not as it was saved."""
        return [
            at
            for start, size, empty in self._runs
            for at in range(start, start + size, _BLOCK)
            if os.pread(self.memory, _BLOCK, at)
            != (_EMPTY_BLOCK if empty else os.pread(self._saved, _BLOCK, at))
        ]

    def load_blocks(self, starts: Sequence[int]) -> None:
        for at in starts:
            empty = any(empty and start <= at < start + size for start, size, empty in self._runs)
            os.pwrite(self.memory, _EMPTY_BLOCK if empty else os.pread(self._saved, _BLOCK, at), at)

    def close(self) -> None:
        for descriptor in (self.memory, self._saved, *self.drives.values()):
            os.close(descriptor)

    def _is_empty(self, start: int) -> bool:
        return os.pread(self.memory, _BLOCK, start) == _EMPTY_BLOCK


def _copy(source: int, destination: int, start: int, size: int) -> None:
    end = os.lseek(destination, start, os.SEEK_SET) + size
    while start < end:
        start += os.sendfile(destination, source, start, end - start)
