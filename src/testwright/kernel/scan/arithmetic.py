"""Integer overflows in what becomes a size, an offset or the test of one."""

import re
from collections.abc import Iterator

from testwright.kernel.change.lexer import split_words
from testwright.kernel.scan.amounts import Amount, Words, bare, is_product, outermost, shown
from testwright.kernel.scan.bounds import allocated_size, arguments_of, copied_length, is_unbounded
from testwright.kernel.scan.sites import Alarm, Place
from testwright.kernel.scan.values import is_from_outside, knowledge_of

_TOO_NARROW_TO_WRAP = re.compile(r".*(char|short|[a-z]8|16|bool)(_t|_to_cpup?)?|ntohs|nla_len")
_SIGNED = {("int",), ("long",), ("ssize_t",), ("s32",), ("__s32",)}
_LEAST_RISKY_SHIFT = 9


def alarms_at(place: Place) -> Iterator[Alarm]:
    if place.site.kind == "widened":
        yield from _of_widening(place)
    elif place.site.kind == "call":
        name, arguments = place.site.fields["function"], arguments_of(place)
        if size := allocated_size(name, arguments):
            yield from _of_allocation(place, name, size)
        elif length := copied_length(name, arguments):
            yield from _of_length(place, name, length)


def size_behind(size: Words, place: Place) -> Words:
    """What it was set to, if it is a variable. A test of the result comes too late to help."""
    return knowledge_of(size, place).value or size


def factors_of(size: Words, place: Place) -> list[Words]:
    """The variables that it multiplies or shifts."""
    found = []
    for term in split_words(size, "+"):
        parts = [p for each in split_words(bare(term), "*") for p in split_words(each, "<<")]
        factors = [each for each in map(place.amounts.of, parts) if each != Amount(1)]
        if len(factors) > 1 and is_product(parts):
            found += [variable for each in factors for variable in each.variables]
    return found


def _of_allocation(place: Place, name: str, size: Words) -> Iterator[Alarm]:
    size = size_behind(size, place)
    summands = place.amounts.of(size).variables if "+" in size else []
    for rule, culprit in (
        ("product", _wide_and_unbounded(factors_of(size, place), place, outside=False)),
        ("sum", _wide_and_unbounded(summands, place, outside=True)),
    ):
        if culprit:
            message = f"{name}() gets {shown(size)} bytes, which wraps if {shown(culprit)} is large"
            yield Alarm(f"integer-overflow/allocation-{rule}", place.site.line, message)
            return


def _wide_and_unbounded(variables: list[Words], place: Place, *, outside: bool) -> Words:
    for each in variables:
        sources = (each[:1], place.amounts.type_of(each)[-1:], knowledge_of(each, place).value[:1])
        narrow = any(_TOO_NARROW_TO_WRAP.fullmatch("".join(words)) for words in sources)
        if not narrow and is_unbounded(each, place, outside=outside):
            return each
    return ()


def _of_length(place: Place, name: str, length: Words) -> Iterator[Alarm]:
    line, known = place.site.line, knowledge_of(length, place)
    amount = place.amounts.of(known.value if known.unchecked and known.value else length)
    if len(amount.variables) == 1:
        (variable,) = amount.variables
        its, rest = knowledge_of(variable, place), [amount.number, *amount.terms.values()]
        loose = not (its.has_floor or its.unclear) and is_from_outside(variable, place)
        if loose and amount.terms[variable] > 0 and min(rest) < 0:
            message = f"the length that {name}() gets wraps round if {shown(variable)} is small"
            yield Alarm("integer-overflow/length-underflow", line, message)
        elif loose and its.limits and _is_tested_as_signed(variable, place):
            message = f"{shown(variable)} can be negative, which {name}() takes as a huge length"
            yield Alarm("integer-overflow/negative-length", line, message)
    yield from _of_tests(place, length)


def _is_tested_as_signed(variable: Words, place: Place) -> bool:
    """A comparison with a size converts the value, and so refuses a negative one too."""
    tests = [step.words for step in place.before[1:] if variable[-1] in step.words]
    unsigned = {"sizeof", "ARRAY_SIZE", "PAGE_SIZE", "unsigned", "size_t", "u32", "min_t"}
    fixed = not any(each.variables for each in knowledge_of(variable, place).limits)
    converted = any(unsigned & {*words} for words in tests if {"<", ">", ">=", "min_t"} & {*words})
    return place.amounts.type_of(variable) in _SIGNED and fixed and not converted


def _of_tests(place: Place, length: Words) -> Iterator[Alarm]:
    """Looks for `if (offset + length > size)` before a copy of that length."""
    compared = [
        (step, bare(test[:at]))
        for step in place.before
        if step.words[0] == "if"
        for test in map(bare, split_words(bare(step.words[1:]), "||"))
        for at, word in outermost(test)
        if word in (">", ">=", "<")
    ]
    sides = [side for _, side in compared]
    # The VFS has bounded the count of a read or write, and has tested its sum with the position.
    if length in sides or "loff_t" in place.function.head:
        return
    for step, total in compared:
        summands = place.amounts.of(total).variables if "+" in total else []
        adds_it = len(summands) > 1 and length in summands and sides.count(total) == 1
        if adds_it and _wide_and_unbounded([length], place._replace(step=step), outside=True):
            message = f"{shown(total)} can wrap round, and then passes its test"
            yield Alarm("integer-overflow/wrapping-test", step.lines[0], message)


def _of_widening(place: Place) -> Iterator[Alarm]:
    wide, narrow, bits, factor = map(place.site.words, ("wide", "narrow", "bits", "factor"))
    by = place.amounts.of(bits or factor)
    if bits and not by.terms and by.number < _LEAST_RISKY_SHIFT:
        return
    operands = place.amounts.of(narrow).variables
    if operands and (bits or by.variables) and _wide_and_unbounded(operands, place, outside=False):
        value = f"{shown(narrow)} {'<<' if bits else '*'} {shown(bits or factor)}"
        message = f"{value} is computed in 32 bits before it is stored in {shown(wide)}"
        yield Alarm("integer-overflow/late-widening", place.site.line, message)
