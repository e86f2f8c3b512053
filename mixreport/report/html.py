"""One self-contained page per document. The PDF is printed from the same page."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from mixreport.report import headline, text
from mixreport.results import Report, Results


def _shown(value: Any) -> Any:
    if value is None:
        return text.BLANK
    return text.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mixreport"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for name in (
        "fixed",
        "significant",
        "percent",
        "p_value",
        "span",
        "wrong_per_100",
        "counted",
        "parameter_title",
        "panel_title",
        "compact",
        "r_literal",
    ):
        templates.filters[name] = getattr(text, name)
    templates.globals["words"] = text
    return templates


def render_html(document: Results) -> str:
    from mixreport.report import plots  # matplotlib is slow to load, and tables do not need it

    context: dict[str, Any] = {"doc": document, "plots": plots}
    if isinstance(document, Report):
        context |= {
            "head": headline.headline(document),
            "panels": headline.ranked(document.panels),
            "flags": headline.FLAGS,
            "di_bound": headline.di_bound,
        }
    return environment().get_template(f"{document.kind}.html").render(context)
