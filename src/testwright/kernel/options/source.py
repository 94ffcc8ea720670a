"""What this package needs of a kernel's source."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol


class Source(Protocol):
    """Files by their tree-relative paths. They never change."""

    @property
    def listing(self) -> Mapping[str, str]: ...

    def text(self, path: str) -> str: ...

    def read_many(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]: ...

    def __contains__(self, path: str) -> bool: ...


def read_texts(source: Source, paths: Iterable[str]) -> dict[str, str]:
    return {path: data.decode(errors="replace") for path, data in source.read_many(list(paths))}


def of_other_architecture(path: str, srcarch: str) -> bool:
    top, *below = path.split("/", 2)
    return top == "arch" and len(below) == 2 and below[0] != srcarch
