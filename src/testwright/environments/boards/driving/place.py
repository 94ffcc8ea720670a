"""A RemotePlace, which a coordinator lends."""

import os
from typing import Any

from labgrid.remote.client import start_session
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.resource.remote import RemotePlaceManager

from testwright.environments.boards.errors import BoardBusy, BoardError


class Place:
    def __init__(self, environment: Any, pattern: str, alias: str) -> None:
        os.environ["LG_USERNAME"] = self._alias = alias
        manager = RemotePlaceManager.get()
        manager.env = environment
        manager.url = environment.config.get_option(
            "coordinator_address", os.environ.get("LG_COORDINATOR", "127.0.0.1:20408")
        )
        self._session = manager.session = start_session(manager.url, extra={"env": environment})
        manager.loop = self._session.loop
        self._name = self._session.get_place(pattern).name
        self._acquired = False

    def show_resources(self) -> None:
        """Labgrid would make a target only of a place that is acquired."""
        self._session.get_target_resources = lambda place: {
            (match.rename or path[3], path[2]): resource
            for path, resource in self._exported().items()
            if (match := place.getmatch(path))
        }

    def require_free(self) -> None:
        place = self._session.places[self._name]
        if missing := place.unmatched(self._exported()):
            raise BoardError(f"no exporter offers {missing}")
        if place.acquired and not self._is_ours():
            raise BoardBusy(f"{place.acquired} has acquired the place {self._name}")
        if place.reservation and not place.acquired:
            raise BoardBusy(f"the place {self._name} is reserved")

    def acquire(self) -> None:
        """Only under the board's lease, so what is acquired in our name was left by a dead job."""
        self.require_free()
        if self._is_ours():
            self._call("ReleasePlace")
        try:
            self._call("AcquirePlace")
        except Exception:
            self._wait(self._session.sync_with_coordinator())
            self.require_free()
            raise
        self._acquired = True

    @property
    def taken_away(self) -> bool:
        """As by `labgrid-client release --kick`."""
        self._wait(self._session.sync_with_coordinator())
        return not self._is_ours()

    def release(self) -> None:
        if self._acquired and not self.taken_away:
            self._call("ReleasePlace")

    def _is_ours(self) -> bool:
        return bool((self._session.places[self._name].acquired or "").endswith(f"/{self._alias}"))

    def _exported(self) -> dict[tuple[str, str, str, str], Any]:
        return {
            (exporter, group, resource.cls, name): resource
            for exporter, groups in self._session.resources.items()
            for group, resources in groups.items()
            for name, resource in resources.items()
        }

    def _call(self, method: str) -> None:
        async def call() -> None:
            request = getattr(messages, f"{method}Request")(placename=self._name)
            await getattr(self._session.stub, method)(request)
            await self._session.sync_with_coordinator()

        self._wait(call())

    def _wait(self, work: Any) -> None:
        self._session.loop.run_until_complete(work)
