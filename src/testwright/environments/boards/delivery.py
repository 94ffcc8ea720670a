"""Puts files where a board's bootloader finds them: on a TFTP server, or in a shared folder."""

import contextlib
import posixpath
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from testwright.environments.boards.wiring import Wiring
from testwright.errors import UsageError


class Delivery:
    def __init__(self, alias: str, wiring: Wiring, scratch: Path, stage: Callable[[Path], str]):
        """`stage` is labgrid's way to a server on another machine."""
        self._alias, self._scratch, self._stage = alias, scratch, stage
        self._folder, self._prefix = wiring.options.boot_folder, ""
        self.by_tftp = not self._folder
        if wiring.tftp and self.by_tftp:
            self._folder, self._prefix = wiring.tftp.folder, wiring.tftp.prefix
        self._written: set[Path] = set()

    def put(self, suffix: str, file: Path) -> str:
        """Returns the board's name for it. That is always the same, so nothing piles up."""
        name = f"{self._alias}.{suffix}"
        try:
            # Not a link, as labgrid would make: the server may be unable to follow it.
            copy = (self._folder or self._scratch) / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            self._written.add(copy)
            shutil.copyfile(file, copy)
            with contextlib.suppress(PermissionError):  # FAT has no modes
                copy.chmod(0o644)
        except OSError as error:
            # This machine's fault, for which the board must not be quarantined.
            raise UsageError(f"cannot put files in {copy.parent}: {error.strerror}") from None
        path = posixpath.join(self._prefix, name) if self._folder else self._stage(copy)
        return re.sub("//+", "/", path)

    def put_text(self, suffix: str, text: str) -> str:
        file = self._scratch / "script"
        file.write_bytes(text.encode())
        return self.put(suffix, file)

    def clear(self) -> None:
        for file in self._written:
            with contextlib.suppress(OSError):
                file.unlink()
