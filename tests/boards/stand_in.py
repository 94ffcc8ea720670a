"""A stand-in for a lab board: QEMU with real firmware, a telnet serial port and a power switch.

    python tests/boards/stand_in.py uboot|grub|uefi [FOLDER]

serves one until it is interrupted. Everything listens on 127.0.0.1, and the guest reaches nothing.
"""

import contextlib
import http.server
import shutil
import signal
import socket
import socketserver
import sys
import tempfile
import threading
import time
from pathlib import Path

import serial
import serial.rfc2217
import yaml

from testwright import process

FRAGMENT = Path(__file__).with_name("stand_in.config")
BOOTLOADERS = ("uboot", "grub", "uefi")
_OVMF = "/usr/share/ovmf/OVMF.fd"
_GRUB = "/usr/lib/grub/x86_64-efi/monolithic/grubnetx64.efi"
_LOADER = "EFI/BOOT/BOOTX64.EFI"
# The 64-bit build of this release cannot start a kernel.
UBOOT = {
    "x86_64": "/usr/lib/u-boot/qemu-x86/u-boot.rom",
    "arm64": "/usr/lib/u-boot/qemu_arm64/u-boot.bin",
}
_MACHINES = {
    "x86_64": "qemu-system-x86_64 -M pc,smm=off,vmport=off -cpu max,la57=off,erms=off,fsrm=off",
    "arm64": "qemu-system-aarch64 -M virt -cpu cortex-a57",
}
# A busy host spoils the emulated timers, which the kernel would otherwise check. Routing interrupts
# by ACPI takes a sanitized kernel three times as long as all the rest of a boot.
_ARGUMENTS = "no_timer_check nolapic_timer tsc=reliable tsc_early_khz=2000000 acpi=off noapic"
_MENU = """set timeout=30
menuentry "The board's own kernel" {
    linux /own-kernel console=ttyS0
}
"""


