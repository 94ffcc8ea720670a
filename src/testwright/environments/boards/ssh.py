"""A connection to the SSH server that a board's initramfs brings, with keys made for one guest."""

import re
import select
import shutil
import socket
import tempfile
from pathlib import Path

from testwright import process
from testwright.environments.boards.errors import BoardError
from testwright.environments.sandbox import SYSTEM_PATH
from testwright.errors import InfrastructureError

DHCP = "ip=dhcp"
_ALIAS = "testwright-board"
_PROGRAMS = ("ssh", "ssh-keygen", "dropbearkey")
_PACKAGES = "run `sudo apt-get install dropbear-bin openssh-client`, or use --transport serial"


def program(name: str) -> Path:
    if not (found := shutil.which(name, path=SYSTEM_PATH)):
        raise InfrastructureError(f"SSH to a board needs {name}", _PACKAGES)
    return Path(found)


def is_installed() -> bool:
    return all(shutil.which(name, path=SYSTEM_PATH) for name in _PROGRAMS)


class Keys:
    """Each side knows the other's key in advance, so no other machine at that address is used."""

    def __init__(self, folder: Path) -> None:
        self.server = folder / "host-key"
        self.client = folder / "client-key"
        self.authorized = folder / "client-key.pub"
        self.known_hosts = folder / "known-hosts"
        _make("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", self.client)
        printed = _make("dropbearkey", "-t", "ed25519", "-f", self.server)
        public = re.findall(r"ssh-ed25519 \S+", printed)[0]
        self.known_hosts.write_text(f"{_ALIAS} {public}\n")


class SshLine:
    def __init__(self, host: str, port: int, keys: Keys) -> None:
        options = {
            "BatchMode": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            # By name, since ssh would expand a % in their folder's, and split it at a space.
            "IdentityFile": keys.client.name,
            "UserKnownHostsFile": keys.known_hosts.name,
            "GlobalKnownHostsFile": "none",
            "HostKeyAlias": _ALIAS,
            "StrictHostKeyChecking": "yes",
            "KexAlgorithms": "curve25519-sha256",
            "ConnectTimeout": "30",
            "LogLevel": "ERROR",
        }
        command = [str(program("ssh")), "-F", "none", "-T", "-l", "root", "-p", str(port)]
        command += [f"-o{name}={value}" for name, value in options.items()]
        self._socket, theirs = socket.socketpair()
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._child = process.Child(
                [*command, "--", host, "relay"],
                cwd=keys.client.parent,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._complaints,
            )

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self, timeout: float) -> bytes:
        try:
            if not select.select([self._socket], [], [], timeout)[0]:
                return b""
            if data := self._socket.recv(64 * 1024):
                return data
        except ConnectionError:
            pass
        raise self._ended()

    def write(self, data: bytes) -> None:
        try:
            self._socket.send(data, socket.MSG_DONTWAIT)  # the link repeats what does not fit
        except BlockingIOError:
            pass
        except ConnectionError:
            raise self._ended() from None

    def close(self) -> None:
        self._child.close()
        self._socket.close()
        self._complaints.close()

    def _ended(self) -> BoardError:
        self._complaints.seek(0)
        lines = self._complaints.read(4096).decode(errors="replace").strip().splitlines()
        return BoardError(lines[-1].strip() if lines else "ssh has ended")


def _make(name: str, *arguments: str | Path) -> str:
    done = process.run([program(name), *arguments], timeout=60)
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split())
        raise InfrastructureError(f"{name} cannot make a key: {complaint}", _PACKAGES)
    return done.stdout.decode()
