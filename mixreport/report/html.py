"""One self-contained page per document. The PDF is printed from the same page."""

import hashlib
import inspect
import pickle
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mixreport.findings import Finding
from mixreport.locations import CACHE, TEMPLATES
from mixreport.report import brief, counting, headline, methods, over_time, plots, recipes, rule, text, wording
from mixreport.results.documents import Results


def _shown(value: Any) -> Any:
    if value is None:
        return text.BLANK
    value = wording.sentence(value) if isinstance(value, Finding) else value
    return text.layable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(name: str) -> Markup:
    """A name that may wrap after a joint, as in LBX_GLU, and so need not within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/=.:])(?=[^\W\d_])", text.short(text.layable(name), 170)))


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than filling them. Without a writable cache, each run does it."""

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: Any) -> None:
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):  # it is then compiled and kept again
            super().load_bytecode(bucket)


def _cache_folder() -> str:
    # Jinja notices edits to a template, but not to the settings and filters that are compiled into it.
    sources = b"".join(Path(name).read_bytes() for name in (__file__, text.__file__)) + jinja2.__version__.encode()
    return str(CACHE / f"templates-{hashlib.sha256(sources).hexdigest()[:16]}")


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_Compiled(_cache_folder()),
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


def render_html(document: Results, gallery: plots.Gallery | None = None, page: str | None = None, **more: Any) -> str:
    """The document's own page, or another `page` of it. The `gallery` keeps the figures."""
    template, gallery = environment().get_template(f"{page or document.kind}.html"), gallery or plots.Gallery()
    return gallery.filled(
        template.render(doc=document, limits=document.thresholds, plots=plots, gallery=gallery, **more)
    )
