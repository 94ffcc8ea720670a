"""The tree's own `make headers`, kept in the cache and redone only for headers that changed."""

import contextlib
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.mirror import differing
from testwright.kernel.build.recipe import digest
from testwright.kernel.build.workspace import Workspace
from testwright.kernel.source import SourceTree
from testwright.kernel.source.unpacking import unpack

_HEADERS = re.compile(r"(arch/\w+/)?include/uapi/.*\.h$|(arch/\w+/entry/syscalls|scripts)/.*\.tbl$")
_RULES = re.compile(
    r"(Makefile|Kbuild)$|scripts/([^/]+$|basic/|include/)|include/(uapi/|Kbuild$)|tools/include/tools/"
    r"|arch/\w+/(Makefile[^/]*$|tools/|entry/syscalls/|include/(uapi/|asm/Kbuild$))"
    r"|arch/\w+/kernel/Makefile\.syscalls$"
)
_LIKELY = ("Makefile", "Kbuild", "scripts/", "include/", "tools/include/")


class Uapi:
    def __init__(self, builder: Builder, source: SourceTree) -> None:
        self._builder, self._source = builder, source
        likely = (*_LIKELY, f"arch/{builder.options.source_arch}/")
        self._listing = {
            path: blob
            for path, blob in source.listing.items()
            if path.startswith(likely) and _RULES.match(path)
        }
        self.key = digest(builder.toolchain, sorted(self._listing.items()))

    @contextlib.contextmanager
    def headers(self) -> Iterator[Path]:
        """The include folder, only to be read. Raises `BuildFailure`."""
        # A patch's rules can write anything, so only trees with the same rules share a folder.
        rules = [
            (path, blob)
            for path, blob in sorted(self._listing.items())
            if not (_HEADERS.match(path) and blob.startswith("100"))
        ]
        key = digest(self._builder.toolchain, rules)
        context = self._builder.context
        with context.cache.entry("uapi", key) as entry:
            workspace = Workspace(entry / "linux", context.settings, self._builder.options)
            record = entry / "listing.json"
            held = json.loads(record.read_bytes()) if record.exists() else {}
            if stale := differing(held, self._listing):
                context.progress("Exporting the kernel's headers")
                record.unlink(missing_ok=True)
                if not held:
                    shutil.rmtree(workspace.root, ignore_errors=True)
                self._update(workspace, stale)
                (entry / "partial").write_text(json.dumps(self._listing))
                (entry / "partial").rename(record)
            yield workspace.build / "usr" / "include"

    def _update(self, workspace: Workspace, stale: set[str]) -> None:
        for path in stale:
            (workspace.root / path).unlink(missing_ok=True)
        unpack(self._source, stale & self._listing.keys(), workspace.root)
        workspace.build.mkdir(exist_ok=True)
        workspace.make("headers", jobs=self._builder.jobs)
