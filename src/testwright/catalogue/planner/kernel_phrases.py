"""Reads a request about a kernel phrase by phrase, in any order, and leaves no word unread."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from testwright.catalogue.planner.numbers import COUNT, with_digits
from testwright.catalogue.planner.text import FLAGS, QUOTED, NotUnderstood, literal, starting

PATCH_FILE = r"\.(?:patch|diff|mbox|mbx|eml)$"
_WORD = r"[^ ]*[^ ,]"
_PATH = rf"(?:{QUOTED}|~|\.\.?|(?=[^ ]*[/.]){_WORD})"
_REVISION = r"\w[\w./~^@{}-]*"
_OUR = r"(?:(?:my|the|our|this|these|all(?: my| the)?) )?"
_TREE = r"(?:(?:linux )?kernel(?: source)?(?: tree)?|(?:source )?tree|repo(?:sitory)?|checkout)"
_FOLDER = rf"(?:{_TREE}|folder|directory)"
_AT = r"(?:in|inside|on top of|on|onto|at|to|against|using|under|from|of|for|with)"
_TROUBLE = (
    r"(?:any |a |new )?(?:regressions?|bugs?|problems?|issues?|crash(?:es)?|breakage|errors?)"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600}


@dataclass
class Reading:
    clause: str
    aims: set[str] = field(default_factory=set)
    given: dict[str, Any] = field(default_factory=dict)
    """The tool's input, as far as the phrases state it outright."""
    places: list[tuple[str, str]] = field(default_factory=list)
    """Words that may be a tree, a patch, a file or a commit, each after its preposition."""
    uncommitted: bool = False
    refers_back: bool = False

    def state(self, **values: Any) -> None:
        for name, value in values.items():
            if self.given.setdefault(name, value) != value:
                raise NotUnderstood(self.clause, f"it gives more than one {name}")


Effect = Callable[[Reading, re.Match[str]], object]


def _aim(*aims: str) -> Effect:
    return lambda reading, _: reading.aims.update(aims)


def _stating(**values: Any) -> Effect:
    return lambda reading, _: reading.state(**values)


def _setting(name: str) -> Effect:
    return lambda reading, _: setattr(reading, name, True)


def _named(reading: Reading, match: re.Match[str]) -> None:
    reading.state(**{name: literal(word) for name, word in match.groupdict().items() if word})


def _last_commits(reading: Reading, match: re.Match[str]) -> None:
    reading.state(base=f"HEAD~{with_digits(match[1] or '1')}", head="HEAD")


def _budget(reading: Reading, match: re.Match[str]) -> None:
    words = match["amount"].lower().strip(" -")
    amount = {"half an": 0.5, "half a": 0.5, "an": 1, "a": 1}.get(words)
    seconds = (amount or float(with_digits(words))) * _SECONDS[match["unit"][0].lower()]
    reading.state(budget=seconds)


def _fill(reading: Reading, _match: re.Match[str]) -> None:
    reading.aims.add("coverage")
    reading.state(fill=True)


def _touches(reading: Reading, _match: re.Match[str]) -> None:
    """Only as the end of "what does it touch"."""
    if not starting("what ", reading.clause):
        raise NotUnderstood(reading.clause)


def _detector(reading: Reading, match: re.Match[str]) -> None:
    reading.given.setdefault("detectors", []).append(match[1].lower())


def _place(reading: Reading, match: re.Match[str]) -> None:
    reading.places.append(((match[1] or "").lower(), literal(match[2])))


