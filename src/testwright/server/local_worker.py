"""The worker that a server keeps running as its child."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable

from testwright.environments.machine import architectures
from testwright.process import Child

# -P, or a folder named testwright in the current one would be run instead.
_COMMAND = [sys.executable, "-P", "-m", "testwright", "worker"]
_STANDARD_ERROR = 2
_LONGEST_PAUSE = 30
_SECONDS_TO_LEAVE = 20


class LocalWorker:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._child: Child | None = None
        self._due = time.monotonic()
        self._pause = 0.5

    @property
    def running(self) -> bool:
        return self._child is not None

    def tend(self) -> None:
        """Called often. Starts it if need be, less eagerly each time that it dies young."""
        now = time.monotonic()
        if self._child is None:
            if now >= self._due:
                # It may be the only one, and a run that fails says what to install.
                guests = [f"--arch={name}" for name in architectures()]
                self._child = Child([*_COMMAND, *guests], stdout=_STANDARD_ERROR, stderr=None)
        elif (status := self._child.process.poll()) is not None:
            self._child.close()
            self._child = None
            young = now - self._due < _LONGEST_PAUSE
            self._pause = min(2 * self._pause, _LONGEST_PAUSE) if young else 1
            self._due = now + self._pause
            self._say(f"The worker ended with status {status}; another starts in {self._pause:g} s")

    def stop(self) -> None:
        """Gives it time to put its runs back in the queue."""
        if self._child:
            with self._child as child, contextlib.suppress(subprocess.TimeoutExpired):
                child.process.terminate()
                child.process.wait(_SECONDS_TO_LEAVE)
            self._child = None
