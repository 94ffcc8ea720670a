"""The ioctl commands around a change, and what each takes, as the compiler sees them."""

import io
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2
import structlog
from elftools.elf.elffile import ELFFile

from testwright.kernel.build.builder import Builder
from testwright.kernel.build.recipe import Recipe, digest
from testwright.kernel.build.workspace import Workspace
from testwright.kernel.change.lexer import identifiers
from testwright.kernel.change.outline import Outline
from testwright.kernel.generate.ctype import CType
from testwright.kernel.programs.library import Library
from testwright.kernel.routes.mentions import commands_in
from testwright.kernel.routes.pieces import Piece, Pieces
from testwright.kernel.survey.dwarf import DebugInfo
from testwright.kernel.survey.units import Unit, built_units

log = structlog.get_logger()

_MOST_FILES, _MOST_COMMANDS, _MOST_SHAPES = 3, 120, 3
_FARTHEST_DISPATCHER, _DEEPEST_HANDLER = 5, 2
_SECTION, _ROW = ".testwright_commands", struct.Struct("<Q1016s")
_SIZE_OF = re.compile(r"sizeof\s*\(\s*(?:struct|union)\s+(\w+)")
_USER_POINTER = re.compile(r"\b(?:struct|union)\s+(\w+)\s+__user\b")
_NEXT_CASE = r"(?<!fallthrough;)\n[ \t]*(?:case\b|default\s*:)"
_COPIED = re.compile(r"copy_(?:struct_)?from_user\w*\s*\(\s*&?(\w+)")


@dataclass(frozen=True)
class Command:
    name: str
    number: int
    shapes: tuple[CType, ...]
    """What its argument may point to, the likeliest first. Empty if the source names no struct."""
    on_the_way: bool
    """Whether it leads to the change. The others may set up what that needs."""


def read_commands(
    builder: Builder, library: Library, recipe: Recipe, start: Recipe, files: Sequence[str]
) -> list[Command]:
    """`files` are the changed ones, and `builder.objects` must have been run for `start`."""
    source = builder.source(recipe.source)
    on_the_way = [name for call, name in library.routes.requests if call == "ioctl"]
    near = [file for file, _, hops in library.routes.functions if hops <= _FARTHEST_DISPATCHER]
    handlers: dict[str, dict[str, str]] = {}
    for file in dict.fromkeys([*files, *near * bool(on_the_way)]):
        if file.endswith(".c") and file in source and len(handlers) < _MOST_FILES:
            found = handlers_in(file, source.text(file))
            if found and (file in files or found.keys() & on_the_way):
                handlers[file] = found
    if not handlers:
        return []
    commands: dict[str, Command] = {}
    for file, built in _compiled(builder, recipe, start, handlers).items():
        for command in commands_of(built, handlers[file], library.constants.values, on_the_way):
            commands.setdefault(command.name, command)
    return sorted(commands.values(), key=lambda each: not each.on_the_way)[:_MOST_COMMANDS]


def handlers_in(file: str, text: str) -> dict[str, str]:
    """For each command that the file's ioctl functions know, the code that carries it out."""
    if not re.search("ioctl", text, re.IGNORECASE):
        return {}
    pieces = Pieces(file, text)
    functions = {
        each.name: piece for each in Outline(text).functions for piece in pieces.defining(each.name)
    }

    def with_callees(code: str) -> list[Piece]:
        found: list[Piece] = []
        for _ in range(_DEEPEST_HANDLER):
            new = [functions[name] for name in sorted(identifiers(code) & functions.keys())]
            found += [each for each in new if each not in found]
            code = "\n".join(each.text for each in new)
        return found

    entries = re.findall(r"\.\w*ioctl\s*=\s*(\w+)", text) + [n for n in functions if "ioctl" in n]
    handlers: dict[str, str] = {}
    for piece in with_callees(" ".join(entries)):
        for name in commands_in(piece):
            # Labels that follow one another share their code.
            case = rf"\b{name}\b(?:\s*:\s*case\s+\w+)*(.*?)(?={_NEXT_CASE}|\Z)"
            own = "\n".join(re.findall(case, piece.text[piece.body :], re.DOTALL)[:2])
            called = [each.text for each in with_callees(own) if each is not piece]
            # What the function copies before it looks at the command comes last.
            shared = re.split(r"\bswitch\b", piece.text)[0]
            code = "\n".join([own, *called, shared])
            handlers[name] = f"{handlers.get(name, '')}\n{code}"
    return handlers


