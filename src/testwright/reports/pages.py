"""Fills the templates of web pages."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from testwright.formats.text import safe_line

_TEMPLATES = Environment(
    loader=PackageLoader("testwright.reports", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    # Not Markup, which is a template's own output.
    finalize=lambda value: safe_line(value) if type(value) is str else value,
)


def render_page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
