"""Learns which values a function cannot take, since each crash costs a restore."""

from collections import defaultdict

from testwright.kernel.generate.slots import Case, Value


class Limits:
    def __init__(self) -> None:
        self._fine: dict[str, set[Value]] = defaultdict(set)
        self._banned: set[tuple[str, Value]] = set()
        self._too_high: dict[str, int] = {}
        self._too_low: dict[str, int] = {}

    def allow(self, case: Case) -> bool:
        return not any(
            (key, value) in self._banned
            or (
                isinstance(value, int)
                and not self._too_low.get(key, value - 1)
                < value
                < self._too_high.get(key, value + 1)
            )
            for key, value in case.items()
        )

    def note_fine(self, case: Case) -> None:
        for key, value in case.items():
            self._fine[key].add(value)

    def note_costly(self, case: Case) -> None:
        """Blames a value only when it is the one that no good case had."""
        suspects = [key for key, value in case.items() if value not in self._fine[key]]
        if len(suspects) != 1:
            return
        key, value = suspects[0], case[suspects[0]]
        numbers = [each for each in self._fine[key] if isinstance(each, int)]
        self._banned.add((key, value))
        if isinstance(value, int) and numbers:
            if value > max(numbers):
                self._too_high[key] = value
            elif value < min(numbers) and value != 0:
                self._too_low[key] = value
