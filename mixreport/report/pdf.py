"""Printing a page to PDF, with nothing fetched."""

import contextlib
import gc
import io
import logging
import re
from typing import Any, NamedTuple

from mixreport.errors import SetupError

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
        with contextlib.redirect_stdout(io.StringIO()):  # without pango it prints a banner before it raises
            import weasyprint
    except OSError as error:
        raise SetupError(
            f"The PDF could not be made: a system library is missing ({str(error)[:80]}). {PANGO_CURE}"
        ) from None
    return weasyprint


class Printed(NamedTuple):
    """`message` says if some characters could not be drawn."""

    pdf: bytes
    pages: int
    message: str | None


def render_pdf(html: str) -> Printed:
    weasyprint, missing, log = load_weasyprint(), _MissingGlyphs(), logging.getLogger("weasyprint")
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    log.addHandler(missing)
    # Layout builds one large tree that all stays alive, so collecting garbage meanwhile only costs time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        laid_out = weasyprint.HTML(string=html, url_fetcher=fetcher).render()
        pdf, pages = laid_out.write_pdf(), len(laid_out.pages)
    finally:
        log.removeHandler(missing)
        if collecting:
            gc.enable()
    if not missing.characters:
        return Printed(pdf, pages, None)
    message = (
        f"No installed font can draw {' '.join(list(missing.characters)[:12])}, so the PDF shows boxes there. "
        "Install one (Debian or Ubuntu: apt install fonts-noto-cjk fonts-noto-core), then run `mixreport render` on "
        "this folder."
    )
    return Printed(pdf, pages, message)
