"""Uses of a pointer after the end of what it points to."""

import re
from collections.abc import Iterator

from testwright.kernel.scan.amounts import shown
from testwright.kernel.scan.sites import Alarm, Place

# These look at a pointer's value alone.
_HARMLESS = re.compile(r"(?i).*(print|dbg|debug|log|trace|warn|err|info|likely|assert).*")
# These puts unload a processor or let a device sleep.
_NO_REFERENCE = re.compile(r"vcpu|pm_runtime")
_COUNTS_DOWN = re.compile(r"put|_dec|free")
_UNLINKS = re.compile(r"h?list_(del|move)|swap")
_RULES = {"freed": "freed", "handed-over": "handed-over", "put": "after-put"}
_ENDINGS = {
    "freed": "freed it",
    "handed-over": "took it over",
    "put": "dropped its reference",
}


def alarms_at(place: Place) -> Iterator[Alarm]:
    site, facts = place.site, place.site.fields
    pointer, how = shown(site.words("pointer")), facts.get("how", "")
    if how == "put" and not _drops_a_reference(facts["by"], place):
        return
    if site.kind == "managed":
        message = f"{pointer} is freed, and will be again, since {facts['by']}() allocated it"
        yield Alarm("double-free/managed", site.line, message, "free")
    elif site.kind == "walk" and how == "freed":
        message = f"{facts['loop']}() reads {pointer} again after {facts['by']}() has freed it"
        yield Alarm("use-after-free/list-walk", site.line, message, "read")
    elif site.kind == "listed" and how == "freed" and not _ever_unlinks(place):
        message = f"{pointer} is freed while it is still on a list"
        yield Alarm("use-after-free/still-listed", site.line, message)
    elif site.kind in ("twice", "touched", "passed"):
        ended = f"after {facts['by']}() {_ENDINGS[how]} on line {facts['at']}"
        if site.kind == "twice" and how != "put":
            yield Alarm("double-free/twice", site.line, f"{pointer} is freed {ended}", "free")
        elif site.kind == "twice":
            yield Alarm("double-free/put-twice", site.line, f"{pointer} is put {ended}", "free")
        elif site.kind == "touched" or not _HARMLESS.fullmatch(facts["to"]):
            stores = re.match(rf"\*?{re.escape(pointer)}\S* [-+|&]?= ", shown(place.step.words))
            yield Alarm(
                f"use-after-free/{_RULES[how]}",
                site.line,
                f"{pointer} is used {ended}",
                "write" if stores else "read" if site.kind == "touched" else "unknown",
            )


def _drops_a_reference(name: str, place: Place) -> bool:
    """As far as can be told."""
    bodies = [each.code for each in place.outline.functions if each.name == name]
    return not _NO_REFERENCE.search(name) and all(
        _COUNTS_DOWN.search(body.partition("{")[2]) for body in bodies
    )


def _ever_unlinks(place: Place) -> bool:
    """Then a flag, which a path knows nothing of, usually decides."""
    return any(_UNLINKS.match(word) for step in place.before for word in step.words)
