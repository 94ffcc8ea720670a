"""The tools that give no verdict, yet are shown and exit as their commands do."""

from collections.abc import Callable
from typing import Any

from rich.console import Console

from testwright.records.check import EXIT_STATUS, Verdict, worst
from testwright.records.fixes import FixResult
from testwright.store.home import Home


def verdict_of(tool: str, output: Any) -> Verdict:
    """The one with the right exit status. They complete although what they ran went wrong."""
    if tool == "kernel_run" and (output["exit_status"] != 0 or output["crash"]):
        return "regression"
    if tool == "kernel_triage" and output["total"]:
        return "regression"
    if tool == "kernel_options" and output["clashes"]:
        return "regression"
    if tool == "kernel_coverage" and not output["files"]:
        return "inconclusive"
    if tool == "kernel_fix" and FixResult.model_validate(output).exit_status:
        return "inconclusive"
    if tool == "python_generate" and not any(each["tests"] for each in output["modules"]):
        return "inconclusive"
    if tool in ("command_execute", "command_verify"):
        return worst([output["verdict"]])
    if tool == "command_generate" and not output["cases"]:
        return "inconclusive"
    if tool == "spell" and isinstance(result := output["result"], dict):
        return next((each for each in EXIT_STATUS if each == result.get("verdict")), "pass")
    return "pass"


def _show_coverage(output: Any, _home: Home) -> None:
    from testwright.records.coverage import CoverageResult
    from testwright.reports import coverage_terminal

    coverage_terminal.show(CoverageResult.model_validate(output), Console())


def _show_triage(output: Any, _home: Home) -> None:
    from testwright.records.triage import Triage
    from testwright.reports import triage_terminal

    triage_terminal.show(Triage.model_validate(output), Console())


def _show_fix(output: Any, home: Home) -> None:
    from testwright.cli.kernel_fix_run import deliver_fix

    deliver_fix(output, home)


def _show_options(output: Any, _home: Home) -> None:
    from testwright.cli.kernel_configs import deliver_options

    deliver_options(output)


def _show_analysis(output: Any, _home: Home) -> None:
    from testwright.cli.command_analyze import deliver

    deliver(output)


def _show_python_suites(output: Any, _home: Home) -> None:
    from testwright.records.python_suite import GeneratedSuites
    from testwright.reports import python_suite

    python_suite.show(GeneratedSuites.model_validate(output))


def _show_cases(output: Any, _home: Home) -> None:
    from testwright.records.command_results import SuiteResult
    from testwright.reports import command_suite

    command_suite.show(SuiteResult.model_validate(output))


def _show_generated_plan(output: Any, _home: Home) -> None:
    from testwright.cli.command_generate import deliver

    deliver(output)


VIEWS: dict[str, Callable[[Any, Home], None]] = {
    "kernel_coverage": _show_coverage,
    "kernel_triage": _show_triage,
    "kernel_fix": _show_fix,
    "kernel_options": _show_options,
    "python_generate": _show_python_suites,
    "command_analyze": _show_analysis,
    "command_generate": _show_generated_plan,
    "command_execute": _show_cases,
    "command_verify": _show_cases,
}
