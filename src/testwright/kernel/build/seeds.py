"""Cached build folders, from the nearest of which a new build starts."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from testwright import process
from testwright.errors import InfrastructureError
from testwright.kernel.build.mirror import Listing, differing
from testwright.tool import Cache

PRUNED = "a build was pruned from the cache while in use"
_KIND = "objects"
_MOST_TREES_COMPARED = 4
# Rough rebuild costs, in objects. They only rank the candidates.
_HEADER_COST = 40
_OPTION_COST = 5
_LINK_PRODUCTS = ("vmlinux", "vmlinux.o", "vmlinux.unstripped", ".tmp_vmlinux*")


class Label(BaseModel):
    family: str
    """Builds of one family share a kernel version, a toolchain and make arguments."""
    tree_id: str
    config: str
    trusted: bool
    """A patch's Makefile can write anything, so a head build seeds only its own source."""


@dataclass(frozen=True)
class Seeds:
    cache: Cache

    def label(self, key: str) -> Label | None:
        with self.cache.read(_KIND, key) as folder:
            file = folder / "label.json"
            return Label.model_validate_json(file.read_bytes()) if file.exists() else None

    def keep(self, key: str, build: Path, label: Label, listing: Listing) -> None:
        """Move a finished build folder into the cache."""
        for pattern in _LINK_PRODUCTS:
            for product in build.glob(pattern):
                product.unlink()
        with self.cache.entry(_KIND, key) as folder:
            (folder / "label.json").unlink(missing_ok=True)
            shutil.rmtree(folder / "build", ignore_errors=True)
            build.rename(folder / "build")
            (folder / "listing.json").write_text(json.dumps(listing))
            (folder / "label.partial").write_text(label.model_dump_json())
            (folder / "label.partial").rename(folder / "label.json")

    def nearest(self, wanted: Label, listing: Listing) -> str | None:
        """The key of the cached folder that needs the least work to become `wanted`."""
        options = set(wanted.config.splitlines())
        source_costs = {wanted.tree_id: 0}
        costs: dict[str, int] = {}
        # Reading an entry marks it as used, so go oldest first to keep their order.
        labels = [(key, self.label(key)) for key in reversed(self.cache.keys(_KIND))]
        for key, label in reversed(labels):
            if not label or label.family != wanted.family:
                continue
            if not label.trusted and label.tree_id != wanted.tree_id:
                continue
            if label.tree_id not in source_costs:
                if len(source_costs) > _MOST_TREES_COMPARED:
                    continue
                with self.cache.read(_KIND, key) as folder:
                    changed = differing(_listing(folder), listing)
                source_costs[label.tree_id] = sum(
                    _HEADER_COST if path.endswith(".h") else 1 for path in changed
                )
            other_options = options.symmetric_difference(label.config.splitlines())
            costs[key] = source_costs[label.tree_id] + _OPTION_COST * len(other_options)
        return min(costs, key=costs.__getitem__, default=None)

    @contextlib.contextmanager
    def folder(self, key: str) -> Iterator[Path]:
        """A cached build folder, only to be read."""
        with self.cache.read(_KIND, key) as folder:
            if not (folder / "label.json").exists():
                raise InfrastructureError(PRUNED, "run the check again")
            yield folder / "build"

    def copy(self, key: str, build: Path) -> Listing | None:
        """Copy a folder to `build`, and return what it was made from; None if it is gone."""
        with self.cache.read(_KIND, key) as folder:
            if not (folder / "label.json").exists():
                return None
            copied = process.run(
                ["cp", "-a", "--reflink=auto", folder / "build", build], timeout=3600
            )
            if copied.returncode:
                raise InfrastructureError(
                    copied.stderr.decode(errors="replace").splitlines()[0],
                    "make room with `testwright cache prune`",
                )
            return _listing(folder)


def _listing(folder: Path) -> Listing:
    file = folder / "listing.json"
    return json.loads(file.read_bytes()) if file.exists() else {}
