"""U-Boot, with the hush shell that labgrid needs too."""

import re
import textwrap
import zlib
from pathlib import Path

from testwright.environments.boards.bootloaders.dialogue import Dialogue
from testwright.environments.boards.delivery import Delivery
from testwright.environments.boards.errors import BoardError
from testwright.environments.boards.payload import footprint, is_bzimage
from testwright.environments.boards.terminal import Terminal
from testwright.environments.boards.wiring import UBootHabits, Wiring

# The shortest line that boards are built with has 256.
_PIECE = 160
_ALIGNMENT = 2 * 2**20
_ADDRESSES = {"kernel": "kernel_addr_r", "dtb": "fdt_addr_r", "initramfs": "ramdisk_addr_r"}


class UBoot(Dialogue):
    title = "U-Boot"

    def __init__(
        self, terminal: Terminal, wiring: Wiring, delivery: Delivery, seconds: float
    ) -> None:
        self._habits = habits = wiring.uboot or UBootHabits()
        super().__init__(terminal, wiring, delivery, max(seconds, habits.login_timeout))
        self.prompt = habits.prompt or "=> "
        self.countdown, self.interrupt = habits.autoboot, habits.interrupt

    def questions(self) -> dict[str, str]:
        habits = self._habits
        return {habits.password_prompt: f"{habits.password}\n"} if habits.password else {}

    def prepare(self, files: dict[str, Path], command_line: str, nonce: str) -> None:
        self._files, self._command_line = files, command_line
        self._names = {kind: self.delivery.put(kind, file) for kind, file in files.items()}

    def load(self) -> None:
        for command in self._habits.init_commands:
            self._run(command)
        fetch = f"load {self.wiring.options.boot_device}"
        if self.delivery.by_tftp:
            fetch = "tftpboot"
            if not self._variable("ipaddr"):
                self._run("setenv autoload no; dhcp")
        self._addresses = self._place()
        for kind, file in self._files.items():
            address, content = f"{self._addresses[kind]:x}", file.read_bytes()
            self._run(f"{fetch} {address} {self._names[kind]}")
            said = self._run(f"echo size=${{filesize}}; crc32 {address} ${{filesize}}", check=False)
            size, checksum = re.search(r"size=(\w+)", said), re.search(r"==> (\w{8})", said)
            if (not size or int(size[1], 16) != len(content)) or (
                checksum and checksum[1] != f"{zlib.crc32(content):08x}"  # not all have `crc32`
            ):
                raise BoardError(f"U-Boot got another {kind} than was sent")

    def start(self) -> None:
        pieces = textwrap.wrap(
            self._command_line, _PIECE, break_on_hyphens=False, drop_whitespace=False
        )
        for number, piece in enumerate(pieces):
            self._run(f'setenv bootargs "{"${bootargs}" if number else ""}{piece}"')
        kernel, initramfs = (f"{self._addresses[kind]:x}" for kind in ("kernel", "initramfs"))
        size = f"{self._files['initramfs'].stat().st_size:x}"
        if is_bzimage(self._files["kernel"]):
            self.enter(f"zboot {kernel} 0 {initramfs} {size}")
        else:
            dtb = f"{self._addresses['dtb']:x}" if "dtb" in self._files else "${fdtcontroladdr}"
            self.enter(f"booti {kernel} {initramfs}:{size} {dtb}")

    def _place(self) -> dict[str, int]:
        wanted = {kind: self._address(_ADDRESSES[kind]) for kind in self._files}
        wanted["kernel"] = wanted["kernel"] or self._address("loadaddr")
        if not wanted["kernel"]:
            raise BoardError(
                "U-Boot has neither kernel_addr_r nor loadaddr", "set one in init_commands"
            )
        sizes = {kind: file.stat().st_size for kind, file in self._files.items()}
        # It may move up to the next boundary before it starts.
        sizes["kernel"] = footprint(self._files["kernel"]) + _ALIGNMENT
        return place(wanted, sizes)

    def _address(self, name: str) -> int:
        value = self._variable(name)
        return int(value, 16) if re.fullmatch(r"(0x)?[0-9a-fA-F]+", value) else 0

    def _variable(self, name: str) -> str:
        match = re.search(r"value=(\S*)", self._run(f"echo value=${{{name}}}"))
        return match[1] if match else ""

    def _run(self, command: str, *, check: bool = True) -> str:
        terminal = self.terminal
        self.enter(f"{command}; echo status=$?=")
        start = terminal.seen
        status = terminal.require(r"status=(\d+)=", self.seconds, f"`{command}` did not end")
        said = terminal.text[start : status.start()]
        terminal.require(self.prompt, self.seconds, "U-Boot's prompt did not come back")
        if check and status[1] != "0":
            words = " ".join(" ".join(said.strip().splitlines()[-2:]).split())[-200:]
            raise self.failure(f"`{command}` failed in U-Boot: {words}")
        return said


def place(wanted: dict[str, int], sizes: dict[str, int]) -> dict[str, int]:
    """The board's own addresses, but a sanitized kernel outgrows the gaps that boards leave."""
    placed: dict[str, int] = {}
    for kind, address in wanted.items():
        taken = [(start, start + sizes[other]) for other, start in placed.items()]
        if not address or any(a < address + sizes[kind] and address < b for a, b in taken):
            address = -(-max(end for _, end in taken) // _ALIGNMENT) * _ALIGNMENT
        placed[kind] = address
    return placed
