"""The configuration of syz-manager, whose keys are in syzkaller's pkg/mgrconfig and vm/qemu."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from testwright.kernel.build.builder import Kernel
from testwright.kernel.fuzz.syzkaller.installation import Installation

FOCUS = "change"
# syzkaller turns a call off unless another that is on makes its descriptors.
_MAKERS = (
    *("mmap", "openat", "close", "pipe2", "dup", "socket", "socketpair"),
    *("syz_open_dev", "syz_open_procfs", "syz_open_pts"),
)
_FOR_PACKETS = (
    *("syz_emit_ethernet", "syz_extract_tcp_res"),
    *("bind", "connect", "listen", "accept4", "setsockopt", "sendto", "recvmsg"),
)
# The first words are what makes syz-manager allow for a slow guest.
_MACHINES = {"tcg": "-accel tcg,thread=multi -cpu max", "kvm": "-enable-kvm -cpu host"}
_UNKNOWN_CALL = re.compile(r"unknown enabled syscall: (\S+)")
_EMPTY_FOCUS = "some filters don't match anything"


@dataclass(frozen=True)
class Focus:
    calls: tuple[str, ...]
    """With none, all are on."""
    functions: tuple[str, ...]
    files: tuple[str, ...]

    def without(self, complaint: str) -> Self | None:
        """Less what the manager refused: it may lack a call, or a function may be inlined."""
        if (unknown := _UNKNOWN_CALL.search(complaint)) and unknown[1] in self.calls:
            return replace(self, calls=tuple(each for each in self.calls if each != unknown[1]))
        if _EMPTY_FOCUS in complaint and (self.functions or self.files):
            return replace(self, functions=(), files=self.files if self.functions else ())
        return None


def calls_for(on_the_way: Sequence[str], *, packets: bool) -> tuple[str, ...]:
    wanted = [*on_the_way, *_FOR_PACKETS * packets]
    return tuple(dict.fromkeys([*wanted, *_MAKERS])) if wanted else ()


def manager_config(
    syzkaller: Installation, kernel: Kernel, workdir: Path, focus: Focus, accelerator: str
) -> dict[str, Any]:
    """It names no dashboard, hub or mail address, and so sends nothing anywhere."""
    # The compiler adds suffixes such as .isra.0, and paths may start anywhere.
    areas = [
        _area(FOCUS, "functions", r"^({})(\.|$)", focus.functions, 10),
        _area("files", "files", "(^|/)({})$", focus.files, 3),
        {"weight": 1},
    ]
    return {
        "name": "testwright",
        "target": "linux/amd64",
        "http": "127.0.0.1:0",
        "rpc": "127.0.0.1:0",
        "workdir": str(workdir),
        "syzkaller": str(syzkaller.folder),
        "kernel_obj": str(kernel.folder),
        "image": str(syzkaller.image),
        "sshkey": str(syzkaller.key),
        "procs": 2,
        "sandbox": "none",
        "cover": True,
        "reproduce": True,
        "enable_syscalls": list(focus.calls),
        "experimental": {"focus_areas": list(filter(None, areas))},
        "type": "qemu",
        "vm": {
            # One goes on while the other reproduces a crash.
            "count": 2,
            "cpu": 1,
            "mem": 1024,
            "kernel": str(kernel.boot_image),
            "qemu_args": _MACHINES[accelerator],
            "image_device": "drive if=virtio,format=raw,file=",
            "network_device": "virtio-net-pci,romfile=",
            "cmdline": "root=/dev/vda net.ifnames=0",
        },
    }


def _area(name: str, key: str, form: str, names: Sequence[str], weight: int) -> dict[str, Any]:
    """One pattern for all, since the manager gives up on any that matches nothing."""
    pattern = form.format("|".join(map(re.escape, names)))
    return {"name": name, "filter": {key: [pattern]}, "weight": weight} if names else {}
