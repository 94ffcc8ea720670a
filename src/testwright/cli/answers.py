"""Shows a plan, and what a run of a written or asked-for plan came to."""

import importlib
import json
from typing import Any

from testwright.cli import tool_answers
from testwright.cli.display import complain, one_line, print_json, print_table, printable
from testwright.cli.foreground import failure_of
from testwright.cli.outputs import Outputs, deliver
from testwright.cli.reporting import Reporting
from testwright.cli.step_texts import as_text
from testwright.errors import SubjectError
from testwright.records import bisection, configs, coverage, fixes
from testwright.records.check import EXIT_STATUS, Verdict, worst
from testwright.records.plan import Plan
from testwright.records.run import Run
from testwright.store.exports import export_checks
from testwright.store.home import Home

# By the last tool of the command's plan.
_REPORTING_MODULES = {
    coverage.REPORTING_TOOL: "kernel_coverage_outputs",
    bisection.REPORTING_TOOL: "kernel_bisect_run",
    configs.REPORTING_TOOL: "kernel_configs",
    fixes.REPORTING_TOOL: "kernel_fix_run",
    "command_analyze": "command_analyze",
    "command_generate": "command_generate",
    "command_execute": "command_execute",
    "command_verify": "command_execute",
}


def show_plan(plan: Plan, prompt: str, *, json_output: bool) -> None:
    if json_output:
        print_json({"prompt": prompt, "plan": plan.model_dump(mode="json")})
        return
    rows = [
        (
            str(step.step_number),
            step.tool,
            ",".join(map(str, sorted(step.needs))) or "-",
            json.dumps(step.input, ensure_ascii=False),
        )
        for step in plan.steps
    ]
    print_table([("STEP", "TOOL", "AFTER", "INPUT"), *rows])


def answer(run: Run, home: Home, *, json_output: bool) -> int:
    """Print what its steps gave, and return the exit status."""
    if json_output:
        print_json(run.model_dump(mode="json"))
    else:
        show_outputs(run, home)
    verdict = worst(_verdicts(run))
    if run.status == "completed":
        reporting = reporting_of(run)
        return reporting.status(run, home) if reporting else EXIT_STATUS[verdict]
    failure = failure_of(run)
    complain(str(failure))
    if verdict in ("regression", "changed"):
        return EXIT_STATUS[verdict]
    if run.delivery and isinstance(failure, SubjectError):  # as its command answered
        return EXIT_STATUS["error"]
    return failure.exit_status


def reporting_of(run: Run) -> Reporting[Any] | None:
    """That of the command which began it, unless that was a check or a written plan."""
    module = _REPORTING_MODULES.get(run.plan.parts_of(None)[-1].tool)
    return importlib.import_module(f"testwright.cli.{module}").REPORTING if module else None


def show_outputs(run: Run, home: Home) -> None:
    if run.delivery:
        _show_report(run, home)
        return
    steps, outputs, checks = run.plan.parts_of(None), run.outputs, export_checks(run, home)
    for step in steps:
        number = step.step_number
        if number not in outputs:
            continue
        if len(steps) > 1:
            print(one_line(f"{number}. {step.reasoning or step.tool}"), flush=True)
        if number in checks:
            deliver(checks[number], Outputs())
        elif step.tool in tool_answers.VIEWS:
            tool_answers.VIEWS[step.tool](outputs[number], home)
        else:
            for line in as_text(step, outputs[number]).splitlines():
                print("   " * (len(steps) > 1) + printable(line.expandtabs()), flush=True)


def _show_report(run: Run, home: Home) -> None:
    """Of a run that a command such as `kernel check` began, whose other steps are internal."""
    if run.status == "completed" and (reporting := reporting_of(run)):
        reporting.show(run, home)
        return
    for check in export_checks(run, home).values():
        deliver(check, Outputs())


def _verdicts(run: Run) -> list[Verdict]:
    outputs = run.outputs
    return [check.verdict for check in run.checks.values()] + [
        tool_answers.verdict_of(step.tool, outputs[step.step_number])
        for step in run.plan.parts_of(None)
        if step.step_number in outputs
    ]
