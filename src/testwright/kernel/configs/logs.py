"""The warnings and errors in the log of a build."""

from collections.abc import Mapping

from testwright.analysis.accepted import finding_id
from testwright.kernel.configs.building import Built
from testwright.kernel.diagnostics import Diagnostic, parse_diagnostics
from testwright.records.check import Finding


def warnings_of(built: Built, moved: Mapping[str, str]) -> list[Diagnostic]:
    return [
        each.model_copy(update={"file": moved.get(each.file or "", each.file)})
        for each in parse_diagnostics(built.log)
        if each.severity == "warning"
    ]


def errors_of(built: Built) -> list[Finding]:
    """In an order that does not depend on which job of make ended first."""
    if not built.failed:
        return []
    errors = [each for each in parse_diagnostics(built.log) if each.severity == "error"]
    if not errors:
        last = built.log.strip().rpartition("\n")[2] or "make failed"
        nowhere = dict.fromkeys(("file", "line", "function"))
        errors = [Diagnostic(severity="error", message=last, text=built.log[-2000:], **nowhere)]
    return [
        Finding(
            id=finding_id("build", error.message, error.function),
            kind="build",
            verdict="regression",
            title=error.message,
            detail=error.text,
            **error.model_dump(include={"file", "line", "function"}),
        )
        for error in sorted(errors, key=lambda each: (not each.file, each.file or ""))
    ]
