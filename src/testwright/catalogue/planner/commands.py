"""The rules for commands, in the sandbox, a container or a guest, and for the run's files."""

import shlex
from typing import Any

from testwright.catalogue.planner import kernel
from testwright.catalogue.planner.draft import Draft
from testwright.catalogue.planner.kernel_phrases import read
from testwright.catalogue.planner.text import (
    QUOTED,
    NotUnderstood,
    anywhere,
    filled,
    first_of,
    literal,
    reveal,
    starting,
    whole,
)

_RUN = r"(?:run|execute|exec)(?: (?:the|this|a))?(?: (?:shell )?command)?:?"
_COMMAND = rf"(?P<command>{QUOTED})"
_IN = r"(?:in|inside|on|using|with)"
_IMAGE = rf"(?P<image>{QUOTED}|\w[\w./:@-]*)"
_CONTAINER = r"(?:docker |podman )?(?:container|image)"
_IN_SANDBOX = (
    rf"{_RUN} {_COMMAND}(?: {_IN} (?:a |the )?(?:shell|sandbox|workspace|terminal))?",
    rf"(?:shell|sh):? {_COMMAND}",
)
_IN_CONTAINER = (
    rf"{_RUN} {_COMMAND} {_IN} (?:an? |the )?{_CONTAINER} "
    rf"(?:(?:of|from|with|using) (?:the )?(?:image )?|image )?{_IMAGE}",
    rf"{_RUN} {_COMMAND} {_IN} (?:an? |the )?(?!(?:an?|the|docker|podman) ){_IMAGE} {_CONTAINER}",
)
_GUEST = r"(?:an? |the )?(?:qemu |kernel )?(?:guest|vm|virtual machine|qemu|kernel)"
_BOOTED = r"(?: (?:built|booted|running|booting))?"
_IN_GUEST = (
    rf"boot (?:{_GUEST} )?(?P<where>(?:(?! and ).)+) and {_RUN} (?P<command>.+?)(?: in it| there)?",
    rf"{_RUN} (?P<command>.+?) {_IN} {_GUEST}{_BOOTED}(?: (?P<where>.+))?",
    rf"{_RUN} {_COMMAND} (?P<where>(?:on|against) .+)",
)
# Words that are more likely English than the arguments of a program.
_PROSE = (
    r"^(?:the|an?|my|all|some|it|that|this|tests?|every\w*|k?selftests?|kunit)\b"
    r"|\b(?:and|or|but|if|unless|not|as|with|without|for|twice|times|again|until|after|before)\b"
)
_FILE = rf"(?:(?:the |a )?(?:new )?file (?:called |named )?)?(?P<path>{QUOTED}|\S*\w\.\w+|it)"
_CONTENT = rf"(?:the (?:text|content) )?(?P<content>{QUOTED}|the (?:result|answer|verdict)|it|that)"
_FILES = (
    ("write", rf"(?:write|save|put|store) {_CONTENT} (?:to|in|into) {_FILE}"),
    ("write", rf"(?:create|write|make) {_FILE} (?:with|containing)(?: content)? {_CONTENT}"),
    ("read", rf"(?:read|cat|print|show(?: me)?) (?:the contents? of )?{_FILE}(?: back)?"),
    ("delete", rf"(?:delete|remove) {_FILE}"),
    ("list", r"(?:list|show(?: me)?) (?:all )?(?:the )?files(?: in the workspace)?"),
)


def understand(clause: str, draft: Draft) -> bool:
    reasoning = reveal(clause)
    if match := first_of(_IN_SANDBOX, clause):
        draft.add("shell", {"command": literal(match["command"])}, reasoning)
    elif match := first_of(_IN_CONTAINER, clause):
        given = {"image": literal(match["image"]), "command": _words(match["command"])}
        draft.add("container", given, reasoning)
    elif match := first_of(_IN_GUEST, clause):
        if starting(r"(?:tests?|checks?|stress|fuzz|coverage) (?!-)", f"{match['command']} "):
            return False
        reading = read(clause, match["where"] or "")
        if reading.aims:
            return False
        if "budget" in reading.given:
            reading.given["timeout"] = reading.given.pop("budget")
        given = kernel.arguments(reading, "kernel_run", draft)
        draft.add("kernel_run", given | {"command": _words(match["command"])}, reasoning)
    elif request := _file_request(clause, draft):
        draft.add("filesystem", request, reasoning)
    else:
        return False
    return True


def _words(command: str) -> list[str]:
    """A program and its arguments; or a shell, if the line needs one."""
    if not whole(QUOTED, command) and anywhere(_PROSE, command):
        raise NotUnderstood(command, "quote it, if all of it is the command")
    line = literal(command)
    if anywhere(r"[|&;<>$*?`(){}\[\n~#]|^\s*\w+=", line):
        return ["sh", "-c", line]
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise NotUnderstood(command, str(error).lower()) from None
    if not words:
        raise NotUnderstood(command, "the command is empty")
    return words


def _file_request(clause: str, draft: Draft) -> dict[str, Any] | None:
    for action, pattern in _FILES:
        if not (match := whole(pattern, clause)):
            continue
        given: dict[str, Any] = {"action": action}
        if path := match.groupdict().get("path"):
            if path.lower() == "it" and (draft.topic != "file" or not draft.file):
                return None
            given["path"] = draft.file if path.lower() == "it" else literal(path)
        if content := match.groupdict().get("content"):
            if whole(QUOTED, content):
                given["content"] = literal(content)
            elif draft.result is None:
                raise NotUnderstood(content, "no step before it has given a number or a verdict")
            else:
                given["content"] = filled(["", ""], draft.result)
        return given
    return None
