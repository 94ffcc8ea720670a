"""The sizes of cache entries, remembered because walking a kernel tree takes most of a second."""

import contextlib
import os
import stat
import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

_QUICK_TO_WALK = 10_000  # files
_TRUSTED_SECONDS = 3600


class _Measurement(BaseModel):
    size: int
    files: int
    taken_at: float
    last_used: float
    folder_changed_ns: int


def note_change(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.utime(folder)


def forget(folder: Path) -> None:
    _record(folder).unlink(missing_ok=True)


def size_of(folder: Path, last_used: float, *, quick: bool) -> int:
    """Bytes on disk.

    If `quick`, it may be an hour old for a folder of very many files, or one that was only shared
    since. Even those can grow, as their users may keep each other in order with locks of their own.
    """
    changed_ns = folder.stat().st_mtime_ns
    with contextlib.suppress(FileNotFoundError, ValidationError):
        known = _Measurement.model_validate_json(_record(folder).read_bytes())
        written = known.folder_changed_ns != changed_ns
        if not written and known.last_used == last_used:
            return known.size
        recent = time.time() - known.taken_at < _TRUSTED_SECONDS
        if quick and recent and (not written or known.files > _QUICK_TO_WALK):
            return known.size
    size, files = _walk(folder)
    fresh = _Measurement(
        size=size,
        files=files,
        taken_at=time.time(),
        last_used=last_used,
        folder_changed_ns=changed_ns,
    )
    with contextlib.suppress(OSError):  # a full disk must not keep the cache from being pruned
        _record(folder).write_text(fresh.model_dump_json())
    return size


def _record(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.size")


def _walk(folder: Path) -> tuple[int, int]:
    size = files = 0
    pending = [str(folder)]
    while pending:
        # The entry's holder may be deleting files meanwhile.
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as children:
            for child in children:
                status = child.stat(follow_symlinks=False)
                files += 1
                if stat.S_ISDIR(status.st_mode):
                    pending.append(child.path)
                    size += status.st_blocks * 512
                else:
                    # Each hard link bears its share, so that the file counts once in the total.
                    size += status.st_blocks * 512 // max(status.st_nlink, 1)
    return size, files
