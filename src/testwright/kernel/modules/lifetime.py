"""Whether a change bears on how a module is linked, loaded or unloaded."""

import re

from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change
from testwright.kernel.change.edits import Edit
from testwright.kernel.change.lexer import code_lines, identifiers
from testwright.kernel.modules.choosing import is_plain_bool
from testwright.kernel.options.source import Source
from testwright.kernel.routes.graph import find_routes
from testwright.kernel.survey.survey import Survey

_MOST_NEIGHBOURS = 80
# Code that was left out, and now is not, may call what is not exported.
_CONDITIONAL = re.compile(r"#|\bIS_(ENABLED|BUILTIN|REACHABLE|MODULE)")
# The call graph misses some callbacks that run when a module goes.
_TEARDOWN = re.compile(
    r"free|put|release|destr|regist|del|exit|fini|remove|clean|cancel|init|MODULE|module"
)


def runs_at_load(builder: Builder, change: Change, survey: Survey) -> bool:
    if not survey.setups.sides:
        return False
    head, facts = builder.source(change.revision.head), builder.options.machine.kernel

    def may_be_modular(file: str) -> bool:
        options = set(re.findall(r"\w+", change.file_conditions.get(file, "y"))) - {"y"}
        return not all(is_plain_bool(head, name, file, facts.source_arch) for name in options)

    starts = [
        (edit.file, edit.name)
        for edit, effect in zip(change.edits, survey.effects, strict=False)
        if edit.name and not effect.identical and may_be_modular(edit.file)
    ]
    if not starts:
        return False
    # A module's own files are enough, and they lie together.
    folders = {file.rpartition("/")[0] for file, _ in starts}
    conditional = {file for file, _ in starts}
    files = [
        path for path in head.listing if path.endswith(".c") and path.rpartition("/")[0] in folders
    ]
    searched = files if len(files) <= _MOST_NEIGHBOURS else conditional
    routes = find_routes(head, searched, starts, facts)
    return routes.at_load or routes.at_unload


def is_same_to_a_module(base: Source, edit: Edit) -> bool:
    """Whether an edit outside of loading and unloading can do neither any harm, nor the link.

    It must stay in a function, tear nothing down, and name only what that function named before.
    """
    if edit.language != "c" or edit.kind != "function" or not (edit.base.span and edit.head.span):
        return False
    first, last = edit.base.span
    before = "\n".join(code_lines(base.text(edit.base.file))[first - 1 : last])
    added = "\n".join(edit.head.text.values())
    changed = "\n".join([edit.name, *edit.base.text.values(), added])
    return (
        edit.base.file == edit.head.file
        and not _CONDITIONAL.search(before + added)
        and not _TEARDOWN.search(changed)
        and identifiers(added) <= identifiers(before)
    )
