"""The built files and all that they include, searchable by word."""

import functools
import itertools
import string
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from testwright.kernel.options.source import Source, read_texts
from testwright.kernel.routes.headers import included_by, is_private
from testwright.kernel.routes.pieces import Piece, Pieces

_IN_WORDS = (string.ascii_letters + string.digits + "_").encode()
_WORDS_ONLY = bytes(byte if byte in _IN_WORDS else ord(" ") for byte in range(256))


class Corpus:
    def __init__(
        self, source: Source, files: Collection[str], also: Iterable[str], arch: str
    ) -> None:
        """`also` are files to search whether or not a built file includes them."""
        self.texts: dict[str, str] = {}
        self.includes: dict[str, list[str]] = {}
        self.bytes_searched = 0
        """A measure of the work done, by which a walk is bounded."""
        self._pieces: dict[str, Pieces] = {}
        listing = source.listing
        fresh = {file for file in (*files, *also) if file in listing and not file.endswith(".S")}
        while fresh:
            texts = read_texts(source, sorted(fresh))
            self.texts |= texts
            self.includes |= {file: included_by(file, texts[file], listing, arch) for file in texts}
            fresh = {path for file in texts for path in self.includes[file]} - self.texts.keys()

    def pieces(self, file: str) -> Pieces:
        if file not in self._pieces:
            self._pieces[file] = Pieces(file, self.texts.get(file, ""))
            self.bytes_searched += len(self.texts.get(file, ""))
        return self._pieces[file]

    def files_with(self, word: str) -> list[str]:
        return self._index.get(word.encode(), [])

    def mentions(self, word: str, files: Iterable[str]) -> Iterator[tuple[Piece, int]]:
        for file in files:
            yield from self.pieces(file).mentions(word)

    def files_using(self, piece: Piece) -> list[str]:
        """Those that have its name, and could mean it by that. The nearest come first."""
        if piece.local and is_private(piece.file):
            family = self._sharing_a_unit(piece.file)
            files = [file for file in family if piece.name in self.texts.get(file, "")]
        else:
            files = self.files_with(piece.name)
        return nearest_first(files, piece.file)

    def _sharing_a_unit(self, file: str) -> set[str]:
        includers = [file]
        for each in includers:
            includers += [path for path in self._includers[each] if path not in includers]
        included = (path for each in includers for path in self.includes.get(each, []))
        return {*includers, *filter(is_private, included)}

    @functools.cached_property
    def _includers(self) -> dict[str, list[str]]:
        includers = defaultdict(list)
        for file, included in self.includes.items():
            for path in included:
                includers[path].append(file)
        return includers

    @functools.cached_property
    def _index(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for file, text in self.texts.items():
            for word in set(text.encode().translate(_WORDS_ONLY).split()):
                index[word].append(file)
        return index


def nearest_first(files: Iterable[str], home: str) -> list[str]:
    """Of those equally far, drivers and architectures come last: few programs get there."""
    folders = home.split("/")

    def remoteness(file: str) -> tuple[int, bool, str]:
        shared = sum(itertools.takewhile(bool, map(str.__eq__, file.split("/"), folders)))
        return -shared, file.startswith(("arch/", "drivers/")), file

    return sorted(files, key=remoteness)
