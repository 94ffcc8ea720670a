"""A kernel on a lab board, which behaves to its callers as one in QEMU does.

A board has no snapshot, and holds one kernel. So a guest notes what it was asked to do. When it is
next used after a restore, or after another guest had the board, it boots and does that again.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence

import structlog

from testwright.environments import clock
from testwright.environments.any_guest import AnyGuest, CommandResult, Reply, collect
from testwright.environments.boards.errors import BoardError, KernelDidNotBoot
from testwright.environments.boards.payload import Payload
from testwright.environments.boards.seat import Seat
from testwright.environments.boards.ssh import DHCP, Keys, SshLine
from testwright.environments.boards.verification import Panicked
from testwright.environments.boards.wire import Wire
from testwright.environments.channel import Frame, Kind, Port
from testwright.environments.console import boot_log
from testwright.environments.guest import BootFailure, boot_failure
from testwright.environments.watch import GuestLost
from testwright.errors import TestwrightError
from testwright.tool import Context

log = structlog.get_logger()

_BOOTS_TO_COME_BACK = 2
_TAINT = "/proc/sys/kernel/tainted"


class BoardGuest(AnyGuest):
    on_board = True
    # An answer that waits in the board's memory is lost in the next request's crash.
    _works_ahead = False

    def __init__(self, context: Context, seat: Seat, payload: Payload, keys: Keys | None) -> None:
        """Without `keys`, the frames go over the serial console."""
        self._context, self._seat, self._payload, self._keys = context, seat, payload, keys
        self._wire: Wire | None = None
        self._connections = contextlib.ExitStack()
        self._setup: list[Callable[[], object]] = []
        self._since_restore: list[Callable[[], object]] = []
        self._earlier_console, self._taint = "", b""
        self._failure: TestwrightError | None = None

    def start(self) -> None:
        """Raises `BootFailure`."""
        with self._turn():
            try:
                self.boot_console = self._boot()
            except GuestLost as lost:
                raise boot_failure(lost, self._context.settings.boot_timeout) from None
            except KernelDidNotBoot as error:
                if self._keys and not isinstance(error, Panicked):
                    self._rule_out_the_network()
                raise BootFailure(error.cause, error.console, "") from None

    def close(self) -> None:
        with self._turn_if_running():
            self._hang_up()

    def restore(self) -> None:
        """It costs a reboot before the next request, unless nothing but reading was done."""
        with self._turn_if_running():
            if self._since_restore or self._failure:
                self._hang_up()
            self._since_restore, self._earlier_console, self._failure = [], "", None

    def checkpoint(self) -> None:
        self.boot_console += self.console()
        self._setup += self._since_restore
        self._since_restore, self._earlier_console = [], ""
        if self._wire:
            self._wire.console.clear()

    def console(self) -> str:
        with self._turn_if_running():
            if self._wire and not self._failure:
                self._wire.kernel_is_alive()
            return self._earlier_console + (self._wire.console.text() if self._wire else "")

    def may_run_on(self) -> bool:
        with self._turn_if_running():
            try:
                return self._wire is not None and self._read_taint() == self._taint
            except GuestLost:
                return False

    def attach(self, argv: Sequence[str], *, timeout: float | None) -> int:
        with self._running() as wire:
            self._since_restore.append(_cannot_repeat)
            wire.counts_line_time = True
            try:
                return super().attach(argv, timeout=timeout)
            finally:
                wire.counts_line_time = False

    def exchange(self, path: str, requests: Sequence[bytes], *, timeout: float) -> Iterator[Reply]:
        replies, answered = super().exchange(path, requests, timeout=timeout), 0
        # The turn is not kept over a `yield`, from which the caller may never come back.
        with self._running() as wire:
            self._since_restore.append(
                lambda: list(AnyGuest.exchange(self, path, requests[:answered], timeout=timeout))
            )
            reply = next(replies, None)
        while reply:
            answered += 1
            yield reply
            with self._turn():
                reply = next(replies, None) if wire is self._wire else None

    def _ask(self, frames: Sequence[Frame], timeout: float | None) -> CommandResult:
        with self._running():
            result = super()._ask(frames, timeout)
            if frames[0].kind != Kind.READ_FILE:
                self._since_restore.append(
                    functools.partial(self._repeat, frames, timeout, result.status)
                )
            return result

    def _repeat(self, frames: Sequence[Frame], timeout: float | None, status: int) -> None:
        if (again := super()._ask(frames, timeout).status) != status:
            raise _Unrepeatable(f"a step that ended with status {status} now ended with {again}")

    @contextlib.contextmanager
    def _request(self, frames: Sequence[Frame]) -> Iterator[Port]:
        assert self._wire
        self._wire.channel.begin(frames)
        try:
            yield self._wire
        except TestwrightError as error:
            if isinstance(error, GuestLost):
                error.console = self._earlier_console + error.console
            self._failure = error
            log.info("board lost", cause=error.cause, console=self._wire.console.last_lines())
            raise

    def _is_current(self, port: Port) -> bool:
        return port is self._wire

    def _deadline(self, timeout: float | None) -> float:
        return math.inf if timeout is None else clock.now() + timeout

    def _turn(self) -> contextlib.AbstractContextManager[None]:
        return self._seat.turns.taken(needs_reboot=not self._wire)

    def _turn_if_running(self) -> contextlib.AbstractContextManager[None]:
        return self._turn() if self._wire else contextlib.nullcontext()

    @contextlib.contextmanager
    def _running(self) -> Iterator[Wire]:
        if self._failure:
            raise self._failure
        with self._turn():
            self._seat.board.require_held()
            yield self._wire or self._come_back()

    def _come_back(self) -> Wire:
        """It has done all this before, so a failure now is no verdict on the kernel."""
        for _ in range(_BOOTS_TO_COME_BACK):
            try:
                with clock.stopped():
                    self._boot()
                    for repeat in (*self._setup, *self._since_restore):
                        repeat()
                    assert self._wire
                    self._wire.kernel_is_alive()
                self._wire.console.clear()
                return self._wire
            except (GuestLost, KernelDidNotBoot, _Unrepeatable) as error:
                log.info("board did not come back", cause=error.cause)
                cause, self._failure = error.cause, None
                self._hang_up()
        raise BoardError(
            f"the board did not come back to where it was before a reboot: {cause}",
            "check the board with `testwright boards check`",
        )

    def _boot(self) -> str:
        """Returns the kernel's log."""
        with clock.stopped():
            self._seat.take(self._step_down)
            board = self._seat.board
            printed = board.boot(self._payload)
        self._wire = wire = Wire(board, printed)
        self._connections.callback(wire.close)
        try:
            with clock.stopped():
                deadline = clock.now() + self._context.settings.boot_timeout
                wire.await_relay(deadline)
                if self._keys:
                    self._connect(wire, self._keys)
                greeting = collect(wire, clock.now() + self._context.settings.boot_timeout)
                self._taint = self._read_taint()
                wire.kernel_is_alive()
        except BaseException:
            self._failure = None
            self._hang_up()
            raise
        wire.console.clear()
        return boot_log(greeting.stdout)

    def _rule_out_the_network(self) -> None:
        """A kernel that waits for the lab's DHCP server is as silent as one that has hung."""
        arguments = [each for each in self._payload.arguments if each != DHCP]
        with clock.stopped(), contextlib.suppress(KernelDidNotBoot):
            self._seat.board.boot(dataclasses.replace(self._payload, arguments=arguments))
            raise BoardError(
                "the board boots only when it does not wait for an address",
                "check the lab's DHCP server, or use --transport serial",
            )

    def _connect(self, wire: Wire, keys: Keys) -> None:
        assert self._seat.board.ssh
        host, port = self._seat.board.ssh
        wire.connect(
            lambda: self._connections.enter_context(contextlib.closing(SshLine(host, port, keys))),
            self._context.settings.boot_timeout,
        )

    def _read_taint(self) -> bytes:
        with contextlib.suppress(FileNotFoundError):
            return self.read_file(_TAINT)
        return b""

    def _step_down(self) -> None:
        """Another kernel is about to boot."""
        if self._wire:
            self._earlier_console = self.console()
            self._hang_up()

    def _hang_up(self) -> None:
        self._wire = None
        self._connections.close()


class _Unrepeatable(BoardError):
    pass


def _cannot_repeat() -> None:
    raise _Unrepeatable("a command on the user's own streams cannot be run again")
