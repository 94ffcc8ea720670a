"""What a lab's keeper does to a board, outside any run."""

import contextlib
from typing import Literal

from testwright import process
from testwright.environments.boards.errors import BoardBusy, BoardError
from testwright.environments.boards.files import entries_named
from testwright.environments.boards.inventory import store_of
from testwright.environments.boards.leasing import leased
from testwright.errors import UsageError
from testwright.records.boards import BoardHealth
from testwright.tool import Context


def check_health(context: Context, name: str) -> BoardHealth:
    """One that is in use is left alone."""
    context.progress(f"Checking {name}")
    try:
        with leased(context, [name], wait=0, even_quarantined=True) as board:
            return board.check()
    except BoardBusy as error:
        return BoardHealth(name=name, healthy=None, reason=str(error).removeprefix(f"{name} is "))
    except (BoardError, UsageError) as error:
        return BoardHealth(name=name, healthy=False, reason=str(error).removeprefix(f"{name} is "))


def switch(context: Context, name: str, action: Literal["on", "off", "cycle"]) -> None:
    with leased(context, [name], wait=0, even_quarantined=True, with_console=False) as board:
        board.leave_as_it_is()
        board.power(action)


def release(context: Context, name: str) -> None:
    """Take it from its holder, and switch it off unless a job that was waiting gets it first."""
    entries_named(context.settings, [name])
    if seconds := store_of(context).revoke(name):
        context.progress(f"Waiting {seconds:.0f} s for the holder of {name} to stop")
        process.pause(seconds + 0.1)
    with contextlib.suppress(BoardBusy):
        switch(context, name, "off")


def restore(context: Context, name: str) -> None:
    entries_named(context.settings, [name])
    store_of(context).restore(name)
