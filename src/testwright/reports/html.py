"""A check's result as one self-contained page, with nothing cut."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from testwright.records.check import CheckResult
from testwright.reports.outline import outline


def render(result: CheckResult) -> str:
    templates = Environment(
        loader=PackageLoader("testwright.reports", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("check.html").render(report=outline(result))
