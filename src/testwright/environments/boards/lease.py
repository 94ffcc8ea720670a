"""One lease, renewed in the background for as long as it is held."""

import contextlib
import threading

import sqlalchemy as sa

from testwright.environments.boards import leash
from testwright.environments.boards.errors import LeaseLost
from testwright.environments.boards.files import Entry
from testwright.environments.boards.rig import Rig
from testwright.store.boards import BoardStore

_RENEWALS = 4
# The holder stops a little before the database lets another begin.
_SAFE_PART = 0.9


class Lease:
    def __init__(
        self, store: BoardStore, entry: Entry, token: str, seconds: float, began: float
    ) -> None:
        self.store, self.entry, self.token = store, entry, token
        self._seconds = seconds
        self._deadline = began + seconds * _SAFE_PART
        self._rig: Rig | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    @classmethod
    def take(
        cls, store: BoardStore, entry: Entry, holder: str, seconds: float, *, even_quarantined: bool
    ) -> "Lease | None":
        began = leash.now()
        token = store.acquire(entry.name, holder, seconds, even_quarantined=even_quarantined)
        return cls(store, entry, token, seconds, began) if token else None

    @property
    def held(self) -> bool:
        return leash.now() < self._deadline

    def require_held(self) -> None:
        if not self.held:
            raise LeaseLost(
                f"the lease on {self.entry.name} has run out or was released", "run it again"
            )

    def new_rig(self) -> Rig:
        alias = self.store.alias(self.entry.name)
        with self._lock:
            self.require_held()
            self._rig = Rig(self.entry, alias, self._deadline)
            return self._rig

    def end(self) -> None:
        self._ended.set()
        with self._lock:
            held, self._deadline = self.held, 0
        # One that was lost has not switched the board off, and stays on record as abandoned.
        with contextlib.suppress(sa.exc.DBAPIError):
            if held:
                self.store.release(self.entry.name, self.token)

    def _keep(self) -> None:
        while not self._ended.wait(self._seconds / _RENEWALS) and self.held:
            began = leash.now()
            try:
                renewed = self.store.renew(self.entry.name, self.token, self._seconds)
            except sa.exc.DBAPIError:  # the database may be back in time
                continue
            with self._lock:
                held = renewed and self.held
                self._deadline = began + self._seconds * _SAFE_PART if held else 0
                if self._rig and held:
                    self._rig.extend(self._deadline)
                elif self._rig:
                    self._rig.kill()
