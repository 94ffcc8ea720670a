"""Compiles one unit by itself, in the ways that tell what is in it."""

import functools
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import structlog

from testwright.errors import InfrastructureError
from testwright.kernel.build.workspace import BuildFailure, Workspace
from testwright.kernel.change import guards
from testwright.kernel.change.lexer import split_arguments
from testwright.kernel.change.outline import Definition, Outline
from testwright.kernel.generate.mining import Constants
from testwright.kernel.generate.thunks import macro_argument_types, macro_name, macro_wrapper
from testwright.kernel.survey.dwarf import DebugInfo
from testwright.kernel.survey.fingerprint import Fingerprint, fingerprint
from testwright.kernel.survey.units import Unit

log = structlog.get_logger()

# Sanitizers and __LINE__ put line numbers into the code, which any added line would change.
_COMPARABLE = [
    *("-gdwarf-4", "-gz=none", "-ffunction-sections", "-fdata-sections", "-fno-lto"),
    "-Wno-builtin-macro-redefined",
]
_NO_LINE_NUMBERS = "-D__LINE__=1"
_ONLY_INTEGERS = ["-Werror=int-conversion", "-Werror=int-to-pointer-cast"]
_MARKER = re.compile(r'^# (\d+) "([^"]*)".*\n', re.MULTILINE)
_MOST_MACROS = 6


@dataclass
class Probe:
    unit: Unit
    outlines: Mapping[str, Outline]
    """Of the unit's source and of the changed files that it includes."""
    warnings: str = ""
    preprocessed: dict[str, list[tuple[int, str]]] = field(default_factory=dict)
    """By file, each stretch of the preprocessor's output with the line at which it starts."""
    code: Fingerprint = field(default_factory=lambda: Fingerprint({}, {}, {}))
    debug_info: DebugInfo | None = None
    macros: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each macro that takes and gives integers, its code's digest by argument type."""
    _disabled: dict[str, list[guards.Branch]] = field(default_factory=dict)

    def disabled_by(self, file: str, line: int) -> guards.Branch | None:
        """The branch of an #if that kept the compiler from a line."""
        if file not in self._disabled:
            seen = {
                start + index
                for start, text in self.preprocessed.get(file, [])
                for index, code in enumerate(text.split("\n"))
                if code.strip()
            }
            lines = self.outlines[file].lines
            self._disabled[file] = [
                branch
                for branch in guards.branches(lines)
                if seen.isdisjoint(range(branch.first, branch.last + 1))
            ]
        return next(iter(guards.enclosing(self._disabled[file], line)), None)

    def definitions(self, *kinds: str) -> list[tuple[str, Definition]]:
        """Those that the compiler saw, with their files."""
        return [each for each in self._compiled if each[1].kind in kinds]

    @functools.cached_property
    def _compiled(self) -> list[tuple[str, Definition]]:
        return [
            (file, definition)
            for file, outline in self.outlines.items()
            for definition in outline.definitions
            if not self.disabled_by(file, definition.last)
        ]

    def with_users(self, names: Iterable[str], *kinds: str) -> set[str]:
        """The names, and those of all definitions of these kinds that lead to one of them."""
        found, candidates = set(names), [each for _, each in self.definitions(*kinds)]
        while users := {n for c in candidates if c.mentions & found for n in c.names} - found:
            found |= users
        return found

    @functools.cached_property
    def constants(self) -> Constants:
        text = "".join(text for each in self.preprocessed.values() for _, text in each)
        return Constants(dict(re.findall(r"^#define (\w+) (.+)", text, re.MULTILINE)))

    def defines_macro(self, name: str) -> bool:
        stretches = (text for each in self.preprocessed.values() for _, text in each)
        return any(f"#define {name}(" in text for text in stretches)

    def header_declaring(self, name: str) -> str | None:
        """As it stands in an #include, if a public header declares the function."""
        prototype = re.compile(rf"^[^#\s].*\b{name}\s*\(|^{name}\s*\(", re.MULTILINE)
        for file, stretches in self.preprocessed.items():
            if file.startswith("include/") and any(
                name in text and prototype.search(text) for _, text in stretches
            ):
                return file.removeprefix("include/")
        return None


