"""GRUB, from its menu's command line. The board's own configuration is left as it is."""

import re
from pathlib import Path

from testwright.environments.boards.bootloaders.dialogue import Dialogue
from testwright.environments.boards.errors import KernelDidNotBoot

_COMMANDS = {"kernel": "linux", "initramfs": "initrd", "dtb": "devicetree"}
_BAD_IMAGE = re.compile(r"magic number|too old|too many setup sectors|plain image|doesn't support")


class Grub(Dialogue):
    title = "GRUB"
    prompt = "grub> "
    countdown = r"GNU GRUB  version|automatically in \d+s"
    interrupt = "c"

    def prepare(self, files: dict[str, Path], command_line: str, nonce: str) -> None:
        device = self.wiring.options.boot_device or "(tftp)"
        lines = []
        for kind, file in files.items():
            path = f"{device}/{self.delivery.put(kind, file).lstrip('/')}"
            if command_line:
                lines.append(f"{_COMMANDS[kind]} {path} {command_line * (kind == 'kernel')}")
        script = self.delivery.put_text(
            "cfg", "\n".join([*lines, f"echo testwright-done-{nonce}\n"])
        )
        self._script, self._nonce = f"{device}/{script.lstrip('/')}", nonce

    def load(self) -> None:
        said = self.run_script(f"source {self._script}", self._nonce)
        if error := re.search(r"error: (.*)", said):
            if _BAD_IMAGE.search(error[1]):
                raise KernelDidNotBoot(f"GRUB refuses it: {error[1].strip()}", said)
            raise self.failure(f"GRUB cannot load the files: {error[1].strip()}")

    def start(self) -> None:
        self.enter("boot")
