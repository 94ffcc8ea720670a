"""Named constants, and which of them belong together."""

import re
from collections.abc import Mapping

_SMALLEST_FAMILY = 3
_NAME = re.compile(r"\b[A-Z_]\w*")


class Constants:
    def __init__(self, by_header: Mapping[str, Mapping[str, int]]) -> None:
        self.values = {name: value for each in by_header.values() for name, value in each.items()}
        self._by_header = by_header
        self._headers = {name: header for header, each in by_header.items() for name in each}
        self._families: dict[str, list[str]] = {}

    def names_in(self, label: str) -> list[str]:
        return [name for name in _NAME.findall(label) if name in self.values]

    def family(self, name: str) -> list[str]:
        """The others in its header that start as it does."""
        if name not in self._families:
            neighbours = self._by_header[self._headers[name]]
            ends = [match.end() for match in re.finditer(r"(?<=\w)_", name)]
            for prefix in [name[:end] for end in (*reversed(ends), 4, 2)]:
                members = [each for each in neighbours if each.startswith(prefix) and each != name]
                if len(members) >= _SMALLEST_FAMILY - 1:
                    break
            self._families[name] = members
        return self._families[name]

    def name_of(self, value: int, like: str, others: list[str]) -> str:
        """A name for a value that takes the place of the label `like`, or nothing."""
        kin = [member for name in self.names_in(like)[:1] for member in self.family(name)]
        # A small number has too many names, unless a relative speaks for one.
        candidates = kin + others * (value > 0xFFF)
        return next((name for name in candidates if self.values.get(name) == value), "")
