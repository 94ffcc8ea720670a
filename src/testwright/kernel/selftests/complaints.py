"""Picks the line that says why a program did not build."""

import re

_ERROR = re.compile(r"error:|undefined reference|cannot find|No rule|not found|No such file")


def first_error(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines() or ["it gave no reason"]
    # Indented lines quote the source.
    errors = (line for line in lines if not line.startswith(" ") and _ERROR.search(line))
    return next(errors, lines[-1]).strip()
