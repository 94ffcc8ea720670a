"""Tools, their registry, and the context through which a capability reaches the outside."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from testwright.config import Settings
from testwright.errors import UsageError

Input = TypeVar("Input", bound=BaseModel)
Output = TypeVar("Output", bound=BaseModel)


class Artifacts(Protocol):
    """What a run keeps for good, addressed by the hash of its content."""

    def put(self, content: bytes) -> str: ...

    def get(self, key: str) -> bytes: ...


class Cache(Protocol):
    """Folders that are costly to make and safe to lose."""

    def entry(self, kind: str, key: str, *, wait: bool = True) -> AbstractContextManager[Path]:
        """Lock the entry against all others, and yield its folder, which may be empty.

        Raises `BlockingIOError` if it is taken and `wait` is false. A holder can be killed at
        any point, so it writes a marker last, and trusts a folder only when that is there.
        """

    def read(self, kind: str, key: str) -> AbstractContextManager[Path]:
        """Like `entry`, but shared with other readers. It keeps writers and pruning out."""

    def keys(self, kind: str) -> list[str]:
        """The entries of one kind, the most recently used first."""

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder, on the same file system as the entries, deleted afterwards."""


@dataclass(frozen=True)
class Context:
    run_id: str
    settings: Settings
    artifacts: Artifacts
    cache: Cache
    progress: Callable[[str], None]


@dataclass(frozen=True)
class Tool(Generic[Input, Output]):
    name: str
    description: str
    input_type: type[Input]
    output_type: type[Output]
    function: Callable[[Input, Context], Output]


class Registry:
    def __init__(self, tools: Iterable[Tool[Any, Any]]) -> None:
        self._tools: dict[str, Tool[Any, Any]] = {}
        for tool in tools:
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"two tools are named {tool.name}")

    def __iter__(self) -> Iterator[Tool[Any, Any]]:
        return iter(self._tools.values())

    def __getitem__(self, name: str) -> Tool[Any, Any]:
        if name not in self._tools:
            raise UsageError(f"there is no tool {name!r}", f"use one of {', '.join(self._tools)}")
        return self._tools[name]
