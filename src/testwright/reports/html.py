"""A check's result as one self-contained page, with nothing cut."""

from testwright.records.check import CheckResult
from testwright.reports import flame_graph
from testwright.reports.outline import outline
from testwright.reports.pages import render_page


def render(result: CheckResult) -> str:
    slowdowns = result.benchmarks.slowdowns if result.benchmarks else []
    graphs = {
        each.finding: flame_graph.render(each.profile, each.metrics[0])
        for each in slowdowns
        if each.profile
    }
    return render_page("check.html", report=outline(result), graphs=graphs)
