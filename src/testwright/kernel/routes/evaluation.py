"""Has the compiler work out the integer constants of some headers.

Parsing the kernel's headers is what costs time, so all are compiled together. Those that fail
are put off to a later round, and one that fails at the head of a round is dropped.
"""

import io
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from testwright.errors import SubjectError
from testwright.kernel.build.workspace import BuildFailure, Workspace
from testwright.kernel.change.lexer import NESTING, identifiers, words_of
from testwright.kernel.routes.headers import is_private
from testwright.kernel.routes.preprocessed import MAIN_FILE, Name, Preprocessed, read_preprocessed

ByFile = dict[str, dict[str, int]]
# Many headers take these for granted.
_PRELUDE = ("<linux/kernel.h>", "<linux/socket.h>")
_MARK = "testwright_constant"
_EXPANSION = re.compile(rf"{_MARK} (\d+)\s(.*?){_MARK}", re.DOTALL)
_SECTION = ".testwright_constants"
_LITERAL = re.compile(
    r"\(?-?(0x[\da-f]{1,16}|0[0-7]{0,21}|[1-9]\d{0,17})u?l{0,2}\)?", re.IGNORECASE
)
_STATEMENT_ERROR = re.compile(r"^constants\.i:(\d+):.*\berror\b", re.MULTILINE)
_INCLUDE_ERROR = re.compile(
    rf"{re.escape(MAIN_FILE)}:(\d+):(?:\n(?:In file included from|\s+from).*)*\n?.*\berror\b"
)
_BUILT_IN = re.compile(r"_+(builtin_\w+|typeof_*|alignof_*|Alignof|Generic|attribute_*|signed_*)")


class _Failed(Exception):
    def __init__(self, lines: set[int], errors: str = "") -> None:
        self.errors = errors
        self.lines = lines
        """Those of the main file that include a header at fault."""


