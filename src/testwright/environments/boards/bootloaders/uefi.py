"""The firmware's own shell, which starts the kernel as an EFI program."""

from pathlib import Path

from testwright.environments.boards.bootloaders.dialogue import Dialogue

_ARGUMENTS = {"initramfs": "initrd", "dtb": "dtb"}


class UefiShell(Dialogue):
    title = "the UEFI shell"
    prompt = r"(?:Shell|\w+:\\[^\n>]*)> "
    countdown = "Press ESC in"
    interrupt = erase = "\x1b"

    def prepare(self, files: dict[str, Path], command_line: str, nonce: str) -> None:
        device = self.wiring.options.boot_device or "fs0:"
        # The shell runs only what is named .efi.
        names = {k: self.delivery.put(k.replace("kernel", "efi"), f) for k, f in files.items()}
        # Scripts, since the shell redraws a long line as it is typed.
        check = [
            *(f"if exist {device}\\{name} then" for name in names.values()),
            f"echo testwright-done-{nonce}",
            *["endif"] * len(names),
        ]
        extras = [f"{_ARGUMENTS[kind]}=\\{names[kind]}" for kind in names if kind != "kernel"]
        boot = " ".join([f"{device}\\{names['kernel']}", *extras, command_line])
        lines = ["@echo -off", 'if "%1" == "boot" then', boot, "else", *check, "endif", ""]
        self._script = f"{device}\\" + self.delivery.put_text("nsh", "\r\n".join(lines))
        self._nonce = nonce

    def load(self) -> None:
        self.run_script(f"{self._script} check", self._nonce)

    def start(self) -> None:
        self.enter(f"{self._script} boot")
