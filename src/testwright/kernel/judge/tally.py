"""Lists the tests that a check ran, and the functions that they called."""

from collections.abc import Collection
from typing import Literal

from testwright.kernel.generate import kunit, notation
from testwright.kernel.generate.trial import Trial
from testwright.kernel.judge.facts import Facts
from testwright.kernel.sides import Side
from testwright.records.check import TestedFunction, TestResult


def tests_run(facts: Facts, reaching_suites: Collection[str]) -> list[TestResult]:
    change, results = facts.change, []
    targets = {target.key: target for target in facts.survey.targets}
    for suite in facts.execution.suites:
        if suite.name not in reaching_suites and not suite.differs:
            continue
        statuses = {side: run.statuses for side, run in suite.runs.items()}
        for test in statuses["head"] | statuses.get("base", {}):
            base, head = statuses.get("base", {}).get(test), statuses["head"].get(test)
            unsteady = (
                head == "fail"
                and base != "fail"
                and not suite.new_fault
                and test not in suite.broken
            )
            results.append(
                TestResult(
                    suite=suite.name,
                    name=test.removeprefix(f"{suite.name}."),
                    subsystem=change.subsystems[change.test_files[suite.file]],
                    type="unit",
                    generated=False,
                    base=base or "absent",
                    head="skip" if unsteady else head or "absent",
                )
            )
    for generated in facts.confirmation.suites:
        if generated.witness and not generated.repeats:
            continue
        target = targets[generated.target]
        for name, trial in zip(
            kunit.case_names(generated.name, generated.trials), generated.trials, strict=True
        ):
            results.append(
                TestResult(
                    suite=generated.name,
                    name=name,
                    subsystem=change.subsystems[change.edits[target.for_edits[0]].file],
                    type="unit",
                    generated=True,
                    base=_status(trial, "base"),
                    head=_status(trial, "head"),
                    function=target.name,
                    input=notation.call(target, trial.case),
                    input_class=trial.input_class,
                )
            )
    return results + _programs_run(facts) + facts.selftests.results + facts.modules.results


def _programs_run(facts: Facts) -> list[TestResult]:
    change, stress = facts.change, facts.stress
    names = {(e.file, e.head.span): e.name for e in change.edits if e.kind == "function"}
    home = change.edits[stress.edits[0]].file if stress.edits else ""
    results = [
        TestResult(
            suite="programs",
            name=sample.name,
            subsystem=change.subsystems.get(sample.span.file, change.subsystems[home]),
            type="fuzz" if sample.stresses else "integration",
            generated=True,
            base="pass" if sample.has_base else "absent",
            head="pass",
            function=names.get((sample.span.file, sample.span[1:])),
            input=sample.program,
            input_class=sample.input_class,
        )
        for sample in stress.samples
    ]
    return results + [
        TestResult(
            suite="programs",
            name=f"{witness.symptom}_{number}",
            subsystem=change.subsystems[home],
            type="fuzz" if witness.conditions else "integration",
            generated=True,
            base="fail"
            if witness.side == "base"
            else "pass"
            if "base" in witness.outputs
            else "absent",
            head="fail" if witness.side == "head" else "pass",
            input=witness.program,
        )
        for number, witness in enumerate(stress.witnesses, 1)
    ]


def functions_called(facts: Facts) -> list[TestedFunction]:
    functions = []
    for target in facts.survey.targets:
        called = facts.execution.called.get(target.key)
        functions.append(
            TestedFunction(
                name=target.name,
                file=target.file,
                role=target.role,
                cases=len(called.exploration.kept) if called else 0,
                inputs=called.exploration.inputs if called else 0,
                note=called.exploration.note if called else facts.execution.obstacle,
            )
        )
    changed = facts.change.edits
    return functions + [
        each for each in facts.survey.uncallable if any(each.name == edit.name for edit in changed)
    ]


def _status(trial: Trial, side: Side) -> Literal["pass", "fail", "absent"]:
    if side not in trial.outcomes:
        return "absent"
    return "fail" if trial.outcomes[side].fault or (side == "head" and trial.differing) else "pass"
