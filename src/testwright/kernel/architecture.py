"""Which architecture a compiler, a configuration or a changed file is for."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from testwright.analysis.accepted import finding_id
from testwright.environments.machine import (
    HOST_ARCHITECTURE,
    architectures,
    find_architecture,
    load_machine,
)
from testwright.kernel.options import parse_config

_UNDER_ARCH = re.compile(r"arch/(\w+)/")


def folder_of(path: str) -> str | None:
    """The folder under `arch/` that holds a file."""
    found = _UNDER_ARCH.match(path)
    return found[1] if found else None


def of_file(path: str) -> str | None:
    folder = folder_of(path)
    return next((n for n in architectures() if load_machine(n).kernel.source_arch == folder), None)


def of_files(paths: Iterable[str]) -> list[str]:
    """The default comes first."""
    found = set(map(of_file, paths))
    return [name for name in architectures() if name in found]


def of_prefix(cross_compile: str) -> str | None:
    return find_architecture(PurePosixPath(cross_compile).name.partition("-")[0])


def of_config(text: str) -> str | None:
    options = parse_config(text)
    symbols = {name: load_machine(name).kernel.source_arch.upper() for name in architectures()}
    return next((name for name, symbol in symbols.items() if options.get(symbol) == "y"), None)


def why_foreign(path: str, architecture: str) -> str:
    """Of a file that no kernel of this architecture holds."""
    why = f"it is no part of {load_machine(architecture).kernel.a('kernel')}"
    folder, owner = folder_of(path), of_file(path)
    if owner and owner != architecture:
        return f"{why}; use --arch {owner}, or `kernel matrix` for several architectures"
    if folder and not owner:
        return f"{why}, and arch/{folder} is none of {', '.join(architectures())}"
    return why


def id_on(architecture: str, identity: str) -> str:
    """A finding's id. Each architecture has its own, so that an id says where to replay it."""
    return identity if architecture == HOST_ARCHITECTURE else finding_id(identity, architecture)
