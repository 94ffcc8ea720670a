"""Keeps a guest's memory after a crash or a hang. The text of its state names the artifact."""

import gzip
import io
import os
import re
import shutil
from collections.abc import Callable

from testwright.environments.qemu import Qemu
from testwright.errors import InfrastructureError
from testwright.tool import Context

FILE = "memory.elf.gz"
MOST_DUMPS = 8

_HEADING = "== memory dump\n"
# At the very start, where nothing that the guest says can stand.
_NAMED = re.compile(rf"{_HEADING}artifact ([0-9a-f]+)\n")


def dump_in(state: str) -> str | None:
    """The artifact key of the dump that goes with a guest's state, if any."""
    named = _NAMED.match(state)
    return named[1] if named else None


class MemoryDumps:
    """Those of one guest. A search meets a crash again and again, so each is dumped once."""

    def __init__(self, context: Context, crash_in: Callable[[str], str | None]) -> None:
        """`crash_in` gives the signature of the first crash on a console."""
        self._context, self._crash_in = context, crash_in
        self._kept: dict[object, str] = {}

    def take(self, qemu: Qemu, console: str, *, lost: bool) -> str:
        """The lines to put before the state. A guest that still answers must have crashed."""
        crash = self._crash_in(console)
        if not crash and not lost:
            return ""
        if crash in self._kept:
            return f"{self._kept[crash]}from an earlier time that this guest crashed so\n"
        if len(self._kept) >= MOST_DUMPS:
            return f"{_HEADING}not kept, since this guest has given {MOST_DUMPS} already\n"
        try:
            key = self._context.artifacts.put(_packed(qemu.dump_memory()))
        except (InfrastructureError, OSError) as error:
            return f"{_HEADING}not kept: {error}\n"
        lines = self._kept[crash or len(self._kept)] = f"{_HEADING}artifact {key}\n"
        return lines


def _packed(descriptor: int) -> bytes:
    packed = io.BytesIO()
    try:
        with (
            open(descriptor, "rb", closefd=False) as dump,
            gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as packing,
        ):
            dump.seek(0)
            shutil.copyfileobj(dump, packing, 2**20)
    finally:
        os.ftruncate(descriptor, 0)
    return packed.getvalue()
