"""What a labgrid environment file says of one board."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from testwright.records.boards import Bootloader


class Options(BaseModel, frozen=True, extra="forbid"):
    """A target's `options: testwright:`, for what labgrid has no words."""

    architecture: str | None = None
    bootloader: Bootloader | None = None
    kernel_arguments: str = ""
    fragment: Path | None = None
    dtb: Path | None = None
    boot_folder: Path | None = None
    boot_device: str | None = None


class UBootHabits(BaseModel, frozen=True):
    """The arguments of its UBootDriver."""

    prompt: str = ""
    autoboot: str = "stop autoboot"
    interrupt: str = "\n"
    password: str = ""
    password_prompt: str = "enter Password:"
    init_commands: tuple[str, ...] = ()
    login_timeout: float = 0

    @property
    def mistake(self) -> str | None:
        for name in ("prompt", "autoboot", "password_prompt"):
            pattern = getattr(self, name)
            try:
                re.compile(f"{pattern}|(?:{pattern})")  # it is also used as a part of others
            except re.error as error:
                return f"the {name} of its UBootDriver is no usable regular expression: {error.msg}"
        return None


class Tftp(BaseModel, frozen=True):
    folder: Path | None
    """None if it is on another machine."""
    prefix: str
    """How the board names that folder."""


class Wiring(BaseModel, frozen=True):
    options: Options = Options()
    features: list[str] = []
    power: str | None = None
    console: str | None = None
    speed: int = 115200
    ssh: tuple[str, int] | None = None
    tftp: Tftp | None = None
    uboot: UBootHabits | None = None

    @property
    def bootloader(self) -> Bootloader | None:
        return self.options.bootloader or ("uboot" if self.uboot else None)

    @property
    def lack(self) -> str | None:
        """Why Testwright cannot use such a board."""
        if not self.console:
            return "it has no console driver, such as SerialDriver"
        if self.power in (None, "ManualPowerDriver"):
            return "it has no power driver that works unattended"
        if not self.bootloader:
            return "it has neither a UBootDriver nor the option bootloader"
        if self.bootloader == "uboot" and self.uboot and self.uboot.mistake:
            return self.uboot.mistake
        if self.options.boot_folder:
            named = self.options.boot_device or self.bootloader == "uefi"
            return None if named else "the option boot_folder needs the option boot_device"
        if self.bootloader == "uefi":
            return "the UEFI shell needs the option boot_folder"
        return None if self.tftp else "it has neither a TFTPProvider nor the option boot_folder"


class Survey(BaseModel, frozen=True):
    wiring: Wiring = Wiring()
    state: Literal["free", "busy", "offline", "unusable"] = "free"
    reason: str = ""
