"""A long page is printed in parts, on several cores, and those are bound into one PDF.

A part begins where a new sheet begins anyway. Where the cuts fall depends on the page alone, never on the cores.
"""

import io
import re
from typing import Any

from mixreport.report.pdf import Printed, render_pdf

_NEW_SHEET = re.compile(r'(?=<section class="page")')
_FOOTER = re.compile(r'<div class="footer">.*?</div>', re.DOTALL)
_NO_FOOTER = "<style>@page { @bottom-left { content: none } @bottom-right { content: none } }</style></head>"
_SEE_THROUGH = "<style>html { background: none }</style></head>"
_SECTIONS_A_PART = 4  # each part pays for its own style sheet and fonts
_POINTS = 0.75  # in a CSS pixel


def parts_of(html: str) -> list[str]:
    """Pages that give the sheets of this one, but for their footers. A short page is its own one part."""
    head, _, body = html.partition("</head>")
    sections = _NEW_SHEET.split(body)
    if len(sections) <= 2 * _SECTIONS_A_PART:
        return [html]
    starts = range(0, len(sections), _SECTIONS_A_PART)
    return [head + _NO_FOOTER + "".join(sections[start : start + _SECTIONS_A_PART]) for start in starts]


def footers_of(html: str, count: int) -> str:
    """A page that gives `count` sheets with nothing but this one's footers."""
    head, _, body = html.partition("</head>")
    sheets = '<div class="page"></div>' * (count - 1)
    return f"{head}{_SEE_THROUGH}<body>{_FOOTER.findall(body)[0]}{sheets}</body></html>"


def bound(parts: list[Printed], footers: str) -> bytes:
    from pypdf import PdfReader, PdfWriter
    from pypdf.annotations import Link
    from pypdf.generic import Fit, NameObject

    book, feet = PdfWriter(), PdfReader(io.BytesIO(render_pdf(footers).pdf))
    book.pdf_header, book.metadata = feet.pdf_header, feet.metadata
    book.root_object[NameObject("/Lang")] = feet.root_object["/Lang"]
    sheets = (sheet for part in parts for sheet in PdfReader(io.BytesIO(part.pdf)).pages)
    for sheet, foot in zip(map(book.add_page, sheets), feet.pages, strict=True):
        sheet.merge_page(foot)
        sheet.compress_content_streams()
    height, marks = float(feet.pages[0].mediabox.height), [each for part in parts for each in part.pages]

    def point(x: float, y: float, *_: float) -> tuple[float, float]:
        return x * _POINTS, height - y * _POINTS

    anchors = {name: (number, at) for number, each in enumerate(marks) for name, at in each.anchors.items()}
    parents: dict[int, Any] = {}
    for number, each in enumerate(marks):
        for level, title, at in each.bookmarks:
            parents[level] = book.add_outline_item(
                title=title, page_number=number, parent=parents.get(level - 1), fit=Fit.xyz(*point(*at))
            )
        for name, (left, top, right, bottom) in each.links:
            target, there = anchors[name]
            area = (*point(left, bottom), *point(right, top))
            book.add_annotation(number, Link(rect=area, target_page_index=target, fit=Fit.xyz(*point(*there))))
    book.write(out := io.BytesIO())
    return out.getvalue()
