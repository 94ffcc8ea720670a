"""Kernel log text, as a console, dmesg or the journal gives it."""

import re

# A kernel message can cut into a program's unfinished line, so a timestamp may come anywhere.
# One space follows each prefix; any more are the message's own indentation.
_PREFIX = re.compile(
    r"""
      .*? \[\ *\+?\d+\.\d{6}\] (?:\[\ *[TC]\d+\])? \ ?       # timestamp, and the caller's id
    | \[\ *[TC]\d+\] \ ?                                     # the caller's id alone
    | \w{3}\ +\d+\ \d\d:\d\d:\d\d\ \S+\ kernel: \ ?          # syslog
    | <\d>                                                   # log level
    """,
    re.VERBOSE,
)


def messages(log: str) -> list[str]:
    """The log's lines, without timestamps and line ends."""
    lines = (line.rstrip() for line in log.split("\n"))
    return [line[prefix.end() :] if (prefix := _PREFIX.match(line)) else line for line in lines]
