"""A board that is held: its power, its console, and booting a kernel on it."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from testwright import process
from testwright.environments.boards.bootloaders.dialogue import Dialogue
from testwright.environments.boards.bootloaders.grub import Grub
from testwright.environments.boards.bootloaders.uboot import UBoot
from testwright.environments.boards.bootloaders.uefi import UefiShell
from testwright.environments.boards.delivery import Delivery
from testwright.environments.boards.errors import (
    BoardBusy,
    BoardError,
    KernelDidNotBoot,
    LeaseLost,
    Quarantined,
)
from testwright.environments.boards.inventory import facts_of
from testwright.environments.boards.lease import Lease
from testwright.environments.boards.payload import Parcel, Payload, pack
from testwright.environments.boards.rig import Rig
from testwright.environments.boards.terminal import Terminal
from testwright.environments.boards.verification import Panicked, verify
from testwright.environments.boards.wiring import Wiring
from testwright.errors import UsageError
from testwright.records.boards import BoardHealth
from testwright.store.boards import FAILURES_TO_QUARANTINE
from testwright.tool import Context

_DIALOGUES: dict[str | None, type[Dialogue]] = {"uboot": UBoot, "grub": Grub, "uefi": UefiShell}
_STAGING_SECONDS = 600
_SECONDS_BETWEEN_TRIES = 1
_KEPT_CONSOLE = 4000


class Board:
    def __init__(self, context: Context, lease: Lease, *, with_console: bool) -> None:
        """It owns the lease from here on, even if this fails."""
        self._context, self._lease = context, lease
        self.name = lease.entry.name
        self._rig: Rig | None = None
        self._unread = b""
        self._switched = False
        self._stack = contextlib.ExitStack()
        self._stack.callback(lease.end)
        self._stack.callback(self._hang_up)
        try:
            self._open(with_console)
            self._scratch = self._stack.enter_context(context.cache.scratch())
            alias = lease.store.alias(self.name)
            self._delivery = Delivery(alias, self._wiring, self._scratch, self._stage)
            self._stack.callback(self._clear)
        except BaseException:
            self.close()
            raise

    @property
    def ssh(self) -> tuple[str, int] | None:
        return self._wiring.ssh

    def require_held(self) -> None:
        """For whoever reaches the board by another way than its console."""
        self._lease.require_held()

    def boot(self, payload: Payload) -> str:
        """Switch it off and on, and return the console once the payload is known to run.

        Raises `KernelDidNotBoot`, or `BoardError` once the board is offline or quarantined.
        """
        wanted, own = payload.toolchain.architecture, self.facts.architecture
        if own and own != wanted:
            raise UsageError(f"{self.name} is {own}, not {wanted}", f"use --arch {own}")
        parcel = pack(self._context, payload, self._wiring, self._scratch)
        store, token = self._lease.store, self._lease.token
        doubted = False
        while (facts := store.find(self.name)).failures < FAILURES_TO_QUARANTINE:
            if not (self._rig and self._rig.works):
                self._hang_up()
                self._open(with_console=True)
            try:
                console = self._provision(parcel)
            except LeaseLost:
                raise
            except BoardError as error:
                self.require_held()
                store.failed(self.name, token, str(error))
                self._context.progress(f"Provisioning {self.name} failed: {error}")
                process.pause(_SECONDS_BETWEEN_TRIES)
            except KernelDidNotBoot as error:
                # A board, too, can fall silent or reset, but seldom twice at the same point.
                if doubted or isinstance(error, Panicked):
                    raise
                doubted = True
            else:
                store.provisioned(self.name, token)
                return console
        raise Quarantined(facts)

    def check(self) -> BoardHealth:
        """Whether it gets as far as fetching a file. A failure counts as a failed provisioning."""
        nonce, loader = secrets.token_hex(4), self._dialogue()
        probe = self._scratch / "probe"
        probe.write_text(nonce)
        try:
            self._load(loader, {"kernel": probe}, "", nonce)
        except LeaseLost:
            raise
        except BoardError as error:
            self._lease.store.failed(self.name, self._lease.token, str(error))
            console = loader.terminal.shown_since(0)[-_KEPT_CONSOLE:]
            return BoardHealth(name=self.name, healthy=False, reason=str(error), console=console)
        return BoardHealth(name=self.name, healthy=True)

    def power(self, action: Literal["on", "off", "cycle"]) -> None:
        with self._touching() as rig:
            self._unread = b""
            for _ in range(64):
                if not rig.read(0):
                    break
            rig.ask("power", action)
            self._switched = True

    def leave_as_it_is(self) -> None:
        """Do not switch it off at the end."""
        with self._touching() as rig:
            rig.ask("leave")

    def read(self, timeout: float) -> bytes:
        """From the console. Call it with no timeout before any wait on `fileno`."""
        with self._touching() as rig:
            unread, self._unread = self._unread, b""
            return unread or rig.read(timeout)

    def write(self, data: bytes) -> None:
        with self._touching() as rig:
            rig.write(data)

    def fileno(self) -> int:
        """It may be another after `boot`."""
        with self._touching() as rig:
            return rig.fileno()

    def close(self) -> None:
        self._stack.close()

    def _open(self, with_console: bool) -> None:
        store = self._lease.store
        try:
            self._rig = self._lease.new_rig()
            with self._touching() as rig:
                self._wiring = Wiring.model_validate(rig.ask("open"))
            self.facts = facts_of(self.name, self._wiring)
            store.note(self.facts)
            if with_console:
                with self._touching() as rig:
                    rig.ask("connect")
                store.reached(self.name)
        except BoardBusy as error:
            raise BoardBusy(f"{self.name} is busy: {error}") from None
        except LeaseLost:
            raise
        except BoardError as error:
            store.reached(self.name, str(error))
            raise BoardError(f"{self.name} is offline: {error}") from None
        except UsageError as error:
            raise UsageError(f"{self.name} is unusable: {error}") from None

    def _provision(self, parcel: Parcel) -> str:
        nonce, loader = secrets.token_hex(4), self._dialogue()
        self._load(loader, parcel.files, parcel.command_line(nonce), nonce)
        loader.start()
        terminal, start = loader.terminal, loader.terminal.seen
        verify(loader, parcel, nonce, self._context.settings.boot_timeout)
        console, self._unread = terminal.hand_over(start)
        return console

    def _load(self, loader: Dialogue, files: dict[str, Path], arguments: str, nonce: str) -> None:
        loader.prepare(files, arguments, nonce)
        self.power("cycle")
        loader.reach_prompt()
        loader.load()

    def _dialogue(self) -> Dialogue:
        kind = _DIALOGUES[self._wiring.bootloader]
        seconds = self._context.settings.boot_timeout
        return kind(Terminal(self), self._wiring, self._delivery, seconds)

    def _stage(self, file: Path) -> str:
        with self._touching() as rig:
            return str(rig.ask("stage", str(file), seconds=_STAGING_SECONDS))

    @contextlib.contextmanager
    def _touching(self) -> Iterator[Rig]:
        self.require_held()
        if not self._rig:
            raise BoardError(f"the connection to {self.name} is closed")
        try:
            yield self._rig
        except BoardError:
            self.require_held()  # the likelier cause
            raise

    def _clear(self) -> None:
        if self._lease.held:  # else the files are the next holder's
            self._delivery.clear()

    def _hang_up(self) -> None:
        rig, self._rig = self._rig, None
        if rig and not rig.close() and self._switched and self._lease.held:
            self._context.progress(f"{self.name} could not be switched off")