def probe_unit(
    workspace: Workspace,
    unit: Unit,
    outlines: Mapping[str, Outline],
    changed_names: set[str],
    preamble: str = "",
) -> Probe:
    """Raises `BuildFailure` if the unit does not compile. `preamble` goes after its source."""
    result = Probe(unit, outlines)
    text = f'#include "../{unit.source}"\n{preamble}\n'

    compiler = [word for word in unit.compiler if not word.startswith(("-fsanitize", "-fasan"))]

    def compile_(appendix: str, flags: Sequence[str]) -> bytes | None:
        (workspace.build / "probe.c").write_text(text + appendix)
        command = unit.compiler if "-E" in flags else compiler
        done = workspace.run([*command, *flags, "-o", "probe.out", "probe.c"])
        if done.returncode:
            log.info("a probe does not compile", unit=unit.source, output=done.stderr[:600])
            return None
        return (workspace.build / "probe.out").read_bytes()

    def comparable(appendices: Sequence[str]) -> bytes | None:
        for line_numbers in ([_NO_LINE_NUMBERS], []):
            for appendix in dict.fromkeys(appendices):
                if built := compile_(appendix, ["-c", *_COMPARABLE, *line_numbers]):
                    return built
        return None

    (workspace.build / "probe.c").write_text(text)
    (workspace.build / unit.object).parent.mkdir(parents=True, exist_ok=True)
    as_built = (
        [*unit.compiler, "-fsyntax-only", "probe.c"] if preamble else ["sh", "-ec", unit.command]
    )
    done = workspace.run(as_built)
    result.warnings = done.stderr.decode(errors="replace")
    if done.returncode:
        raise BuildFailure(result.warnings)
    result.preprocessed = by_file(
        (compile_("", ["-E", "-dD", "-dI"]) or b"").decode(errors="replace")
    )
    result.outlines = {file: each for file, each in outlines.items() if file in result.preprocessed}

    # Taking its address gives each function code of its own, and a signature. Some cannot be
    # compiled out of line, since they need constant arguments.
    functions = _functions_of_interest(result, changed_names)
    tiers = [
        [each for each in functions if not re.search(unwanted, each.head)]
        for unwanted in (r"^$", r"\b__always_inline\b", r"inline\b", "")
    ]
    built = comparable([_anchors(tier) for tier in tiers])
    if not built or not result.outlines:
        raise InfrastructureError(
            f"{unit.source} compiles in the kernel, but not by itself", "see the run's log for why"
        )
    result.code, result.debug_info = fingerprint(built), DebugInfo(built)

    macros = [each for _, each in result.definitions("macro") if each.name in changed_names]
    for macro in [each for each in macros if each.head and "..." not in each.head][:_MOST_MACROS]:
        parameters = split_arguments(macro.head, 0)
        types = macro_argument_types(macro.code)
        wrappers = "".join(macro_wrapper(macro.name, parameters, each) for each in types)
        flags = ["-c", *_COMPARABLE, _NO_LINE_NUMBERS, *_ONLY_INTEGERS]
        # gcc would turn a wrapper into a jump to its twin, which hides its code.
        flags += ["-fno-ipa-icf"] * ("clang" not in " ".join(compiler[:2]))
        if parameters and "##" not in macro.code and (built := compile_(wrappers, flags)):
            code = fingerprint(built).functions
            result.macros[macro.name] = {
                each: code.get(macro_name(macro.name, each), "") for each in types
            }
    return result


def _functions_of_interest(result: Probe, changed_names: set[str]) -> list[Definition]:
    """All of the unit's own, and those of headers that use anything changed."""
    names = result.with_users(changed_names, "function", "macro")
    return [
        each
        for file, each in result.definitions("function")
        if each.plain_function and (file.endswith(".c") or each.name in names)
    ]


def _anchors(functions: Sequence[Definition]) -> str:
    addresses = "".join(f"\t(void *){each.name},\n" for each in functions)
    return f'void *testwright_anchors[] __section(".testwright_anchors") = {{\n{addresses}}};\n'


def by_file(output: str) -> dict[str, list[tuple[int, str]]]:
    parts = _MARKER.split(output)
    stretches: dict[str, list[tuple[int, str]]] = {}
    for line, file, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = posixpath.normpath(file).removeprefix("../")
        stretches.setdefault(path, []).append((int(line), text))
    return stretches
