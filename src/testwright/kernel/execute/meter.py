"""Which lines a piece of work runs."""

from collections.abc import Callable, Collection

from testwright.environments.guest import GuestLost
from testwright.kernel.build.builder import Builder
from testwright.kernel.execute.coverage import Counts, Decoded, read_counts, reset_counters
from testwright.kernel.execute.machine import Machine
from testwright.kernel.sides import Side

Lines = dict[Side, dict[str, set[int]]]


class Meter:
    """For one kernel."""

    def __init__(self, builder: Builder, objects: Collection[str], files: Collection[str]) -> None:
        self._builder, self._objects, self._files = builder, objects, files
        self._decoded: Decoded = {}

    def measure(
        self, machine: Machine, work: Callable[[Machine], object], *, pristine: bool = True
    ) -> Counts:
        """A kernel that dies takes its counters along."""
        if pristine:
            machine.reset()
        try:
            reset_counters(machine)
            work(machine)
            counts = read_counts(self._builder, machine, self._objects, self._decoded)
        except GuestLost:
            return {}
        return {file: lines for file, lines in counts.items() if file in self._files}


def beyond(
    counts: Counts, background: Counts, direct: tuple[str, range] = ("", range(0))
) -> dict[str, set[int]]:
    """The lines that a test ran. Those that run anyway count only in the function called."""

    def counted(file: str, line: int, count: int) -> bool:
        anyway = background.get(file, {}).get(line, 0)
        return count > anyway and (not anyway or (file == direct[0] and abs(line) in direct[1]))

    return {
        file: {line for line, count in lines.items() if counted(file, line, count)}
        for file, lines in counts.items()
    }
