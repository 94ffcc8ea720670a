"""Answers requests, and passes the console's bytes on, for as long as the lease lasts."""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from typing import Any

from testwright.environments.boards.driving.complaints import described
from testwright.environments.boards.leash import Leash, now

_BUSY_SECONDS, _IDLE_SECONDS = 0.001, 0.05
_PLACE_SECONDS = 5
_MOST_UNREAD = 16 * 2**20


def _die_if_slack(leash: Leash) -> None:
    """With every command that a driver has started."""
    if leash.is_slack():
        os.killpg(0, signal.SIGKILL)


def _watch(leash: Leash) -> None:
    """For when a driver is stuck, and the holder is frozen or dead."""
    while True:
        _die_if_slack(leash)
        time.sleep(0.1)


class Server:
    def __init__(self, drivers: Any, control: socket.socket, console: socket.socket) -> None:
        self._drivers, self._control, self._console = drivers, control, console
        self._unread = bytearray()

    def serve(self, leash: Leash) -> None:
        """Until the holder hangs up, or dies."""
        self._console.setblocking(False)
        active = looked = now()
        while True:
            patience = _BUSY_SECONDS if now() - active < 0.5 else _IDLE_SECONDS
            ready, _, _ = select.select([self._control, self._console], [], [], patience)
            _die_if_slack(leash)
            if self._control in ready:
                if not (message := self._control.recv(65536)):
                    return
                self._answer(*json.loads(message))
            if self._console in ready and (typed := self._console.recv(4096)):
                self._drivers.write(typed)
            said = self._drivers.read()
            self._unread += said
            del self._unread[:-_MOST_UNREAD]
            if self._unread:
                with contextlib.suppress(BlockingIOError):
                    del self._unread[: self._console.send(self._unread)]
            if ready or said:
                active = now()
            if now() - looked > _PLACE_SECONDS:
                self._drivers.require_place()
                looked = now()

    def _answer(self, request: str, *arguments: str) -> None:
        if request == "power":
            self._unread.clear()
        try:
            value = getattr(self._drivers, request)(*arguments)
        except Exception as error:
            _tell(self._control, error)
        else:
            value = value.model_dump(mode="json") if hasattr(value, "model_dump") else value
            self._control.send(json.dumps({"value": value}).encode())


def _tell(control: socket.socket, error: Exception) -> None:
    complaint = {"error": described(error), "kind": type(error).__name__}
    with contextlib.suppress(OSError):
        control.send(json.dumps(complaint).encode())


def main(file: str, role: str, alias: str, *descriptors: str) -> int:
    control, console, line = (socket.socket(fileno=int(each)) for each in descriptors)
    for each in (control, console, line):
        each.set_inheritable(False)
    leash = Leash(line)
    threading.Thread(target=_watch, args=[leash], daemon=True).start()
    from testwright.environments.boards.driving.drivers import Drivers

    try:
        drivers = Drivers(file, role, alias)
        try:
            Server(drivers, control, console).serve(leash)
        except Exception as error:
            _tell(control, error)
        console.close()
        drivers.close()
    except Exception as error:
        _tell(control, error)
        return 1
    return 0


if __name__ == "__main__":
    # Not through the interpreter's clean-up, in which gRPC's threads may hang.
    os._exit(main(*sys.argv[1:]))
