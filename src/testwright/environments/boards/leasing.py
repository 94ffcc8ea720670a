"""Gets hold of a board, and leaves it switched off."""

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence

from testwright import process
from testwright.environments.boards import leash
from testwright.environments.boards.board import Board
from testwright.environments.boards.errors import BoardBusy, BoardError
from testwright.environments.boards.files import Entry, all_entries, entries_named
from testwright.environments.boards.inventory import store_of
from testwright.environments.boards.lease import Lease
from testwright.errors import UsageError
from testwright.records.boards import BoardFacts
from testwright.store.boards import BoardStore
from testwright.tool import Context

_POLL_SECONDS = 0.5
# Asking a coordinator costs a process.
_COORDINATOR_SECONDS = 10


@contextlib.contextmanager
def leased(
    context: Context, names: Sequence[str], *, wait: float | None = None, upkeep: bool = False
) -> Iterator[Board]:
    """The first of these boards that is free and answers. Waits `board_timeout` for a busy one.

    For `upkeep` it may be quarantined, and its console need not answer.
    """
    entries = entries_named(context.settings, names)
    store = store_of(context)
    seconds = context.settings.board_timeout if wait is None else wait
    with contextlib.closing(_wait_for(context, store, entries, seconds, upkeep)) as board:
        if not upkeep:
            switch_off_abandoned(context)
        yield board


def switch_off_abandoned(context: Context) -> None:
    """A killed job's board is switched off at once, unless its whole machine died."""
    store = store_of(context)
    if names := store.abandoned():
        for entry in all_entries(context.settings):
            if entry.name in names:
                with contextlib.suppress(BoardError, UsageError):
                    _wait_for(context, store, [entry], 0, upkeep=True).close()


def _wait_for(
    context: Context, store: BoardStore, entries: Sequence[Entry], seconds: float, upkeep: bool
) -> Board:
    end = leash.now() + seconds
    holder = f"run {context.run_id} (process {os.getpid()} on {socket.gethostname()})"
    refusals: dict[str, BoardError | UsageError] = {}
    next_try = dict.fromkeys(entries, 0.0)
    said = ""
    while True:
        for entry in [each for each, time in next_try.items() if time <= leash.now()]:
            lease = Lease.take(
                store, entry, holder, context.settings.worker_timeout, even_quarantined=upkeep
            )
            try:
                if lease:
                    return Board(context, lease, with_console=not upkeep)
                refusals[entry.name] = _refusal(store.find(entry.name), upkeep)
            except (BoardError, UsageError) as error:
                refusals[entry.name] = error
                next_try[entry] = leash.now() + _COORDINATOR_SECONDS
            if not isinstance(refusals[entry.name], BoardBusy):
                del next_try[entry]
        reasons = "; ".join(map(str, refusals.values()))
        if not next_try:
            mistaken = all(isinstance(each, UsageError) for each in refusals.values())
            raise (UsageError if mistaken else BoardError)(reasons)
        if leash.now() >= end:
            waited = f"no board came free within {seconds:g} s: " if seconds else ""
            raise BoardBusy(waited + reasons)
        if reasons != said:
            context.progress(f"Waiting: {(said := reasons)}")
        process.pause(_POLL_SECONDS)


def _refusal(facts: BoardFacts, upkeep: bool) -> BoardError:
    if facts.state != "quarantined":
        return BoardBusy(f"{facts.name} is {facts.reason if facts.state == 'busy' else 'busy'}")
    if upkeep:
        return BoardBusy(f"{facts.name} is busy")
    return BoardError(
        f"{facts.name} is quarantined: {facts.reason}",
        f"mend it, and run `testwright boards restore {facts.name}`",
    )
