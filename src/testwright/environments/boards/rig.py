"""A board's switch and console, worked by labgrid in a process of its own.

Labgrid is not safe for threads, many of its drivers wait for ever, and a file's `imports` load
only once. A process can also be made to end with the lease, whatever becomes of its parent.
"""

import contextlib
import importlib.util
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from typing import Any

from testwright import plugins, process
from testwright.environments.boards import leash
from testwright.environments.boards.errors import BoardBusy, BoardError, LeaseLost
from testwright.environments.boards.files import Entry
from testwright.errors import UsageError

_ERRORS = {kind.__name__: kind for kind in (UsageError, BoardBusy, LeaseLost)}
ANSWER_SECONDS = 60
_POLL_SECONDS = 0.1


class Rig:
    def __init__(self, entry: Entry, alias: str, deadline: float) -> None:
        with plugins.needing("boards"):
            if not importlib.util.find_spec("labgrid"):
                raise ImportError("labgrid")
        kinds = socket.SOCK_SEQPACKET, socket.SOCK_STREAM, socket.SOCK_SEQPACKET
        ours, theirs = zip(*(socket.socketpair(type=kind) for kind in kinds), strict=True)
        self._control: socket.socket = ours[0]
        self._console: socket.socket = ours[1]
        self._leash: socket.socket = ours[2]
        self._console.settimeout(ANSWER_SECONDS)
        self._lock = threading.Lock()
        self._stuck = self._cut_off = False
        self._owed = ""
        self.extend(deadline)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        descriptors = [each.fileno() for each in theirs]
        # -P: the current folder may be the subject's tree, which must not supply modules.
        command = [sys.executable, "-P", "-Xutf8", "-m", f"{__package__}.driving"]
        # Not a `process.Child`: after a cancel or a kill it still has to switch the board off.
        self._process = subprocess.Popen(
            [*command, entry.file, entry.target, alias, *map(str, descriptors)],
            cwd=entry.file.parent,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=descriptors,
            start_new_session=True,
        )
        for each in theirs:
            each.close()

    @property
    def works(self) -> bool:
        return not self._stuck and not self._cut_off and self._process.poll() is None

    def extend(self, deadline: float) -> None:
        leash.extend(self._leash, deadline)

    def ask(self, request: str, *arguments: str, seconds: float = ANSWER_SECONDS) -> Any:
        with self._lock:
            if self._owed:  # to a request that was cancelled
                self._await_answer(seconds)
                with contextlib.suppress(BoardError, UsageError):
                    self._answer()
            with contextlib.suppress(OSError):  # then its last words say why
                self._control.send(json.dumps([request, *arguments]).encode())
            self._owed = " ".join([request, *arguments])
            self._await_answer(seconds)
            return self._answer()

    def fileno(self) -> int:
        return self._console.fileno()

    def read(self, timeout: float) -> bytes:
        if not select.select([self._console], [], [], max(0, timeout))[0]:
            return b""
        with contextlib.suppress(ConnectionError):
            if data := self._console.recv(65536):
                return data
        raise self._console_lost()

    def write(self, data: bytes) -> None:
        try:
            self._console.sendall(data)
        except TimeoutError:
            raise BoardError("its console takes no input") from None
        except OSError:
            raise self._console_lost() from None

    def kill(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> bool:
        """Whether it got to switch the board off and to give its place back."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if self._stuck else ANSWER_SECONDS)
        finally:
            self.kill()
            self._process.wait()
            for each in (self._control, self._console, self._leash, self._log):
                each.close()
        return self._process.returncode == 0

    def _await_answer(self, seconds: float) -> None:
        end = leash.now() + seconds
        while not select.select([self._control], [], [], _POLL_SECONDS)[0]:
            process.raise_if_interrupted()
            if leash.now() > end:
                self._stuck = True
                raise BoardError(f"labgrid did not finish `{self._owed}` within {seconds:g} s")
        self._owed = ""

    def _answer(self) -> Any:
        message = b""
        # A reset is reported once, ahead of what was sent before it.
        for _ in range(2):
            with contextlib.suppress(ConnectionError):
                message = message or self._control.recv(2**20)
        if not message:
            self._log.seek(0)
            words = self._log.read().decode(errors="replace").strip().splitlines()
            raise BoardError(": ".join(["labgrid has ended", *words[-1:]]))
        answer = json.loads(message)
        if "error" in answer:
            raise _ERRORS.get(answer["kind"], BoardError)(answer["error"])
        return answer["value"]

    def _console_lost(self) -> BoardError:
        self._cut_off = True
        try:
            with self._lock:
                self._answer()
        except LeaseLost as error:
            return error
        except (BoardError, UsageError) as error:
            return BoardError(f"its console is gone: {error}")
        return BoardError("its console is gone")
