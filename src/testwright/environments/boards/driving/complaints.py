"""Labgrid's errors in a few words, which are stored and shown to others."""

import re
import subprocess

_PASSWORD_IN_URL = re.compile(r"(?<=//)[^/\s]*@")


def described(error: BaseException) -> str:
    """Labgrid wraps the telling error in a general one."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, subprocess.CalledProcessError):  # its arguments may hold a password
        words = error.cmd.split() if isinstance(error.cmd, str) else error.cmd
        return f"{words[0]} ended with status {error.returncode}"
    text = " ".join(str(getattr(error, "msg", "") or error).split())
    text = re.sub(
        r"^HTTPS?ConnectionPool\(host='(.*?)', port=(\d+)\).*\[Errno -?\d+\] ([\w ]+).*",
        r"\1:\2: \3",
        text,
    )
    return _PASSWORD_IN_URL.sub("", text)[:500] or type(error).__name__