def structs_taken(code: str) -> list[str]:
    """The tags of those that the code copies from user space."""
    copied = (
        re.search(rf"\b(?:struct|union)\s+(\w+)\s+(?:\*?\s*\w+\s*,\s*)*\*?\s*{variable}\b", code)
        for variable in _COPIED.findall(code)
    )
    tags = [declaration[1] for declaration in copied if declaration]
    return list(dict.fromkeys(tags + _USER_POINTER.findall(code)))


def table_of(names: Iterable[str]) -> str:
    """C that records the value of each macro, and what it expands to."""
    template = resources.files(__package__).joinpath("commands.c.j2").read_text()
    table: str = jinja2.Template(template).render(names=names, section=_SECTION, room=_ROW.size - 8)
    return table


def commands_of(
    built: bytes,
    handlers: Mapping[str, str],
    constants: Mapping[str, int],
    on_the_way: Collection[str],
) -> Iterator[Command]:
    """`built` is the file with its `table_of`, or is empty if that does not compile."""
    section = built and ELFFile(io.BytesIO(built)).get_section_by_name(_SECTION)
    rows = list(_ROW.iter_unpack(section.data())) if section else [(0, b"")] * len(handlers)
    types = DebugInfo(built)
    for (name, code), (number, text) in zip(handlers.items(), rows, strict=False):
        # An enum's value is no macro.
        if number := (number or constants.get(name, 0)) & 0xFFFFFFFF:
            tags = _SIZE_OF.findall(text.decode(errors="replace")) or structs_taken(code)
            shapes = filter(None, map(types.tagged, dict.fromkeys(tags))) if built else ()
            yield Command(name, number, tuple(shapes)[:_MOST_SHAPES], name in on_the_way)


def _compiled(
    builder: Builder, recipe: Recipe, start: Recipe, handlers: Mapping[str, Mapping[str, str]]
) -> dict[str, bytes]:
    """The files themselves are compiled, since they may keep commands and structs to themselves."""
    texts = {file: f'#include "../{file}"\n{table_of(each)}' for file, each in handlers.items()}
    key = digest(builder.toolchain, recipe.source.tree_id, recipe.config, texts)
    with builder.context.cache.entry("ioctls", key) as entry:
        if not (entry / "done").exists():
            with builder.objects_folder(start) as objects:
                units = built_units(objects, [], builder.context.settings.sandbox)
            with builder.workspace(recipe, start=start) as workspace:
                for file in texts.keys() & units.keys():
                    (entry / digest(file)).write_bytes(_object(workspace, units[file], texts[file]))
            (entry / "done").touch()
        kept = {file: entry / digest(file) for file in texts}
        return {file: path.read_bytes() if path.exists() else b"" for file, path in kept.items()}


def _object(workspace: Workspace, unit: Unit, text: str) -> bytes:
    compiler = [word for word in unit.compiler if not word.startswith(("-fsanitize", "-fasan"))]
    flags = ["-w", "-c", "-gdwarf-4", "-gz=none", "-fno-lto", "-o", "commands.o", "commands.c"]
    source, built = workspace.build / "commands.c", workspace.build / "commands.o"
    # The subject's build has had the folder, and may have linked either to a file of the host.
    source.unlink(missing_ok=True)
    source.write_text(text)
    done = workspace.run([*compiler, *flags])
    if done.returncode:
        log.info("the commands do not compile", unit=unit.source, output=done.stderr[:600])
    is_sound = not done.returncode and built.is_file() and not built.is_symlink()
    return built.read_bytes() if is_sound else b""
