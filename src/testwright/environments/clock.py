"""The time that budgets count. It leaves out what a board spends booting or on its slow line."""

import contextlib
import contextvars
import time
from collections.abc import Iterator


class _Ledger:
    left_out = 0.0


_PROCESS = _Ledger()
_ledger = contextvars.ContextVar("clock", default=_PROCESS)


def now() -> float:
    """Seconds from an arbitrary start. Without a board it is `time.monotonic`."""
    return time.monotonic() - _ledger.get().left_out


def leave_out(seconds: float) -> None:
    _ledger.get().left_out += seconds


@contextlib.contextmanager
def stopped() -> Iterator[None]:
    start = now()
    try:
        yield
    finally:
        leave_out(now() - start)


@contextlib.contextmanager
def of_its_own() -> Iterator[None]:
    """For work that shares a process with work on other boards."""
    token = _ledger.set(_Ledger())
    try:
        yield
    finally:
        _ledger.reset(token)
