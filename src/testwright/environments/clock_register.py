"""Saves and sets a machine's timer, where QEMU's snapshot leaves that out.

On RISC-V a restored guest's clock would be wrong, and its timer would never ring again. Writing
the clock mends both, and only QEMU's test protocol can write to a device from outside.
"""

import socket

from testwright.errors import InfrastructureError


class ClockRegister:
    def __init__(self, connection: socket.socket, address: int, timeout: float) -> None:
        self._connection, self._address = connection, address
        connection.settimeout(timeout)

    def read(self) -> int:
        return int(self._ask(f"readq {self._address:#x}"), 16)

    def write(self, value: int) -> None:
        self._ask(f"writeq {self._address:#x} {value:#x}")

    def _ask(self, command: str) -> str:
        try:
            self._connection.sendall(f"{command}\n".encode())
            with self._connection.makefile() as answers:
                answer = answers.readline().strip()
        except OSError as error:
            answer = str(error)
        if not answer.startswith("OK"):
            raise InfrastructureError(
                f"QEMU failed: {command}: {answer or 'it hung up'}", "run `testwright doctor`"
            )
        return answer.removeprefix("OK")
