"""Finds headers in a tree the way the compiler does."""

import posixpath
import re
from collections.abc import Container, Iterable

from testwright.kernel.options.source import Source

_PUBLIC_PREFIX = re.compile(r"(arch/\w+/)?include/(generated/)?(uapi/)?")
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*([<"])([\w./+-]+)[>"]')


def include_folders(arch: str) -> tuple[str, ...]:
    """`arch` is a folder under arch/, here and below."""
    return f"arch/{arch}/include/", "include/"


def locate(header: str, files: Container[str], arch: str) -> str | None:
    """The file of a header that is named as in #include, or by its path."""
    search_path = [folder + part for part in ("", "uapi/") for folder in include_folders(arch)]
    places = [folder + header for folder in (*search_path, "")]
    # The build writes a wrapper for each asm header that the architecture lacks.
    places += [folder + header.replace("asm/", "asm-generic/", 1) for folder in search_path]
    return next((place for place in places if place in files), None)


def include_name(file: str) -> str:
    """As in #include, or else the path. A uapi header and its kernel twin have one name."""
    prefix = _PUBLIC_PREFIX.match(file)
    return file[prefix.end() :] if prefix else file


def is_private(file: str) -> bool:
    return not _PUBLIC_PREFIX.match(file)


def is_uapi(file: str) -> bool:
    return "/uapi/" in file


def included_by(file: str, text: str, files: Container[str], arch: str) -> list[str]:
    """The files that a file includes directly, whatever #if they stand under."""
    found = []
    for quote, written in _INCLUDE.findall(text):
        # Makefiles add the folders above to the search path, and their `include` folders.
        folder, nearby = posixpath.dirname(file), []
        while folder and (quote == '"' or is_private(file)):
            nearby += [f"{folder}/{written}", f"{folder}/include/{written}"]
            folder = posixpath.dirname(folder)
        near = next((path for path in map(posixpath.normpath, nearby) if path in files), None)
        public = locate(written, files, arch)
        if place := (near or public) if quote == '"' else (public or near):
            found.append(place)
    return found


def with_private_includes(source: Source, files: Iterable[str], arch: str) -> list[str]:
    """The files, and all that they include from outside the include folders."""
    found = list(dict.fromkeys(files))
    for file in found:
        included = included_by(file, source.text(file), source.listing, arch)
        found += [
            path for path in dict.fromkeys(included) if is_private(path) and path not in found
        ]
    return found
