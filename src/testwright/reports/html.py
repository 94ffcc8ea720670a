"""A check's result as one self-contained page, with nothing cut."""

from testwright.records.check import CheckResult
from testwright.reports.outline import outline
from testwright.reports.pages import render_page


def render(result: CheckResult) -> str:
    return render_page("check.html", report=outline(result))
