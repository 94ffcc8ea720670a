"""The files in /proc, /sys and /dev behind which a function or a table stands."""

import re
from collections.abc import Iterator, Mapping

from testwright.kernel.change.lexer import identifiers
from testwright.kernel.routes.corpus import Corpus
from testwright.kernel.routes.entries import known_entries
from testwright.kernel.routes.mentions import Mention
from testwright.kernel.routes.pieces import Piece

# The name goes into a path and a glob, and the tree could say anything.
_NAME = r"\w[\w:+-]*(?:[./]\w[\w:+-]*)*"
_MEMBER = re.compile(rf'\.(\w+)\s*=\s*("{_NAME}"|[A-Z_]+\b)')
_FIRST_STRING = re.compile(rf'"{_NAME}"')
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_KNOWN_PARENTS = {"NULL": "/proc/", "net->proc_net": "/proc/net/"}


def path_of(mention: Mention, corpus: Corpus) -> str | None:
    """The file that is made where the name is mentioned."""
    entries, file = known_entries(), mention.piece.file
    callee, arguments = mention.receiver
    if (receiver := entries.receiver(callee)) and receiver.path:
        template = receiver.path
        # Macros take the name bare.
        if not mention.piece.runs:
            arguments = [f'"{each}"' if each.isidentifier() else each for each in arguments]
        if callee.startswith("proc_create") and arguments[2:] and arguments[2] in _KNOWN_PARENTS:
            template = _KNOWN_PARENTS[arguments[2]] + "{0}"
        values = {str(index): each for index, each in enumerate(arguments)}
        return _filled(template, values, file, corpus)
    if mention.piece.kind == "variable" and mention.piece.struct in entries.files:
        values = dict(_MEMBER.findall(mention.entry))
        values["0"] = next(iter(_FIRST_STRING.findall(mention.entry)), "")
        paths = (
            _filled(each, values, file, corpus) for each in entries.files[mention.piece.struct]
        )
        return next(filter(None, paths), None)
    return None


def tunables(function: Piece, corpus: Corpus) -> Iterator[str]:
    """The sysctls and module parameters whose variables a function names."""
    sysctl_files = set(corpus.files_with("procname"))
    has_parameters = "_param" in corpus.texts.get(function.file, "")
    for name in sorted(identifiers(function.text[function.body :])):
        files = sysctl_files.intersection(corpus.files_with(name)) if "_" in name else set()
        data = re.compile(rf"{name},(?<=[&. ]{name},)")
        files = {file for file in files if data.search(corpus.texts[file])}
        for piece, place in corpus.mentions(name, sorted(files | {function.file})):
            mention = Mention(piece, place, name)
            in_sysctl = piece.kind == "variable" and mention.member == "data"
            in_parameter = has_parameters and piece.kind == "invocation" and "_param" in piece.name
            is_variable = in_sysctl or (in_parameter and name in mention.receiver[1][:2])
            if is_variable and mention.after[:1] == "," and (path := path_of(mention, corpus)):
                yield path


def _filled(template: str, values: Mapping[str, str], file: str, corpus: Corpus) -> str | None:
    placeholder = _PLACEHOLDER.search(template)
    if not placeholder:
        return template
    value = values.get(placeholder[1], "")
    if value.isidentifier():
        for each in (file, *corpus.files_with(value)):
            if string := re.search(rf'define\s+{value}\s+("{_NAME}")', corpus.texts[each]):
                value = string[1]
                break
    return template.replace(placeholder[0], value[1:-1]) if _FIRST_STRING.fullmatch(value) else None
