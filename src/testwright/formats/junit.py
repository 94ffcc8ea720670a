"""Writes JUnit XML that CI servers read whole."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from testwright.formats.text import safe_line, safe_lines

Outcome = Literal["pass", "failure", "error", "skipped"]

_ELEMENTS = {"failure": Failure, "error": Error, "skipped": Skipped}


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    outcome: Outcome
    message: str = ""
    text: str = ""


def write(name: str, cases: Iterable[Case]) -> str:
    """One document. A repeated test name gains a number, because GitLab would drop the repeat."""
    suites: dict[str, list[TestCase]] = {}
    uses: Counter[str] = Counter()
    for case in cases:
        wanted = unique = safe_line(case.name)
        while unique in uses:
            uses[wanted] += 1
            unique = f"{wanted} #{uses[wanted]}"
        uses[unique] = 1
        suites.setdefault(safe_line(case.suite), []).append(_element(case, unique))

    document = JUnitXml(safe_line(name))
    for suite_name, elements in suites.items():
        suite = TestSuite(suite_name)
        suite.add_testcases(elements)
        document.add_testsuite(suite)
    document.update_statistics()  # type: ignore[no-untyped-call]
    written = io.BytesIO()
    document.write(written, pretty=True)
    return written.getvalue().decode()


def _element(case: Case, name: str) -> TestCase:
    element = TestCase(name, classname=safe_line(case.suite))
    text = "\n".join(safe_lines(case.text))
    if case.outcome != "pass":
        result = _ELEMENTS[case.outcome](safe_line(case.message))
        result.text = text
        element.result = [result]
    elif text:
        element.system_out = text
    return element
