"""One self-contained page per document. The PDF is printed from the same page."""

import inspect
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from mixreport.findings import Finding
from mixreport.locations import TEMPLATES
from mixreport.report import counting, headline, over_time, recipes, rule, text, wording
from mixreport.results.documents import Results


def _shown(value: Any) -> Any:
    if value is None:
        return text.BLANK
    value = wording.sentence(value) if isinstance(value, Finding) else value
    return text.layable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= dict(inspect.getmembers(text, inspect.isfunction))
    templates.filters["r_literal"] = lambda value: Markup(text.r_literal(value))  # code, to be left as it is
    templates.filters["sentences"] = wording.sentences
    templates.globals |= {
        "words": text,
        "wording": wording,
        "headline": headline,
        "counting": counting,
        "worked": recipes,
        "over_time": over_time,
        "rule_of": rule.rule_of,
    }
    return templates


def render_html(document: Results) -> str:
    from mixreport.report import plots  # matplotlib is slow to load, and tables do not need it

    template = environment().get_template(f"{document.kind}.html")
    return template.render(doc=document, limits=document.thresholds, plots=plots)
