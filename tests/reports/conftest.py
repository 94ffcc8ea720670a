import io

import pytest
from rich.console import Console

from testwright.records.check import (
    ChangeSummary,
    CheckResult,
    CommitVerdict,
    Coverage,
    Finding,
    Reason,
    SourceLine,
    TestedFunction,
    TestResult,
    Tests,
)
from testwright.reports import terminal


@pytest.fixture(scope="session")
def shown():
    """What the terminal report prints."""

    def show(result, **settings):
        screen = io.StringIO()
        terminal.show(result, Console(file=screen, **{"width": 40} | settings))
        return screen.getvalue()

    return show


def lcm_test(name, head="pass", base="pass"):
    return TestResult(
        suite="lcm",
        name=name,
        subsystem="lib/math",
        type="unit",
        generated=True,
        base=base,
        head=head,
        function="lcm",
        input=name,
    )


@pytest.fixture
def passing():
    return CheckResult(
        run_id="7f3a",
        verdict="pass",
        summary="Every changed line ran, and nothing differs.",
        change=ChangeSummary(title="lcm: tidy up", files=["lib/math/lcm.c"], impact=12),
        coverage=Coverage(changed_lines=3, changed_lines_run=3),
        functions=[TestedFunction(name="lcm", file="lib/math/lcm.c", role="changed", cases=12)],
        tests=Tests.summarise([lcm_test(f"lcm({n}, 6)") for n in range(12)]),
        command="testwright kernel check /home/dev/src/linux --patch '/home/dev/to  send/1.patch'",
    )


@pytest.fixture
def failing(passing):
    findings = [
        Finding(id="w1", kind="warning", title="unused variable", verdict="pass"),
        Finding(id="f1", kind="fixed", title="lcm no longer divides by zero", verdict="pass"),
        Finding(
            id="a1",
            kind="behaviour",
            title="a meant change",
            verdict="changed",
            accepted=True,
            function="lcm",
            input="lcm(0, 0)",
        ),
        Finding(
            id="b1",
            kind="behaviour",
            title="lcm answers differently",
            verdict="changed",
            function="lcm",
            file="lib/math/lcm.c",
            line=11,
            commit="lcm: multiply first",
            input="lcm(4, 6)",
            base="returns 12",
            head="returns 24",
            detail="Expected 12\n\tbut got 24",
            reproducer="/home/dev/out/findings/b1/a_long_name_for_the_lcm_reproducer_kunit.c",
            replay="testwright kernel run /home/dev/src/linux --finding b1",
        ),
    ]
    tests = [
        lcm_test("lcm(1, 1)"),
        lcm_test("lcm(4, 6)", head="fail"),
        lcm_test("lcm(8, 6)", head="fail"),
        lcm_test("lcm(0, 0)", head="fail"),
        lcm_test("lcm(9, 9)", head="fail", base="fail"),
        lcm_test("lcm(7, 7)", head="absent"),
    ]
    unrun = SourceLine(file="lib/math/lcm.c", line=22, side="base", text="\treturn a | b;")
    new = TestedFunction(name="lcm3", file="lib/math/lcm.c", role="new", cases=1, note="one input")
    return passing.model_copy(
        update={
            "verdict": "changed",
            "summary": "lcm() answers differently for one input.",
            "commits": [
                CommitVerdict(title="lcm: rename", verdict="pass"),
                CommitVerdict(title="lcm: multiply first", verdict="changed"),
            ],
            "findings": findings,
            "reasons": [
                Reason(code="not-built", detail="it needs another architecture", file="arch/a.c")
            ],
            "coverage": Coverage(changed_lines=3, changed_lines_run=2, not_run=[unrun]),
            "functions": [*passing.functions, new],
            "tests": Tests.summarise(tests),
            "notes": ["The guest ran without acceleration."],
        }
    )
