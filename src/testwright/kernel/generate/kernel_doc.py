"""What a kernel-doc comment promises and demands of one parameter.

A wrong "may be NULL" makes a false regression and a wrong limit hides a bug, so only plain,
unconditional statements count.
"""

import re

_MUST = r"(?:must|should|has to|needs to)(?: always)? be"
_MUST_NOT = r"(?:(?:must|should|may|can) ?(?:not|never)|can't) be"
_CONDITIONAL = r"\b(if|when|unless|only|except|otherwise|provided|as long as|in case|either)\b"
_LOOSE = r"\b(or\b|not\b|e\.g|typical|usual|clamp|negative|default)"
_FATAL = r"\b(BUG|WARN)|\b(crash|oops|panic|undefined)"
_LIMITS = [
    (rf"{_MUST} non-?zero|{_MUST_NOT} (zero|0)", "nonzero"),
    (rf"{_MUST} (positive|(greater than|larger than|>) ?(zero|0))", ">=1"),
    (rf"{_MUST} (non-?negative|>= ?0)|{_MUST_NOT} negative", ">=0"),
    (rf"{_MUST} (a )?power[- ]of[- ](two|2)", "power-of-two"),
]
_RANGE = re.compile(
    r"(?:\bbetween |\bfrom |\brange:? (?:of )?|\[|\((?=-?\d+ ?[-.t]))"
    r"(-?\d+) ?(?:and|to|\.\.\.?|-|,) ?(\d+)(?: inclusive)?(?:[])](?! ?[,\w])|\.?$)"
)


class ParameterDoc:
    def __init__(self, name: str, comment: str) -> None:
        self._name = rf"@{name}\b"
        self._prose = re.sub(r"\*/|(?<=\n)[ \t]*\*(?!/)|%", "", comment)
        self._own: list[str] = []
        """The sentences of its own entry."""
        self._others: list[str] = []
        for paragraph in re.split(r"\n\s*\n|\n\s*(?=@\w+:|Returns?:|Context:)", self._prose):
            entry = re.match(rf"\s*{self._name}:", paragraph)
            text = " ".join(paragraph[entry.end() if entry else 0 :].split())
            sentences = re.split(r"(?<!\.)(?<!e\.g)(?<!i\.e)\. ", text)
            (self._own if entry else self._others).extend(sentences)

    def forbids_null(self) -> bool:
        return self._demands(rf"{_MUST_NOT} NULL|{_MUST} non-?NULL")

    def allows_null(self) -> bool:
        null = r"NULL\b(?![- ](termin|byte|char))"
        for sentence in self._own:
            # What is stored through a pointer may be NULL where the pointer may not.
            stored = _says(r"\b(set to|return|stor|fill|receiv|array of|list of|entries)", sentence)
            tied = _says(rf"{null},? (only|unless|(if|when) (?!not|un|no |you))", sentence)
            plainly = rf"\b(may|can|might) be {null}|\bif (not |non-?|this (\w+ )?is )?{null}"
            loosely = rf"\b(or|use|pass) {null}|(^|[(,;] ?){null} (to|for|means)\b"
            optional = _says(r"(^(an )?|\(|\) )optional\b", sentence)
            said = _says(plainly, sentence) or (_says(loosely, sentence) and not stored)
            if (said or optional) and not (tied or self._hedged(sentence)):
                return True
        name = rf"(?<!\*){self._name}"
        told = (
            rf"\b(if|when) {name} is (not |non-?)?{null}(?! and)|{name} (may|can) be {null}\W*$"
            rf"|\bpass(ing)? {null} (as|for) {name}"
        )
        return any(_says(told, each) and not self._hedged(each) for each in self._others)

    def limits(self) -> list[str]:
        # A function that refuses a value has behaviour there to compare.
        if re.search(r"\bE(INVAL|RANGE)\b", self._prose):
            return []
        rules = [rule for demand, rule in _LIMITS if self._demands(demand)]
        entry = " ".join(self._own)
        if _says(f"{_CONDITIONAL}|{_LOOSE}", entry):
            return rules
        demands = [each for each in self._others if _says(rf"^{self._name} {_MUST}", each)]
        ranges = [found for each in self._own + demands for found in _RANGE.findall(each)]
        if len(ranges) == 1 and int(ranges[0][0]) < int(ranges[0][1]):
            rules += [f">={int(ranges[0][0])}", f"<={int(ranges[0][1])}"]
        return rules

    def _demands(self, demand: str) -> bool:
        """The parameter itself must be the subject, and there must be no way around it."""
        demand = rf"(?:{demand})\b(?! ?(or|-|\.\d))"
        own = rf"(^|[,;:(-] ?|\b(which|it|this|and) |{self._name} ){demand}"
        other = rf"(?<!\*)(?<!of )(?<!in )(?<![-+] ){self._name} {demand}"
        return any(
            _says(pattern, sentence) and not _says(_CONDITIONAL, sentence)
            for pattern, sentences in ((own, self._own), (other, self._others))
            for sentence in sentences
        )

    def _hedged(self, sentence: str) -> bool:
        """Whether NULL is fatal after all, or puts a duty on another argument."""
        others = re.sub(self._name, "", sentence)
        return _says(rf"{_FATAL}|@\w+ (must|should|has to)\b", others)


def _says(pattern: str, sentence: str) -> bool:
    return bool(re.search(pattern, sentence, re.IGNORECASE))
