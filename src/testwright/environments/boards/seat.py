"""One lease on a board, shared by all guests of a step, of which one at a time is running."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator

from testwright.environments import clock
from testwright.environments.boards.board import Board
from testwright.environments.boards.choice import addressed
from testwright.environments.boards.leasing import leased
from testwright.environments.boards.turns import Turns
from testwright.records.platform import LabBoard
from testwright.tool import Context


class Seat:
    board: Board

    def __init__(self) -> None:
        self.turns = Turns()
        self._step_down: Callable[[], None] = lambda: None
        self._lock = threading.Lock()
        self._users = 0
        self._lease = contextlib.ExitStack()

    def take(self, step_down: Callable[[], None]) -> None:
        """Before a boot, and in one's turn. `step_down` is called before the next."""
        self._step_down()
        self._step_down = step_down

    @contextlib.contextmanager
    def joined(self, context: Context, name: str) -> Iterator[None]:
        with self._lock:
            if not self._users:
                with clock.stopped():
                    self.board = self._lease.enter_context(leased(context, [name]))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._lease.close()


_seats: weakref.WeakValueDictionary[Hashable, Seat] = weakref.WeakValueDictionary()
_seats_lock = threading.Lock()


@contextlib.contextmanager
def seated(context: Context, board: LabBoard) -> Iterator[Seat]:
    """Other steps and runs wait for the lease, which lasts while any guest of this one is open."""
    key = context.run_id, context.step_number, board.environment, board.target
    with _seats_lock:
        seat = _seats.setdefault(key, Seat())
    with seat.joined(*addressed(context, board)):
        yield seat
