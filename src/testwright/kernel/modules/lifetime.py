"""Whether a change is to what a module does when it is loaded or unloaded."""

from testwright.kernel.build.builder import Builder
from testwright.kernel.change.analysis import Change
from testwright.kernel.routes.graph import find_routes
from testwright.kernel.survey.survey import Survey

_MOST_NEIGHBOURS = 80


def runs_at_load(builder: Builder, change: Change, survey: Survey) -> bool:
    starts = [
        (edit.file, edit.name)
        for edit, effect in zip(change.edits, survey.effects, strict=False)
        if edit.name and not effect.identical and change.file_conditions.get(edit.file, "y") != "y"
    ]
    if not starts:
        return False
    head = builder.source(change.revision.head)
    # A module's own files are enough, and they lie together.
    folders = {file.rpartition("/")[0] for file, _ in starts}
    conditional = {file for file, _ in starts}
    files = [
        path for path in head.listing if path.endswith(".c") and path.rpartition("/")[0] in folders
    ]
    routes = find_routes(head, files if len(files) <= _MOST_NEIGHBOURS else conditional, starts)
    return routes.at_load or routes.at_unload
