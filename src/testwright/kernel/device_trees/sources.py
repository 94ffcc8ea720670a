"""A tree's device trees: what each blob is made from, by its includes and its Makefile."""

import functools
import posixpath
import re
from collections.abc import Iterable

from testwright.kernel.source import SourceTree
from testwright.kernel.source.store import SYMLINK

PREFIXES = "scripts/dtc/include-prefixes"
BINDINGS = "include/dt-bindings/"
_BOARDS = re.compile(r"arch/\w+/boot/dts/")
_SOURCE_SUFFIXES = {".dtb": ".dts", ".dtbo": ".dtso"}
_INCLUDE = re.compile(rb'(?:#[ \t]*include|/include/|/incbin/\s*\()\s*["<]([^">\n]+)[">]')
_BLOB = re.compile(r"(?<![\w$(){}%,./+@-])[\w,./+@-]+\.dtbo?(?![\w.])")
_COMPOSITE = re.compile(r"^([\w,.+@-]+)-dtbs\s*[:+]?=(.*)", re.MULTILINE)
_OWN_RULE = re.compile(r"\.dt[sb]o?\s*:(?!=)")
_FLAGS = re.compile(r"^DTC_FLAGS(?:_([\w,.+@-]+))?\s*[:+?]?=(.*)", re.MULTILINE)
_FLAG = re.compile(r"(?<!\S)(?:-@|-[WE][\w-]+)(?!\S)")
_RULES = ("scripts/Makefile.dtbs", "scripts/Makefile.lib")


def is_of_boards(path: str) -> bool:
    return bool(_BOARDS.match(path))


def blobs_in(makefile: str, text: str) -> list[str]:
    """The paths of those that some text of a Makefile names."""
    folder = posixpath.dirname(makefile)
    names = [*_BLOB.findall(text), *(f"{name}.dtb" for name, _ in _COMPOSITE.findall(text))]
    return [posixpath.normpath(f"{folder}/{name}") for name in names]


def blob_of(source_file: str) -> str | None:
    stem, suffix = posixpath.splitext(source_file)
    return next((stem + blob for blob, own in _SOURCE_SUFFIXES.items() if own == suffix), None)


class Sources:
    """A blob goes by the path that Kbuild would give it."""

    def __init__(self, source: SourceTree) -> None:
        self.source = source
        self._includes: dict[str, list[str]] = {}
        self._makefiles: dict[str, str] = {}

    def has(self, blob: str) -> bool:
        """A Makefile with rules of its own can make a blob of anything."""
        if self.source_of(blob) in self.source or self.parts_of(blob):
            return True
        return self.is_listed(blob) and not _OWN_RULE.search(self._makefile(blob))

    def is_listed(self, blob: str) -> bool:
        makefile = f"{posixpath.dirname(blob)}/Makefile"
        return blob in blobs_in(makefile, self._makefile(blob))

    def source_of(self, blob: str) -> str:
        stem, suffix = posixpath.splitext(blob)
        own = stem + _SOURCE_SUFFIXES[suffix]
        # Before Linux 6.2 an overlay was a .dts too, and vendors still name theirs so.
        older = (f"{stem}.dts", f"{stem}-overlay.dts") if suffix == ".dtbo" else ()
        return next((path for path in (own, *older) if path in self.source), own)

    def parts_of(self, blob: str) -> list[str]:
        """A base and its overlays, if the blob is made of such."""
        return self._composites(blob).get(blob, [])

    def flags_of(self, blob: str) -> list[str]:
        stem = posixpath.splitext(posixpath.basename(blob))[0]
        lines = [text for name, text in _FLAGS.findall(self._makefile(blob)) if name in ("", stem)]
        is_base = any(parts[:1] == [blob] for parts in self._composites(blob).values())
        return [*self._quiet_checks, *_FLAG.findall(" ".join(lines)), *["-@"] * is_base]

    def inputs_of(self, blobs: Iterable[str]) -> set[str]:
        """Whatever #if they stand under."""
        whole = [part for blob in blobs for part in self.parts_of(blob) or [blob]]
        found: set[str] = set()
        fresh = {path for path in map(self.source_of, whole) if path in self.source}
        while fresh:
            self._read(fresh)
            found |= fresh
            fresh = {path for file in fresh for path in self._includes[file]} - found
        return found

    def blobs_using(self, file: str) -> list[str]:
        users = [file]
        for each in users:
            users += self._includers.get(each, set()).difference(users)
        blobs = {blob for path in users if is_of_boards(path) and (blob := blob_of(path))}
        for neighbour in {posixpath.dirname(blob): blob for blob in blobs}.values():
            composites = self._composites(neighbour)
            blobs |= {name for name, parts in composites.items() if blobs.intersection(parts)}
        return sorted(blobs)

    @functools.cached_property
    def _includers(self) -> dict[str, set[str]]:
        files = [p for p in self.source.listing if is_of_boards(p) or p.startswith(BINDINGS)]
        self._read(files)
        includers: dict[str, set[str]] = {}
        for file in files:
            for path in self._includes[file]:
                includers.setdefault(path, set()).add(file)
        return includers

    def _read(self, files: Iterable[str]) -> None:
        for file, content in self.source.read_many(f for f in files if f not in self._includes):
            folder = posixpath.dirname(file)
            if self.source.listing[file].startswith(SYMLINK):
                places = [f"{folder}/{content.decode(errors='replace')}"]
            else:
                names = [name.decode(errors="replace") for name in _INCLUDE.findall(content)]
                places = [p for n in names for p in (f"{folder}/{n}", self._by_prefix(n))]
            self._includes[file] = [p for p in map(posixpath.normpath, places) if p in self.source]

    def _by_prefix(self, name: str) -> str:
        first, _, rest = name.partition("/")
        return f"{self.prefixes.get(f'{PREFIXES}/{first}', '.')}/{rest}"

    @functools.cached_property
    def prefixes(self) -> dict[str, str]:
        """The links that make up the search path, each with the folder that it leads to."""
        links = [path for path in self.source.listing if path.startswith(f"{PREFIXES}/")]
        return {link: f"{PREFIXES}/{self.source.text(link)}" for link in links}

    @functools.cached_property
    def _quiet_checks(self) -> list[str]:
        """Those that Kbuild turns off. Only dtc's have underscores."""
        rules = "\n".join(self.source.text(path) for path in _RULES if path in self.source)
        return re.findall(r"-Wno-[a-z]+_\w+", rules)

    def _composites(self, neighbour: str) -> dict[str, list[str]]:
        folder, composites = posixpath.dirname(neighbour), dict[str, list[str]]()
        for name, parts in _COMPOSITE.findall(self._makefile(neighbour)):
            composites.setdefault(f"{folder}/{name}.dtb", []).extend(blobs_in(neighbour, parts))
        return composites

    def _makefile(self, neighbour: str) -> str:
        path = f"{posixpath.dirname(neighbour)}/Makefile"
        if path not in self._makefiles:
            text = self.source.text(path) if path in self.source else ""
            self._makefiles[path] = re.sub("#.*", "", text.replace("\\\n", " "))
        return self._makefiles[path]
