"""Names a file's subsystem from MAINTAINERS, by the rules of scripts/get_maintainer.pl."""

import posixpath
import re
from dataclasses import dataclass, field

_CATCH_ALL = "THE REST"
_FIELD = re.compile(r"[A-Z]:")
_WILDCARD = re.compile(r"[*?\[]")

# The depth that get_maintainer.pl sorts by, then the pattern's length to settle its ties.
_Rank = tuple[int, int]


@dataclass
class _Section:
    name: str
    files: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    regexes: list[str] = field(default_factory=list)

    def rank(self, path: str) -> _Rank | None:
        ranks = [rank for pattern in self.files if (rank := _rank_pattern(pattern, path))]
        ranks += [(0, len(regex)) for regex in self.regexes if _found(f"(?x){regex}", path)]
        if not ranks or any(_rank_pattern(pattern, path) for pattern in self.excluded):
            return None
        return max(ranks)


class Maintainers:
    def __init__(self, text: str) -> None:
        self._sections: list[_Section] = []
        self._known: dict[str, str] = {}
        title = ""
        rules: dict[str, list[str]] | None = None
        for line in text.splitlines():
            if _FIELD.match(line):
                if rules is None:
                    section = _Section(title)
                    rules = {"F": section.files, "X": section.excluded, "N": section.regexes}
                    if title != _CATCH_ALL:
                        self._sections.append(section)
                if line[0] in rules and (value := line[2:].strip()):
                    rules[line[0]].append(value)
            elif line.strip() and not line.lstrip().startswith("#"):
                title, rules = " ".join(line.split()), None

    def subsystem(self, path: str) -> str:
        """The most specific section for a path in the tree, or else the path's folder."""
        if path not in self._known:
            ranked = [(rank, each.name) for each in self._sections if (rank := each.rank(path))]
            best = max(ranked, key=lambda pair: pair[0], default=None)
            self._known[path] = best[1] if best else posixpath.dirname(path) or _CATCH_ALL
        return self._known[path]


def _rank_pattern(pattern: str, path: str) -> _Rank | None:
    """How closely an F: or X: pattern fits a path, if it does."""
    # Nearly every pattern is dismissed here, so that few are ever compiled.
    if pattern[0] != path[:1] and pattern[0] not in "*?[":
        return None
    wildcard = _WILDCARD.search(pattern)
    if not path.startswith(pattern[: wildcard.start()] if wildcard else pattern):
        return None
    if wildcard:
        regex = pattern.replace(".", r"\.").replace("*", ".*").replace("?", ".")
        if not _found(f"^{regex}", path):
            return None
    elif not pattern.endswith("/"):
        # The script looks in the tree to see whether this is a folder; the path tells as much.
        following = path[len(pattern) : len(pattern) + 1]
        if following == "/":
            pattern += "/"
        elif following not in ("", ".") and "." not in posixpath.basename(pattern):
            return None
    is_folder = pattern.endswith("/")
    if not is_folder and pattern.count("/") != path.count("/"):
        return None
    depth = -1 if pattern.startswith("*") else pattern.count("/") + (not is_folder)
    return depth, len(_WILDCARD.sub("", pattern))


def _found(regex: str, path: str) -> bool:
    try:
        return re.search(regex, path) is not None
    except re.error:  # a patch may break a rule; that rule then claims no file
        return False
