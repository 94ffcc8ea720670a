"""Lets threads that work side by side in QEMU take turns on a board.

Each change of kernel is a reboot. So a thread keeps the board for the whole of a `task`, and the
kernel that is running goes first.
"""

import contextlib
import contextvars
import threading
from collections.abc import Iterator

_COURTESY_SECONDS = 0.25
"""For the task of the kernel that is running, which was started at the same moment."""

_kept: contextvars.ContextVar[list["Turns"] | None] = contextvars.ContextVar("kept", default=None)


@contextlib.contextmanager
def task() -> Iterator[None]:
    """A board that is used in it stays with this thread until it ends."""
    token = _kept.set([])
    try:
        yield
    finally:
        step_aside()
        _kept.reset(token)


def step_aside() -> None:
    """Call it before waiting for other threads, which may need the board."""
    kept = _kept.get()
    while kept:
        kept.pop().give_up()


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holder: int | None = None
        self._waiting_without_reboot = 0

    @contextlib.contextmanager
    def taken(self, *, needs_reboot: bool) -> Iterator[None]:
        if self._holder == threading.get_ident():
            yield
            return
        kept = _kept.get()
        with self._changed:
            if needs_reboot and kept is not None:
                self._changed.wait(_COURTESY_SECONDS)
            self._waiting_without_reboot += not needs_reboot
            self._changed.wait_for(
                lambda: self._holder is None and not (needs_reboot and self._waiting_without_reboot)
            )
            self._waiting_without_reboot -= not needs_reboot
            self._holder = threading.get_ident()
        try:
            yield
        finally:
            if kept is None:
                self.give_up()
            else:
                kept.append(self)

    def give_up(self) -> None:
        with self._changed:
            self._holder = None
            self._changed.notify_all()
