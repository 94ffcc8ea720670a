"""Runs syz-manager in the sandbox, whose only network is a loopback of its own."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from testwright import process
from testwright.environments.boot_plan import KVM_DEVICE, accelerators
from testwright.environments.sandbox import Sandbox
from testwright.formats.text import safe_line
from testwright.kernel.build.builder import Kernel
from testwright.kernel.fuzz.syzkaller.config import FOCUS, Focus, manager_config
from testwright.kernel.fuzz.syzkaller.installation import Installation
from testwright.tool import Context

CONFIG_FILE, LOG_FILE = "manager.cfg", "manager.log"
_TAIL = 64 * 1024
_TIME_STAMP = re.compile(r"^\d{4}/\d\d/\d\d [\d:]{8} ")


class Manager:
    def __init__(self, child: process.Child, log: Path) -> None:
        self._child, self._log = child, log
        self.programs: int | None = None
        """None until a guest has answered."""
        self.in_focus: int | None = None
        """The programs of its corpus that ran a changed function."""

    def wait(self, seconds: float) -> bool:
        """Whether it still runs."""
        for _ in range(round(seconds * 10)):
            if self._child.process.poll() is None:
                process.pause(0.1)
        process.raise_if_interrupted()
        alive, log = self._child.process.poll() is None, self.log
        for count in re.findall(r"\bexec total=(\d+)", log)[-1:]:
            self.programs = int(count)
        for count in re.findall(rf"\bcorpus \[{FOCUS}\]=(\d+)", log)[-1:]:
            self.in_focus = int(count)
        return alive

    @property
    def log(self) -> str:
        """Its end."""
        with self._log.open("rb") as stream:
            stream.seek(max(self._log.stat().st_size - _TAIL, 0))
            return stream.read().decode(errors="replace")

    @property
    def last_words(self) -> str:
        lines = [_TIME_STAMP.sub("", line) for line in self.log.splitlines() if line.strip()]
        fatal = [line for line in lines if line.startswith(("[FATAL]", "SYZFATAL", "panic:"))]
        return safe_line((fatal or lines or ["it printed nothing"])[-1][:300])


@contextlib.contextmanager
def managing(
    context: Context, syzkaller: Installation, kernel: Kernel, workdir: Path, focus: Focus
) -> Iterator[Manager]:
    """The manager and its guests end with the block. It writes what it finds as it goes."""
    accelerator = accelerators(context.settings.accel)[0]
    config = manager_config(syzkaller, kernel, workdir, focus, accelerator)
    for name in (CONFIG_FILE, LOG_FILE):  # an earlier sandbox may have left a link there
        (workdir / name).unlink(missing_ok=True)
    (workdir / CONFIG_FILE).write_text(json.dumps(config, indent=2))
    with context.cache.scratch() as scratch, (workdir / LOG_FILE).open("wb") as log:
        # ssh refuses to run without these two.
        hosts, users, temporary = scratch / "hosts", scratch / "passwd", scratch / "tmp"
        hosts.write_text("127.0.0.1 localhost\n")
        users.write_text(f"fuzzer:x:{os.getuid()}:{os.getgid()}::/nonexistent:/bin/sh\n")
        temporary.mkdir()
        own = [syzkaller.folder, syzkaller.image, syzkaller.key]
        sandbox = Sandbox(
            context.settings.sandbox,
            readable=[*own, kernel.folder, hosts, users],
            writable=[workdir, temporary],
            devices=[KVM_DEVICE] * (accelerator == "kvm"),
            variables={"TMPDIR": str(temporary)},
            aliases={hosts: Path("/etc/hosts"), users: Path("/etc/passwd")},
        )
        command = sandbox.wrap([syzkaller.manager, "-config", workdir / CONFIG_FILE], workdir)
        with process.Child(
            command, cwd=workdir, env=sandbox.environment, stdout=log, stderr=log
        ) as child:
            yield Manager(child, workdir / LOG_FILE)
