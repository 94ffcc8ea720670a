"""Formats a scene's disk on the host, once, and keeps the parts of it that are not zero."""

import base64
import gzip
import os
import shutil
from pathlib import Path

from pydantic import BaseModel

from testwright.environments.programs import built_once
from testwright.environments.sandbox import SYSTEM_PATH, Sandbox
from testwright.errors import InfrastructureError
from testwright.formats.text import safe_line
from testwright.kernel.scenes.scene import Disk
from testwright.tool import Context

BLOCK = 4096
# Each run costs the guest a process, which takes longer than writing so many empty blocks.
_WIDEST_GAP = 16


class Image(BaseModel):
    runs: list[tuple[int, int]]
    """The first block of each, and how many it has."""
    packed: str
    """Their content, through gzip and base64."""


def image_of(context: Context, disk: Disk) -> Image:
    """Raises `InfrastructureError` if its program is missing or fails."""
    program = shutil.which(disk.make[0], path=SYSTEM_PATH)
    if not program:
        raise InfrastructureError(
            f"{safe_line(disk.make[0])} is not installed",
            disk.package and f"run `sudo apt-get install {safe_line(disk.package)}`",
        )

    def make(destination: Path) -> None:
        with context.cache.scratch() as scratch:
            destination.write_text(pack(_format(context, disk, scratch)).model_dump_json())

    inputs = [disk.model_dump_json().encode(), *(Path(f).read_bytes() for f in (program, __file__))]
    with built_once(context, inputs, make) as kept:
        return Image.model_validate_json(kept.read_bytes())


def pack(content: bytes) -> Image:
    empty = bytes(BLOCK)
    runs: list[tuple[int, int]] = []
    for number in range(len(content) // BLOCK):
        if content.startswith(empty, number * BLOCK):
            continue
        start = runs.pop()[0] if runs and number - sum(runs[-1]) <= _WIDEST_GAP else number
        runs.append((start, number + 1 - start))
    blocks = b"".join(content[start * BLOCK : (start + count) * BLOCK] for start, count in runs)
    return Image(runs=runs, packed=base64.encodebytes(gzip.compress(blocks, mtime=0)).decode())


def _format(context: Context, disk: Disk, scratch: Path) -> bytes:
    image, size = scratch / "image", disk.size_mib * 2**20
    image.touch()
    os.truncate(image, size)
    result = Sandbox(context.settings.sandbox, writable=[scratch]).run(
        [word.replace("{image}", image.name) for word in disk.make],
        cwd=scratch,
        timeout=context.settings.test_timeout,
    )
    if result.returncode:
        said = " ".join((result.stderr or result.stdout).decode(errors="replace").split())
        raise InfrastructureError(
            safe_line(f"{disk.make[0]} ended with status {result.returncode}: {said[:300]}")
        )
    if image.is_symlink() or not image.is_file() or image.stat().st_size > size:
        raise InfrastructureError(
            safe_line(f"{disk.make[0]} left no image of at most {disk.size_mib} MiB")
        )
    return image.read_bytes().ljust(size, b"\0")
