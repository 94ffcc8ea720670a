"""Folders that are costly to make and safe to lose, shared safely between processes."""

import contextlib
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path


class FolderCache:
    def __init__(self, root: Path) -> None:
        self.root = root

    def entry(self, kind: str, key: str, *, wait: bool = True) -> AbstractContextManager[Path]:
        return self._locked(kind, key, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

    def read(self, kind: str, key: str) -> AbstractContextManager[Path]:
        return self._locked(kind, key, fcntl.LOCK_SH)

    def keys(self, kind: str) -> list[str]:
        used = {
            lock.stem: lock.stat().st_mtime
            for lock in (self.root / kind).glob("*.lock")
            if lock.with_suffix("").is_dir()
        }
        return sorted(used, key=used.__getitem__, reverse=True)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with self.entry("scratch", uuid.uuid4().hex) as folder:
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                folder.with_name(f"{folder.name}.lock").unlink()

    @contextlib.contextmanager
    def _locked(self, kind: str, key: str, mode: int) -> Iterator[Path]:
        folder = self.root / kind / key
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{key}.lock").open("a") as lock:
            fcntl.flock(lock, mode)
            os.utime(lock.fileno())
            folder.mkdir(exist_ok=True)
            yield folder