# The first that fits is taken.
_PHRASES: tuple[tuple[str, Effect], ...] = (
    (r"(?:(?:run|do) (?:a )?)?(?:stress(?:[- ]?tests?)?|hammer|torture)", _aim("stress")),
    (r"fuzz(?:[- ]?test)?", _aim("fuzz")),
    (
        r"(?:(?:measure|check|test|get|show(?: me)?|report|run|compute|calculate|give me"
        r"|what(?:'?s| is)) )?"
        r"(?:the |a )?(?:(?:test|code|line) )?coverage(?: report)?"
        r"|(?:(?:check )?how (?:well|much)(?: of| is)?(?=.* (?:covered|tested)\b))"
        r"|(?:is |are )?covered(?: by (?:the )?tests)?",
        _aim("coverage"),
    ),
    (r"(?:fill(?: in|ing)?|(?:generate|write) tests for) (?:the |its )?(?:coverage )?gaps", _fill),
    (r"(?:with|using) (?:the )?agents|(?:run|use|have) the agents", _aim("agents")),
    (r"analy[sz]e|what (?:does|do|would)(?= .+ (?:touch|affect)\b)", _aim("analyze")),
    (r"touch|affect", _touches),
    (r"(?:generate|write)(?: some)?(?: tests)?", _aim("generate")),
    (r"validate(?: them| the tests)?", _aim("validate")),
    (
        r"(?:(?:re-?)?(?:run|do) (?:an? |the )?)?(?:kernel |regression[- ])?"
        r"(?:re-?)?(?:checks?|tests?)"
        rf"|verify|try(?: out)?|(?:look|search) for {_TROUBLE}|(?:for|find) {_TROUBLE}"
        r"|breaks? (?:anything|something|the (?:build|kernel))|(?:breaks?|regress(?:es)?)"
        rf"(?= {_AT} | [~./]|$)|(?:causes?|introduces?|has|have) {_TROUBLE}"
        r"|(?:is )?(?:safe|ok|okay)(?: to (?:apply|merge))?",
        _aim("check"),
    ),
    (
        r"(?:(?:for|in|within|spending|spend|with(?: a)?(?: time)?(?: (?:budget|limit)(?: of)?)?"
        r"|budget) )(?:(?:at most|up to|about|no more than) )?"
        rf"(?P<amount>half an? |an? |(?:\d{{1,9}}\.\d+|{COUNT})[ -]?)"
        r"(?P<unit>s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)(?: budget)?",
        _budget,
    ),
    (
        r"(?:each|every) (?:commit|patch)(?: separately)?|(?:commit by commit|patch by patch)"
        r"|one (?:by one|(?:commit |patch )?at a time)|separately|individually|each(?= of )",
        _stating(each_commit=True),
    ),
    (
        rf"(?:{_AT} )?{_OUR}(?:last|latest|newest|most recent|top)"
        rf"(?: ({COUNT}) commits?| commit)",
        _last_commits,
    ),
    (
        rf"(?:{_AT} )?{_OUR}(?:(?:uncommitted|local|current|pending) (?:work|changes?|edits)"
        r"|what i(?:'ve| have)? changed|working (?:tree|copy)(?: changes)?"
        r"|(?<=my )(?:work|changes|edits)(?! since))",
        _setting("uncommitted"),
    ),
    (
        rf"(?:{_AT} )?(?:the )?commit ({_REVISION})",
        lambda reading, match: reading.state(base=f"{match[1]}~1", head=match[1]),
    ),
    (
        r"(?:(?:in|of|for) )?(?:the )?(?:commits |range )?(?!\S*(?:/\.\.|\.\./|\.\.\.))"
        r"(?P<base>\w(?:[\w/~^-]|\.(?!\.))*+)\.\.(?P<head>\w[\w./~^-]*)",
        _named,
    ),
    (
        rf"(?:{_OUR}(?:commits|changes) )?(?:from|between) (?P<base>{_REVISION}) (?:to|and) "
        rf"(?P<head>{_REVISION})",
        _named,
    ),
    (
        rf"{_OUR}commits since ({_REVISION})",
        lambda reading, match: reading.state(base=match[1], head="HEAD"),
    ),
    (
        rf"(?:(?:{_OUR}(?:changes|work) |everything )?since|(?:with |against )?(?:the )?base"
        rf"|compared (?:to|with)|against (?:the )?(?:branch|tag)) (?P<base>{_REVISION})",
        _named,
    ),
    (rf"(?:{_OUR}branch|(?:with )?head(?! (?:in|against)\b)) (?P<head>{_REVISION})", _named),
    (r"(?:with |using |under )?(lockdep|kcsan)(?: enabled| on(?=,|$))?", _detector),
    (r"(?:built )?(?:with|using) (?:clang|llvm)", _stating(llvm=True)),
    (
        r"(?:with |using )?seed (\d{1,9})",
        lambda reading, match: reading.state(seed=int(match[1])),
    ),
    (rf"(?:with|using) (?:the )?config(?:uration)? (?P<config>{_PATH})", _named),
    (r"(?:with|using) (?P<defconfig>\w*defconfig|tinyconfig)", _named),
    (
        rf"here|(?:{_AT} )?(?:this|the current) {_FOLDER}",
        lambda reading, _: reading.places.append(("in", ".")),
    ),
    (
        rf"(?:{_AT} )?(?:it|that|them|(?:the same|that) (?:patch|change)|the (?:patch|change)$)"
        r"|again",
        _setting("refers_back"),
    ),
    (rf"(?:{_AT} )?{_OUR}{_FOLDER}(?: (?:at|in|under))? (?P<tree>{_PATH})", _named),
    (
        rf"(?:({_AT}) )?{_OUR}(?:(?:patch(?:es)?(?: files?| series)?|series|diff|files?) "
        rf"(?:(?:in|at) )?)?({_PATH})(?: {_FOLDER})?",
        _place,
    ),
    (rf"(in|against|on|of) (?:(?:the|my) (?=\S+ {_FOLDER}))?({_WORD})(?: {_FOLDER})?", _place),
    (r"(?:(?<=check )|(?<=test )|(?:to )?see |tell me )(?:if|whether|that)", _aim()),
    (r"(?:make sure|ensure)(?: that)?|works|(?:does not|doesn't|won't)(?= break )", _aim("check")),
    (r"and|does|do|did|will|would|is|are|apply|applying|applied|first$", _aim()),
)


def read(clause: str, text: str) -> Reading:
    """`text` is the clause, or a part of it. Raises `NotUnderstood` with what is left of it."""
    reading, place = Reading(clause), 0
    phrases = [(re.compile(rf"(?:{each})(?:,? |,?$)", FLAGS), effect) for each, effect in _PHRASES]
    while place < len(text):
        for pattern, effect in phrases:
            if match := pattern.match(text, place):
                effect(reading, match)
                place = match.end()
                break
        else:
            is_about_a_kernel = reading.aims and (reading.places or reading.given)
            raise NotUnderstood(text[place:] if is_about_a_kernel or text != clause else clause)
    return reading
