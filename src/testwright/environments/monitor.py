"""QEMU's control socket, for callers that are not asynchronous."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable
from typing import Any, TypeVar

from qemu.qmp import QMPClient, QMPError

Result = TypeVar("Result")


class MonitorError(Exception):
    """QEMU refused a command, hung up or did not answer in time."""


class Monitor:
    """It has an event loop of its own, so any thread may use it, though only one at a time."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._client = QMPClient()

    def connect(self, connection: socket.socket, timeout: float) -> None:
        self._wait(self._client.connect(connection), timeout)

    def execute(self, command: str, arguments: dict[str, object], timeout: float) -> Any:
        return self._wait(self._client.execute(command, arguments), timeout)

    def events(self) -> list[str]:
        """The names of the events since the last call. It does not wait for QEMU."""
        self._wait(asyncio.sleep(0), None)
        return [str(event["event"]) for event in self._client.events.clear()]

    def close(self) -> None:
        with contextlib.suppress(MonitorError):  # it repeats why the connection ended
            self._wait(self._client.disconnect(), 5)
        self._runner.close()

    def _wait(self, work: Awaitable[Result], timeout: float | None) -> Result:
        try:
            return self._runner.run(asyncio.wait_for(work, timeout))
        except TimeoutError:
            raise MonitorError(f"it did not answer within {timeout:g} s") from None
        except (QMPError, EOFError, OSError) as error:
            raise MonitorError(str(error) or "it hung up") from error
