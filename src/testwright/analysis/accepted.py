"""The file in which a tree's owner records the changes of behaviour that were meant."""

import hashlib
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from testwright.errors import UsageError
from testwright.records.check import Finding

FILE_NAME = "testwright-accepted.toml"
ACCEPTABLE = ("behaviour", "precondition", "warning", "static")


def finding_id(*identity: object) -> str:
    """Made from what changed, not from lines, commits or inputs, so that it survives a rebase."""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]


def accepted_ids(tree: Path) -> list[str]:
    return list(_read(tree / FILE_NAME))


def accept(tree: Path, finding: Finding) -> None:
    if finding.kind not in ACCEPTABLE:
        raise UsageError(
            f"finding {finding.id} is of the kind {finding.kind!r}, which cannot be accepted",
            "only a change of behaviour, a precondition, a warning or a static finding can",
        )
    file = tree / FILE_NAME
    document = _read(file)
    if finding.id not in document:
        fields = finding.model_dump(
            include={"title", "file", "input", "base", "head"}, exclude_none=True
        )
        document[finding.id] = fields
        try:
            file.write_text(tomlkit.dumps(document), encoding="utf-8")
        except OSError as error:
            raise UsageError(
                f"cannot write {file}: {error.strerror}", "make the tree writable"
            ) from None


def _read(file: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(file.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return tomlkit.document()
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise UsageError(f"cannot read {file}: {error}", "correct or delete it") from None
