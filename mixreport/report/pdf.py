"""Printing a page to PDF, with nothing fetched."""

import contextlib
import gc
import io
import logging
import re
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from mixreport.errors import SetupError

_LOADING = threading.Lock()  # two threads that redirect stdout at once can leave it redirected
PANGO_CURE = (
    "Install pango. Debian or Ubuntu: apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 "
    "fonts-dejavu-core; macOS: brew install pango; conda: use environment.yml."
)


class _MissingGlyphs(logging.Handler):
    """WeasyPrint only logs a character that no font can draw."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.characters: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters |= dict.fromkeys(chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]+)", message))


def load_weasyprint() -> Any:
    try:
        # Without pango it prints a banner before it raises.
        with _LOADING, contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError as error:
        raise SetupError(
            f"The PDF could not be made: a system library is missing ({str(error)[:80]}). {PANGO_CURE}"
        ) from None
    return weasyprint


class Marks(NamedTuple):
    """What ties a page to others, as WeasyPrint gives it: in CSS pixels from the top left."""

    bookmarks: list[tuple[int, str, tuple[float, float]]]
    anchors: dict[str, tuple[float, ...]]
    links: list[tuple[str, tuple[float, ...]]]


class Printed(NamedTuple):
    """`missing` are the characters that no font could draw."""

    pdf: bytes
    pages: list[Marks]
    missing: list[str]


def about_missing(characters: Iterable[str]) -> str | None:
    if not (shown := list(dict.fromkeys(characters))[:12]):
        return None
    return (
        f"No installed font can draw {' '.join(shown)}, so the PDF shows boxes there. "
        "Install one (Debian or Ubuntu: apt install fonts-noto-cjk fonts-noto-core), then run `mixreport render` on "
        "this folder."
    )


def _marks(page: Any) -> Marks:
    links = [(target, area) for kind, target, area, _ in page.links if kind == "internal"]
    return Marks([each[:3] for each in page.bookmarks], page.anchors, links)


def render_pdf(html: str, whole: bool = True) -> Printed:
    """Unless the page is `whole`, its links and bookmarks are left to whoever binds the parts."""
    weasyprint, missing, log = load_weasyprint(), _MissingGlyphs(), logging.getLogger("weasyprint")
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    log.addHandler(missing)
    # Layout builds one large tree that all stays alive, so collecting garbage meanwhile only costs time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        laid_out = weasyprint.HTML(string=html, url_fetcher=fetcher).render()
        pages = list(map(_marks, laid_out.pages))
        for page in () if whole else laid_out.pages:
            page.links, page.anchors, page.bookmarks = [], {}, []
        pdf = laid_out.write_pdf()
    finally:
        log.removeHandler(missing)
        if collecting:
            gc.enable()
    return Printed(pdf, pages, list(missing.characters))
