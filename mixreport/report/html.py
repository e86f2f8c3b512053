"""One self-contained page per document. The PDF is printed from the same page."""

import inspect
import re
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from mixreport.findings import Finding
from mixreport.locations import TEMPLATES
from mixreport.report import brief, counting, headline, methods, over_time, recipes, rule, text, wording
from mixreport.results.documents import Results

if TYPE_CHECKING:
    from mixreport.report.plots import Gallery


def _shown(value: Any) -> Any:
    if value is None:
        return text.BLANK
    value = wording.sentence(value) if isinstance(value, Finding) else value
    return text.layable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(name: str) -> Markup:
    """A name that may wrap after a joint, as in LBX_GLU, and so need not within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/=.:])(?=[^\W\d_])", text.short(text.layable(name), 170)))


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
    templates.filters["breakable"] = _breakable
    templates.filters["sentences"] = wording.sentences
    templates.globals |= {
        "words": text,
        "wording": wording,
        "headline": headline,
        "counting": counting,
        "worked": recipes,
        "brief": brief,
        "methods": methods,
        "rules": rule,
        "over_time": over_time,
        "rule_of": rule.rule_of,
    }
    return templates


def render_html(document: Results, gallery: "Gallery | None" = None, page: str | None = None, **more: Any) -> str:
    """The document's own page, or another `page` of it. The `gallery` keeps the figures."""
    from mixreport.report import plots  # matplotlib is slow to load, and tables do not need it

    template, gallery = environment().get_template(f"{page or document.kind}.html"), gallery or plots.Gallery()
    return gallery.filled(
        template.render(doc=document, limits=document.thresholds, plots=plots, gallery=gallery, **more)
    )
