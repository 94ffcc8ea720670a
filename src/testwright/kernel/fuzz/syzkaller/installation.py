"""Where the user's syzkaller is, and the image that its guests boot."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from testwright.config import Settings
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.errors import UsageError
from testwright.formats.names import shown

ARCHITECTURE = "x86_64"
_PROGRAMS = ("syz-manager", "linux_amd64/syz-executor", "linux_amd64/syz-execprog")
_SETTINGS = {
    "syzkaller": "the folder in which you ran syzkaller's `make`",
    "syzkaller_image": "a disk image, as syzkaller's tools/create-image.sh makes",
    "syzkaller_ssh_key": "the private key with which root logs in to that image",
}


@dataclass(frozen=True)
class Installation:
    folder: Path
    image: Path
    key: Path

    @property
    def manager(self) -> Path:
        return self.folder / "bin" / _PROGRAMS[0]


def installation(settings: Settings) -> Installation:
    """Raises `UsageError` for what would otherwise show only after the kernel is built."""
    paths: list[Path] = []
    for key, meaning in _SETTINGS.items():
        path = Path(getattr(settings, key))
        if not getattr(settings, key):
            cure = f"run `testwright config set {key} PATH` with {meaning}"
            raise UsageError(f"the engine syzkaller needs the setting {key}", cure)
        wanted = [path] if paths else [path / "bin" / each for each in _PROGRAMS]
        for missing in (each for each in wanted if not each.is_file()):
            raise UsageError(f"{shown(missing)} is not a file", f"set {key} to {meaning}")
        paths.append(path)
    found = Installation(*paths)
    if found.key.stat().st_mode & 0o077:
        raise UsageError(f"others can read {shown(found.key)}, so ssh refuses it", "chmod 600 it")
    if not all(shutil.which(each, path=SYSTEM_PATH) for each in ("ssh", "scp")):
        raise UsageError("syzkaller needs ssh and scp", "run `sudo apt-get install openssh-client`")
    return found
