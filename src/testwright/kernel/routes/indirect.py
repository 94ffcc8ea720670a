"""Finds who calls through a member of a struct, or sets off a work item or a timer."""

import posixpath
import re

from testwright.kernel.routes.corpus import Corpus, nearest_first
from testwright.kernel.routes.mentions import Mention

_MOST_FILES = 40
_FEW_SITES = 6
_OWNER = re.compile(r"(->|\.)?(\w*)(\[[^][]*\])?\s*(?:->|\.)\s*$")
_SETS_OFF = re.compile(
    r"(queue|schedule|mod)_\w*work\w*|\w*(mod|add|reset)_timer\w*|\w+_(start|schedule|queue|add)\w*"
)


class Indirect:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._holders: dict[str, dict[str, set[str]]] = {}

    def callers(self, struct: str, member: str, home: str) -> list[Mention]:
        """`struct` is empty if it is not known. `home` is the file that fills the member."""
        return (self._by_type(struct, member, home) if struct else []) or self._by_name(
            member, home
        )

    def starters(self, item: str, home: str) -> list[Mention]:
        """Those near `home` that start the work item or timer of this name."""
        folder = posixpath.dirname(home)
        files = [
            file for file in self._corpus.files_with(item) if posixpath.dirname(file) == folder
        ]
        for searched in ([home], nearest_first(files, home)[:_MOST_FILES]):
            found = self._mentions(item, searched)
            if found := [each for each in found if _SETS_OFF.fullmatch(each.receiver[0])]:
                return found
        return []

    def _by_type(self, struct: str, member: str, home: str) -> list[Mention]:
        holders = self._holders_of(struct, home)
        typed = set(self._corpus.files_with(struct))
        sees = {
            field: typed.union(*map(self._corpus.files_with, owners))
            for field, owners in holders.items()
        }
        files = typed.union(*sees.values()).intersection(self._corpus.files_with(member))
        found = []
        for mention in self._accesses(member, files, home, called=False):
            owner, piece = _OWNER.search(mention.before), mention.piece
            if not owner or (mention.after.startswith("=") and mention.after[:2] != "=="):
                continue
            declared = rf"\b{struct}\b[^;()]*\b{owner[2]}\b"
            if (
                piece.file in sees.get(owner[2], ())
                if owner[1] or piece.kind == "macro"
                else owner[2] and re.search(declared, piece.text)
            ):
                found.append(mention)
        return [each for each in found if each.is_call] or found

    def _by_name(self, member: str, home: str) -> list[Mention]:
        found = self._accesses(member, set(self._corpus.files_with(member)), home, called=True)
        if len(found) <= _FEW_SITES or "_" in member:
            return found
        folder = posixpath.dirname(home)
        return [each for each in found if posixpath.dirname(each.piece.file) == folder]

    def _accesses(self, member: str, files: set[str], home: str, *, called: bool) -> list[Mention]:
        end = "(" * called
        texts = self._corpus.texts
        files = {
            file
            for file in files
            if f"->{member}{end}" in texts[file] or f".{member}(" in texts[file]
        }
        return [
            mention
            for mention in self._mentions(member, nearest_first(files, home)[:_MOST_FILES])
            if mention.before.rstrip().endswith(("->", ".")) and (mention.is_call or not called)
        ]

    def _mentions(self, word: str, files: list[str]) -> list[Mention]:
        places = self._corpus.mentions(word, files)
        return [Mention(piece, place, word) for piece, place in places if piece.runs]

    def _holders_of(self, struct: str, home: str) -> dict[str, set[str]]:
        """The members of this type, each with the structs that have it."""
        if struct not in self._holders:
            holders = self._holders[struct] = {}
            field = re.compile(
                rf"\n\t+(?:const )?struct {struct}\b[\s*]*(?:(?:const|__\w+)[\s*]+)*(\w+)[^;\n=(]*;"
            )
            for file in nearest_first(self._corpus.files_with(struct), home):
                text = self._corpus.texts[file]
                for match in field.finditer(text):
                    margin = text.rfind("\nstruct ", 0, match.start())
                    owner = re.compile(r"\nstruct (\w+) \{").match(text, max(0, margin))
                    if owner and text.find("\n}", margin) > match.start():
                        holders.setdefault(match[1], set()).add(owner[1])
        return self._holders[struct]
