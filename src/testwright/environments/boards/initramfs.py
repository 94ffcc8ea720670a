"""What a board's initramfs holds beyond a guest's: the relay, and perhaps an SSH server."""

import stat
from pathlib import Path

from testwright.environments import cpio
from testwright.environments.boards import ssh
from testwright.environments.cpio import Node
from testwright.environments.file_tree import FileTree
from testwright.environments.programs import compiled
from testwright.environments.toolchain import Toolchain
from testwright.environments.userland import Copy
from testwright.tool import Context

RELAY_SOURCES = sorted((Path(__file__).parent / "relay").glob("*.[ch]"))
_FOLDER = "/testwright-board"
_MOUNT_POINTS = ("dev", "lib", "lib64", "usr")
# In busybox's root, /usr/sbin is a link to /bin.
_USERS_SERVERS = ("./usr/sbin/dropbear", "./bin/dropbear")


def hosts_ssh_server() -> Copy:
    return Copy(ssh.program("dropbear"), f"{_FOLDER}/dropbear")


def has_users_ssh_server(initramfs: Path) -> bool:
    with initramfs.open("rb") as archive:
        return any(name in _USERS_SERVERS for name, _ in cpio.members(archive))


def add_relay(
    context: Context, initramfs: Path, toolchain: Toolchain, keys: ssh.Keys | None
) -> None:
    """As a second archive behind the first, which the kernel unpacks too."""
    tree = FileTree()

    def add(path: str, permissions: int, content: bytes) -> None:
        tree.add(f"{_FOLDER}/{path}", Node(stat.S_IFREG | permissions, content))

    with compiled(context, RELAY_SOURCES, toolchain=toolchain) as relay:
        add("bin/sh", 0o755, relay.read_bytes())
    for pipe in ("requests", "answers"):
        tree.add(f"{_FOLDER}/{pipe}", Node(stat.S_IFIFO | 0o600))
    if keys:
        add("host-key", 0o600, keys.server.read_bytes())
        add(".ssh/authorized_keys", 0o600, keys.authorized.read_bytes())
        add("etc/passwd", 0o644, b"root:x:0:0::/:/bin/sh\n")
        add("etc/group", 0o644, b"root:x:0:\n")
        for name in _MOUNT_POINTS:
            tree.make_folder(f"{_FOLDER}/{name}")
    addition = initramfs.with_suffix(".relay")
    cpio.write(addition, tree.nodes)
    with initramfs.open("ab") as archive:
        archive.write(addition.read_bytes())