@dataclass(frozen=True)
class Evaluator:
    workspace: Workspace
    compiler: Sequence[str]
    wanted: Callable[[str], bool]
    """Whether the names of a file are of interest."""

    def evaluate(self, files: Sequence[str]) -> tuple[ByFile, list[str]]:
        """The values by defining file, and those of `files` that do not compile.

        Raises `SubjectError` if not even the headers that all others need do.
        """
        values: ByFile = {}
        group = list(files)
        later: list[str] = []
        dropped: list[str] = []
        while group:
            try:
                for file, found in self._together(group).items():
                    values[file] = found | values.get(file, {})
                group = []
            except _Failed as failure:
                numbered = enumerate(group, len(_PRELUDE) + 1)
                guilty = [file for line, file in numbered if line in failure.lines]
                if not guilty or min(failure.lines) <= len(_PRELUDE):
                    self._check_prelude()
                    guilty = group[1:] or group
                dropped += [file for file in guilty if file == group[0]]
                later += [file for file in guilty if file != group[0]]
                group = [file for file in group if file not in guilty]
            if not group:
                group, later = later, []
        return values, dropped

    def _check_prelude(self) -> None:
        try:
            self._values(self._preprocessed([]), ["0"])
        except _Failed as failure:
            why = BuildFailure(failure.errors).first_error
            raise SubjectError(f"the kernel's constants cannot be read: {why}") from None

    def _preprocessed(self, files: Sequence[str]) -> Preprocessed:
        output, errors = self._compile(MAIN_FILE, "".join(_includes(files)), "-E", "-dD")
        if errors:
            raise _Failed(set(map(int, _INCLUDE_ERROR.findall(errors))), errors)
        return read_preprocessed(output)

    def _together(self, files: Sequence[str]) -> ByFile:
        headers = self._preprocessed(files)
        # A private header says nothing if another has taken its include guard.
        numbered = enumerate(files[1:], len(_PRELUDE) + 2)
        silent = {n for n, file in numbered if is_private(file) and file not in headers.speaking}
        if silent:
            raise _Failed(silent)
        expansions = self._expansions(headers, _includes(files))
        integers = self._integers(headers, list(dict.fromkeys(expansions.values())))
        numbers = self._values(headers, integers)
        values: ByFile = {}
        for each, text in expansions.items():
            if text in numbers:
                values.setdefault(each.place.file, {})[each.name] = numbers[text]
        return values

    def _expansions(self, headers: Preprocessed, includes: Sequence[str]) -> dict[Name, str]:
        """The text of each name that could be an expression.

        It is taken right behind the name's own #include, where no later header has changed its
        meaning, or at the end if it needs a macro that comes later.
        """
        wanted = {file for file in headers.speaking if self.wanted(file)}
        names = [
            each
            for each in headers.names
            if each.place.file in wanted and not each.name.startswith("CONFIG_")
            if _is_whole(each.body)
        ]
        main = [[""], *([each] for each in includes), []]
        for index, each in enumerate(names):
            use = f"{_MARK} {index} {each.name} {_MARK}\n"
            main[each.place.owner].append(use)
            main[-1] += [] if _LITERAL.fullmatch(each.body) else [use]
        output, _ = self._compile(MAIN_FILE, "".join(map("".join, main)), "-E", "-P")
        # gcc takes long over each unknown word, as it looks for one that might have been meant.
        known = set(re.findall(r"\w+", "\n".join(headers.lines)))
        expansions: dict[Name, str] = {}
        for index, text in _EXPANSION.findall(output):
            name = names[int(index)]
            if name in expansions or not _is_whole(text):
                continue
            if all(map(_BUILT_IN.fullmatch, identifiers(text) - known)):
                expansions[name] = " ".join(text.split())
        return expansions

    def _integers(self, headers: Preprocessed, expressions: list[str]) -> list[str]:
        """Those that are integer constants. The headers themselves are checked on the way."""
        doubtful = [text for text in expressions if not _LITERAL.fullmatch(text)]
        # A function each, since an undeclared name is reported only once in a scope.
        checks = [
            f"void {_MARK}_{index}(void) {{ enum {{ {_MARK} = ({text}) }}; }}"
            for index, text in enumerate(doubtful)
        ]
        _, errors = self._compile("constants.i", "\n".join(headers.lines + checks), "-fsyntax-only")
        lines = {int(line) - 1 for line in _STATEMENT_ERROR.findall(errors)}
        if guilty := {headers.places[line].owner for line in lines if line < len(headers.lines)}:
            raise _Failed(guilty)
        bad = {text for line, text in enumerate(doubtful, len(headers.lines)) if line in lines}
        return [text for text in expressions if text not in bad]

    def _values(self, headers: Preprocessed, expressions: list[str]) -> dict[str, int]:
        while expressions:
            start = f'long long {_MARK}[] __attribute__((section("{_SECTION}"))) = {{'
            rows = [f"({text}), ({text}) < 0," for text in expressions]
            code = "\n".join([*headers.lines, start, *rows, "};\n"])
            _, errors = self._compile("constants.i", code, "-c", "-o", "constants.o")
            if not errors:
                built = io.BytesIO((self.workspace.build / "constants.o").read_bytes())
                section = ELFFile(built).get_section_by_name(_SECTION)
                pairs = struct.iter_unpack("<QQ", section.data() if section else b"")
                return {
                    text: value - (negative << 64)
                    for text, (value, negative) in zip(expressions, pairs, strict=False)
                }
            lines = set(map(int, _STATEMENT_ERROR.findall(errors)))
            numbered = enumerate(expressions, len(headers.lines) + 2)
            good = [text for line, text in numbered if line not in lines]
            if good == expressions:
                raise _Failed(set(), errors)
            expressions = good
        return {}

    def _compile(self, file: str, text: str, *flags: str) -> tuple[str, str]:
        """What the compiler printed, and its complaints if it failed."""
        (self.workspace.build / file).write_text(text)
        clang = "clang" in " ".join(self.compiler[:2])
        all_errors = ["-ferror-limit=0"] if clang else ["-fno-diagnostics-show-caret"]
        done = self.workspace.run(
            [*self.compiler, "-w", "-g0", "-fno-lto", *all_errors, *flags, file]
        )
        errors = (done.stderr.decode(errors="replace") or "failed") if done.returncode else ""
        return done.stdout.decode(errors="replace"), errors


def _includes(files: Sequence[str]) -> list[str]:
    return [f"#include {each}\n" for each in (*_PRELUDE, *(f'"../{file}"' for file in files))]


def _is_whole(text: str) -> bool:
    """Whether the text stays inside brackets that are put around it, whatever else is wrong."""
    if text.strip().replace("_", "").isalnum():
        return True
    open_brackets: list[str] = []
    words = words_of(text)
    for word in words:
        if NESTING.get(word) == 1:
            open_brackets.append(word)
        elif word in NESTING:
            if not open_brackets or open_brackets.pop() + word not in ("()", "[]", "{}"):
                return False
        elif word in "#'\"" or (word in ",;" and not open_brackets):
            return False
    return bool(words) and not open_brackets and words[0] != "{"
