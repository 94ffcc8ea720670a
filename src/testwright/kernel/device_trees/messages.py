"""Reads what the preprocessor and dtc say of a device tree."""

import posixpath
import re

from testwright.kernel.device_trees.sources import BINDINGS, PREFIXES
from testwright.kernel.diagnostics import Diagnostic, parse_diagnostics

_PLACE = r"(?P<file>\S+?):(?P<line>\d+)\.[\d.-]+:?"
_MESSAGES = re.compile(
    rf"^(?:(?P<lead>Error|Lexical error|FATAL ERROR): )?{_PLACE} "
    r"(?:(?P<level>Warning|ERROR) (?=\())?(?P<message>.*)",
    re.MULTILINE,
)


def read_messages(output: str) -> list[Diagnostic]:
    output = output.replace(f"{PREFIXES}/dt-bindings/", BINDINGS)
    output = re.sub(rf"{PREFIXES}/(\w+)/", r"arch/\1/boot/dts/", output)
    own = [
        Diagnostic(
            severity="warning" if found["level"] == "Warning" else "error",
            file=posixpath.normpath(found["file"]),
            line=int(found["line"]),
            function=None,
            message=found["message"],
            text=found[0],
        )
        for found in _MESSAGES.finditer(output)
        if found["lead"] or found["level"]
    ]
    return list(dict.fromkeys(own + parse_diagnostics(output)))
