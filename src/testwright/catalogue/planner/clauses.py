"""Cuts a request into clauses that each ask for one thing, and takes the courtesies off them."""

import itertools
import re
from collections.abc import Iterator

from testwright.catalogue.planner.text import FLAGS, QUOTED, anywhere, starting, whole
from testwright.catalogue.planner.todos import TODO

_THEN = r"(?:then|after that|afterwards?|finally|lastly|(?:once|when) (?:that's|that is) done)"
_NO_TITLE = "".join(rf"(?<!\b{word})" for word in ("dr", "mr", "ms", "mrs", "st", "prof", "vs"))
_BREAK = re.compile(
    rf"(?P<sure>[,;]? ?(?:and )?(?<![^ ,;])(?<!\bto ){_THEN}(?:[,:]? |,)| ?(?:;|\n|&&) ?"
    rf"|(?<![ .])(?<!\b[a-z]\.[a-z]){_NO_TITLE}\.(?: |\n)|\?+[ \n]|(?<![\d)])!+[ \n])"
    r"|, and |, | and | & ",
    FLAGS,
)
_COURTESY = (
    r"(?:please|pls|kindly|hey(?: there)?|hi(?: there)?|hello|ok(?:ay)?|so|well|now|next|and|also"
    rf"|first(?:ly)?|second(?:ly)?|just|quickly|{_THEN}|testwright|go ahead(?: and)?|let'?s|help me"
    r"|(?:can|could|would|will) (?:you|we|u)|i(?:'d| would) like(?: you)? to"
    r"|i (?:want|need)(?: you)? to|thanks?(?: you)?(?: a lot| very much| in advance)?|cheers)"
)
_OPENING = rf"(?:{_COURTESY}(?:[,:]? |[,:]?$))*"
_BULLET = r"^(?:[-*•]|\d{1,2}[.)]) (?=[a-z]{3,}\b)"
_CLOSING = r"(?<!\bsay),? (?:please|pls|thanks|thank you|for me|as well)$"
# Words that are addressed to Testwright, even where they follow the title of a todo.
_ORDER = (
    r"(?:show|list|display|view|tell me|give me|let me|what'?s?|how (?:much|many)|calculate|compute"
    r"|work out|evaluate|multiply|divide|subtract|mark|delete|remind me|don'?t|do not|never|stress"
    r"|fuzz"
    r"|(?:run|execute) \S+ ?(?:\S+ )?in a|(?:another(?: one)?|one(?: more)?) to"
    r"|(?:complete|remove|rename|(?:tick|check|cross)(?= \w+ off)) (?:it|that)"
    rf"|\w+ (?:all (?:of )?)?(?:my|the) (?:{TODO}s|(?:{TODO} )?list)$"
    rf"|(?:an?|another|new) {TODO}|add (?:it|that|the result|[\d.]+$))\b"
)
# Words that begin a clause, unless they may be part of such a title.
_VERB = (
    r"(?:add|create|make|put|save|store|get|find|see|print|complete|finish|remove|rename|update"
    r"|change|set|check|test|verify|measure|analy[sz]e|generate|validate|run|execute|read|write"
    r"|append|cat|double|triple|halve|square|cube|round|raise|negate|increase|decrease|take|times"
    r"|plus|minus|divided|coverage|does|is|will|tick|cross|close|reopen|edit|drop|erase"
    r"|report|hammer|torture|cover|focus|use (?=pytest|unittest)\w+)(?: |$)"
)
_ON_OUR_THINGS = (
    rf"\S+ (?:\S+ ){{0,5}}(?:{QUOTED}|[~.]*/|(?:\S+\.(?:patch|diff|mbox|c)|{TODO}s?|my list)\b)"
)
_UNFINISHED = r"(?:apply|boot)\b|(?:in|on|against|using|with|for) \S+$"


def clauses(request: str) -> Iterator[str]:
    """Of a request whose quotes are hidden."""
    if "\n" in request:
        request = re.sub(_BULLET, "", request, flags=FLAGS | re.MULTILINE)
    parts: list[str] = []
    unfinished = has_title = has_comma = False
    for joint, sure, piece in _pieces(request):
        bare = _bare(piece)
        if not bare and not (has_title and joint == " and "):
            continue
        # "buy eggs, milk, and bread" is a list, but "buy milk, and fly home" is not.
        sure = sure or (has_title and joint == ", and " and not has_comma)
        opens = sure or _opens(bare, after_title=has_title)
        if parts and opens and not unfinished:
            yield _bare("".join(parts))
            parts = []
        if parts:
            parts += [" and ", bare] if unfinished else [joint, piece]
            has_comma = has_comma or joint == ", "
            unfinished = unfinished and not opens
        else:
            parts, has_comma, unfinished = [piece], False, bool(starting(_UNFINISHED, bare))
            has_title = bool(anywhere(rf"\b(?:{TODO}s?|remind|remember|forget)\b", piece))
    if parts:
        yield _bare("".join(parts))


def _pieces(request: str) -> Iterator[tuple[str, bool, str]]:
    """Each with the joint before it, and whether that surely ends a clause."""
    depths = [0, *itertools.accumulate((char == "(") - (char == ")") for char in request)]
    balanced = depths[-1] == 0
    joint, sure, start = "", False, 0
    for match in _BREAK.finditer(request):
        if balanced and depths[match.start()] > 0:
            continue
        piece = request[start : match.start()]
        yield joint, sure, piece
        sure = bool(match["sure"]) or (sure and not _bare(piece))
        joint, start = match[0].lower(), match.end()
    yield joint, sure, request[start:]


def _opens(piece: str, *, after_title: bool) -> bool:
    if starting(_ORDER, piece):
        return True
    return bool(starting(_VERB, piece) and (not after_title or starting(_ON_OUR_THINGS, piece)))


def _bare(clause: str) -> str:
    clause = _without_stop(clause.strip())
    opening = starting(_OPENING, clause)
    clause = clause[opening.end() :] if opening else clause
    for _ in range(2):  # "for me please"
        clause = re.sub(_CLOSING, "", clause, flags=FLAGS)
    return clause


def _without_stop(clause: str) -> str:
    stripped = clause.rstrip("?!,; ")
    if clause.endswith("!") and whole(r"(?:(?:please )?(?:what|calc|comp)\D*)?\d[^a-z]*", stripped):
        return clause  # perhaps a factorial
    # The dots of "in ." and "in ../.." belong to the path.
    return stripped if anywhere(r"(?:[ /]\.|[ /]\.\.)$", stripped) else stripped.rstrip(". ")
