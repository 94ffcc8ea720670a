"""Which boards there are. This reads the environment files, and runs nothing in them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from testwright.config import Settings
from testwright.errors import NotFoundError, UsageError
from testwright.formats.yaml_documents import naming_mistakes

_LARGEST_FILE = 2**20
_DEFAULT_TARGET = "main"


class Entry(NamedTuple):
    file: Path
    target: str

    @property
    def name(self) -> str:
        """Labs mostly keep a file for each board, and call the target of every one `main`."""
        return self.file.stem if self.target == _DEFAULT_TARGET else self.target


def all_entries(settings: Settings) -> list[Entry]:
    """Such a file runs commands and imports Python, so only this machine's user can name one."""
    files = settings.labgrid_files
    if not files and (usual := os.environ.get("LG_ENV")):
        files = (Path(usual).resolve(),)
    entries: dict[str, Entry] = {}
    for entry in (Entry(file, target) for file in files for target in _targets(file)):
        if (other := entries.setdefault(entry.name, entry)) != entry:
            raise UsageError(
                f"{other.file} and {entry.file} both have a board {entry.name!r}", "rename one"
            )
    return list(entries.values())


def entries_named(settings: Settings, names: Sequence[str]) -> list[Entry]:
    known = {entry.name: entry for entry in all_entries(settings)}
    for name in names:
        if name not in known:
            cure = "name labgrid's environment files in the setting labgrid_files"
            raise NotFoundError(
                f"there is no board {name[:80]!r}",
                f"use one of {', '.join(known)}" if known else cure,
            )
    return [known[name] for name in dict.fromkeys(names)]


def _targets(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read {file}: {error.strerror}", "correct labgrid_files, or LG_ENV"
        ) from None
    if len(content) > _LARGEST_FILE:
        raise UsageError(f"{file} is larger than 1 MB", "split it")
    with naming_mistakes(str(file)):
        # As nodes, since only labgrid knows its tag `!template`.
        targets = _members(_members(yaml.compose(content.decode())).get("targets"))
    if not targets:
        raise UsageError(f"{file} has no targets", "name a labgrid environment file")
    return list(targets)


def _members(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return {}
    yaml.SafeLoader("").flatten_mapping(node)
    return {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