class StandIn:
    """Tests may set `drop_every`, `deaf`, `dead` and `switch_broken` at any time."""

    def __init__(
        self, folder, bootloader, *, name=None, architecture="x86_64", protocol="rfc2217", tftp=None
    ):
        self.folder, self.bootloader = Path(folder), bootloader
        self.name = name or bootloader
        self.architecture, self.protocol = architecture, protocol
        self.tftp = bootloader == "uboot" if tftp is None else tftp
        """Else its boot folder is a disk, which spares OVMF the seconds that PXE takes."""
        self.environment = self.folder / f"{self.name}.yaml"
        self.boot_folder = self.folder / f"{self.name}-boot"
        self.drop_every = 0
        """The serial port loses every so-manyth character that is typed."""
        self.deaf = False
        """It loses them all."""
        self.dead = False
        """Nothing happens when it is switched on."""
        self.switch_broken = False
        self.before_power_on = lambda: None
        self.switchings = []
        self.console = bytearray()
        self.typed = 0
        self._qemu = self._port = self._client = None
        self._lock = threading.RLock()
        self._stack = contextlib.ExitStack()

    @property
    def powered(self):
        return self.switchings[-1:] == ["on"]

    def __enter__(self):
        self.boot_folder.mkdir(parents=True, exist_ok=True)
        if self.bootloader == "grub":
            (self.boot_folder / "grub").mkdir(exist_ok=True)
            (self.boot_folder / "grub" / "grub.cfg").write_text(_MENU)
            (self.boot_folder / _LOADER).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(_GRUB, self.boot_folder / _LOADER)
        self._stack.callback(self.switch, False)
        self.serial_port = self._serve(_SerialPort)
        self.switch_port = self._serve(_Switch)
        # Bound and not listening, so that nobody else gets it and QEMU still can.
        reserved = self._stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        self.ssh_port = reserved.getsockname()[1]
        self.environment.write_text(
            yaml.safe_dump({"targets": {"main": self.target()}}, sort_keys=False)
        )
        return self

    def __exit__(self, *exception):
        self.unplug_console()
        self._stack.close()

    def target(self):
        """Its part of a labgrid environment file."""
        resources = {
            "NetworkSerialPort": {
                "host": "127.0.0.1",
                "port": self.serial_port,
                "protocol": self.protocol,
            },
            "NetworkPowerPort": {
                "model": "rest",
                "host": f"http://127.0.0.1:{self.switch_port}/relay/{{index}}",
                "index": 1,
            },
            "NetworkService": {"address": "127.0.0.1", "port": self.ssh_port, "username": "root"},
        }
        drivers = {"SerialDriver": {}, "NetworkPowerDriver": {"delay": 0.1}}
        options = {"architecture": self.architecture}
        if self.architecture == "x86_64":
            options |= {"fragment": str(FRAGMENT), "kernel_arguments": _ARGUMENTS}
        if self.bootloader == "uboot":
            drivers["UBootDriver"] = {
                "prompt": "=> ",
                "init_commands": ["virtio scan"],
                "login_timeout": 0,
            }
        else:
            options["bootloader"] = self.bootloader
        if self.tftp:
            resources["TFTPProvider"] = {"internal": f"{self.boot_folder}/", "external": ""}
            drivers["TFTPProviderDriver"] = {}
        else:
            device = {"uboot": "virtio 0:1", "grub": "(hd0,1)", "uefi": "fs0:"}[self.bootloader]
            options |= {"boot_folder": str(self.boot_folder), "boot_device": device}
        return {"resources": resources, "drivers": drivers, "options": {"testwright": options}}

    def switch(self, on):
        with self._lock:
            self.switchings.append("on" if on else "off")
            if self._qemu and not on:
                self._qemu.close()
                self._qemu = self._port = None
            if on and not self._qemu and not self.dead:
                self.before_power_on()
                self._port, theirs = socket.socketpair()
                with theirs:
                    command = self._command(theirs.fileno())
                    self._qemu = process.Child(
                        command, stdout=None, stderr=None, pass_fds=[theirs.fileno()]
                    )
                threading.Thread(target=self._pass_on, args=[self._port], daemon=True).start()

    def unplug_console(self):
        with contextlib.suppress(OSError, AttributeError):
            self._client.request.shutdown(socket.SHUT_RDWR)

    def type(self, data):
        numbers = range(self.typed + 1, self.typed + 1 + len(data))
        self.typed += len(data)
        every = 1 if self.deaf else self.drop_every
        kept = bytes(byte for n, byte in zip(numbers, data, strict=True) if not every or n % every)
        with contextlib.suppress(OSError, AttributeError):  # it is off
            self._port.sendall(kept)

    def _command(self, descriptor):
        folder = str(self.boot_folder).replace(",", ",,")
        network = f"user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.ssh_port}-:22"
        # In the slot whose interrupt U-Boot routes.
        card = "virtio-net-pci,netdev=net,romfile=,addr=3"
        command = [*_MACHINES[self.architecture].split(), "-accel", "tcg,tb-size=128", "-m", "512"]
        command += ["-nodefaults", "-display", "none", "-serial", "chardev:line"]
        command += ["-chardev", f"socket,id=line,fd={descriptor}"]
        network += f",tftp={folder}"
        if self.bootloader == "uboot":
            command += ["-bios", UBOOT[self.architecture]]
        else:
            command += ["-bios", _OVMF]
        if self.bootloader == "grub" and self.tftp:
            network += f",bootfile={_LOADER}"
            card += ",bootindex=1"
        if not self.tftp:
            command += ["-drive", f"if=none,id=disk,format=raw,readonly=on,file=fat:{folder}"]
            # Without an order, the firmware would spend minutes on the network before its shell.
            command += ["-device", "virtio-blk-pci,drive=disk,bootindex=2"]
        return [*command, "-netdev", network, "-device", card]

    def _pass_on(self, port):
        with port, contextlib.suppress(OSError):
            while data := port.recv(65536):
                self.console += data
                del self.console[: -(2**20)]
                if client := self._client:
                    client.show(data)
                time.sleep(0.001)  # QEMU writes a byte at a time

    def _serve(self, handler):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        server.daemon_threads, server.board = True, self
        self._stack.enter_context(server)
        self._stack.callback(server.shutdown)
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        return server.server_address[1]


class _SerialPort(socketserver.BaseRequestHandler):
    """Telnet with RFC 2217, as ser2net serves it, or raw. The latest client has the line."""

    def handle(self):
        board = self.server.board
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._telnet = None
        if board.protocol == "rfc2217":
            self._telnet = serial.rfc2217.PortManager(serial.serial_for_url("loop://"), self)
        board._client = self
        with contextlib.suppress(OSError):
            while data := self.request.recv(65536):
                board.type(b"".join(self._telnet.filter(data)) if self._telnet else data)

    def show(self, data):
        self.write(data.replace(b"\xff", b"\xff\xff") if self._telnet else data)

    def write(self, data):
        with contextlib.suppress(OSError):
            self.request.sendall(data)


class _Switch(http.server.BaseHTTPRequestHandler):
    """What labgrid's model `rest` expects."""

    def do_GET(self):
        self._answer(b"1" if self.server.board.powered else b"0")

    def do_PUT(self):
        wanted = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.server.board.switch_broken:
            self.server.board.switch(wanted == b"1")
        self._answer(b"")

    def _answer(self, body):
        self.send_response(500 if self.server.board.switch_broken else 200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in BOOTLOADERS:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(KeyboardInterrupt):
        place = Path(sys.argv[2] if sys.argv[2:] else scratch).resolve()
        with StandIn(place, sys.argv[1]) as board:
            print(f"export TESTWRIGHT_LABGRID_FILES={board.environment}", flush=True)
            print(f"# The board is called {board.name}. Ctrl-C ends it.", flush=True)
            signal.pause()
