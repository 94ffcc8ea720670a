"""Follows a boot from the bootloader's last command, and tells which kernel came up."""

import re

from testwright.environments.boards.bootloaders.dialogue import Dialogue
from testwright.environments.boards.errors import BoardError, KernelDidNotBoot
from testwright.environments.boards.leash import now
from testwright.environments.boards.payload import NONCE, Parcel

_WITNESS = r"testwright-boot: (.*)\n"
_PANIC = r"Kernel panic - not syncing.*\n"
_OTHER_KERNEL = r"(?:Kernel c|\] C)ommand line: (?!.*testwright).*\n|login: \Z"
_FIRMWARE = r"\nU-Boot (?:SPL )?20\d\d|BdsDxe: "
_LAST_WORDS_SECONDS = 2
_REPEAT_SECONDS = 5


class Panicked(KernelDidNotBoot):
    """The kernel itself says so, and another try would tell no more."""


def verify(loader: Dialogue, parcel: Parcel, nonce: str, seconds: float) -> None:
    """Raises `BoardError` if what runs is not what was sent, and else `KernelDidNotBoot`."""
    terminal, start, end = loader.terminal, loader.terminal.seen, now() + seconds
    reset = f"{_FIRMWARE}|{loader.countdown}"
    back = rf"\n[^\n\[]*(?:{loader.prompt})\Z"
    patterns = [_WITNESS, _PANIC, _OTHER_KERNEL, reset, back]
    wanted = [nonce, parcel.build_id, parcel.mark, "whole"]
    reports: list[list[str]] = []
    while (match := terminal.expect(patterns, end - now())) and match.re.pattern in (
        _WITNESS,
        back,
    ):
        if match.re.pattern == back:
            if terminal.listen(_LAST_WORDS_SECONDS):  # it only looked like a prompt
                continue
            break
        reports.append(match[1].split())
        if reports[-1][:4] == wanted:
            return
        end, patterns = now() + _REPEAT_SECONDS * (reports[-1][-1:] != ["0"]), [_WITNESS]
    seen = match.re.pattern if match else None
    if seen == _PANIC:
        terminal.settle(_LAST_WORDS_SECONDS)
    console = terminal.shown_since(start)
    if reports:
        if any(report[:4] == [nonce, "-", *wanted[2:]] for report in reports):
            raise KernelDidNotBoot("it does not show its build id in /sys/kernel/notes", console)
        raise BoardError(_difference(reports, wanted))
    if match and seen == _PANIC:
        raise Panicked(match[0].strip(), console)
    if seen == _OTHER_KERNEL and not re.search(rf"line: .*{NONCE}{nonce}", console):
        raise BoardError("it booted another kernel than was sent")
    if seen == back:
        words = " ".join(console.strip().splitlines()[-3:-1]).strip()
        raise KernelDidNotBoot(f"{loader.title} does not start it: {words[-200:]}", console)
    if seen:
        raise KernelDidNotBoot("it reset the board", console)
    raise KernelDidNotBoot(f"it started no program within {seconds:g} s", console)


def _difference(reports: list[list[str]], wanted: list[str]) -> str:
    report = max(reports, key=lambda each: len(" ".join(each)))  # a line only loses characters
    if len(report) != len(wanted) + 1:
        return "its console garbles what the kernel says"
    nonce, build_id, mark, _, _ = report
    if build_id != wanted[1]:
        return f"it runs the kernel with build id {build_id}, but {wanted[1]} was sent"
    if nonce != wanted[0]:
        return "it runs the kernel of an earlier boot"
    if mark != wanted[2]:
        return "it got another initramfs than was sent"
    return "its bootloader altered the kernel's arguments"
