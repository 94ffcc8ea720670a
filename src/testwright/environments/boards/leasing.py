"""Gets hold of a board, and leaves it switched off."""

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence

from testwright import process
from testwright.environments.boards import leash
from testwright.environments.boards.board import Board
from testwright.environments.boards.errors import BoardBusy, BoardError, Quarantined
from testwright.environments.boards.files import Entry, all_entries, entries_named
from testwright.environments.boards.inventory import store_of
from testwright.environments.boards.lease import Lease
from testwright.errors import UsageError
from testwright.records.boards import BoardFacts
from testwright.tool import Context

_POLL_SECONDS = 0.5
# Asking a coordinator costs a process.
_COORDINATOR_SECONDS = 10


@contextlib.contextmanager
def leased(
    context: Context,
    names: Sequence[str],
    *,
    wait: float | None = None,
    even_quarantined: bool = False,
    with_console: bool = True,
) -> Iterator[Board]:
    """The first of these boards that is free and answers. Waits `board_timeout` for a busy one."""
    entries = entries_named(context.settings, names)
    seconds = context.settings.board_timeout if wait is None else wait
    board = _wait_for(context, entries, seconds, even_quarantined, with_console)
    with contextlib.closing(board):
        _switch_off_abandoned(context)
        yield board


def _switch_off_abandoned(context: Context) -> None:
    """A killed job's board is switched off at once, unless its whole machine died."""
    if names := store_of(context).abandoned():
        for entry in all_entries(context.settings):
            if entry.name in names:
                with contextlib.suppress(BoardError, UsageError):
                    _wait_for(
                        context, [entry], 0, even_quarantined=True, with_console=False
                    ).close()


def _wait_for(
    context: Context,
    entries: Sequence[Entry],
    seconds: float,
    even_quarantined: bool,
    with_console: bool,
) -> Board:
    store = store_of(context)
    end = leash.now() + seconds
    holder = f"run {context.run_id} (process {os.getpid()} on {socket.gethostname()})"
    refusals: dict[str, BoardError | UsageError] = {}
    next_try = dict.fromkeys(entries, 0.0)
    said = ""
    while True:
        for entry in [each for each, time in next_try.items() if time <= leash.now()]:
            lease = Lease.take(
                store,
                entry,
                holder,
                context.settings.worker_timeout,
                even_quarantined=even_quarantined,
            )
            try:
                if lease:
                    return Board(context, lease, with_console=with_console)
                refusals[entry.name] = _refusal(store.find(entry.name), even_quarantined)
            except (BoardError, UsageError) as error:
                refusals[entry.name] = error
                next_try[entry] = leash.now() + _COORDINATOR_SECONDS
            if not isinstance(refusals[entry.name], BoardBusy):
                del next_try[entry]
        reasons = "; ".join(map(str, refusals.values()))
        if not next_try and len(entries) == 1:
            raise refusals[entries[0].name]
        if not next_try:
            mistaken = all(isinstance(each, UsageError) for each in refusals.values())
            raise (UsageError if mistaken else BoardError)(reasons)
        if leash.now() >= end:
            waited = f"no board came free within {seconds:g} s: " if seconds else ""
            raise BoardBusy(waited + reasons)
        if reasons != said:
            context.progress(f"Waiting: {(said := reasons)}")
        process.pause(_POLL_SECONDS)


def _refusal(facts: BoardFacts, even_quarantined: bool) -> BoardError:
    if facts.state == "quarantined" and not even_quarantined:
        return Quarantined(facts)
    return BoardBusy(f"{facts.name} is {facts.reason if facts.state == 'busy' else 'busy'}")
