"""A PDF that is bound from parts is the PDF that WeasyPrint would print in one go."""

import base64
import subprocess

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from support import analyse, pdf_text, saved, study_frame

from mixreport.report import plots
from mixreport.report.binding import parts_of
from mixreport.report.html import render_html
from mixreport.report.pdf import render_pdf

pytestmark = pytest.mark.pdf


def pictures(path):
    subprocess.run(["pdftoppm", "-gray", "-r", "60", path, path.with_suffix("")], check=True)
    return np.array([Image.open(each) for each in sorted(path.parent.glob(f"{path.stem}-*.pgm"))], int)


def ties(path):
    """Each bookmark's and each link's page and height."""
    book = PdfReader(path)

    def goal(place):
        place = book.named_destinations[place].dest_array if isinstance(place, str) else place
        return book.get_page_number(place[0].get_object()), round(place[3], 2)

    marks = [(each.title, goal(each.dest_array)) for each in [book.outline[0], *book.outline[1]]]
    links = [
        (number, sorted(round(edge, 2) for edge in link["/Rect"]), goal(link["/Dest"]))
        for number, page in enumerate(book.pages)
        for link in (each.get_object() for each in page.get("/Annots", []))
    ]
    return book.metadata.title, marks, links


def test_the_bound_pdf_has_the_same_pages_links_and_bookmarks_on_any_number_of_cores(tmp_path):
    frame = study_frame(80)
    frame = frame.assign(**{f"m{seed}": study_frame(80, seed=seed).tau + frame.tau for seed in range(1, 7)})
    analysis = analyse(frame, title="Seven <markers> & </head>")
    analysis.save(tmp_path / "all")
    analysis.workers = 1
    analysis.save(tmp_path / "one")
    html, bound = (tmp_path / "all/report.html").read_text(), tmp_path / "all/report.pdf"
    whole = saved(tmp_path, render_pdf(html).pdf, "whole.pdf")
    assert len(parts_of(html)) == 3
    assert bound.read_bytes() == (tmp_path / "one/report.pdf").read_bytes()
    assert pdf_text(bound, "-layout") == pdf_text(whole, "-layout")
    assert np.abs(pictures(bound) - pictures(whole)).max() <= 2
    assert ties(bound) == ties(whole)
    assert len(ties(bound)[2]) == 7


def test_a_slimmed_figure_looks_like_matplotlibs_own(tmp_path):
    render_html(analyse(study_frame()).results, gallery := plots.Gallery())
    drawings = [drawing for drawing, _ in gallery.figures]
    seen = []
    for name, coded in (
        ("slim", plots.Drawing.for_a_page),
        ("own", lambda each: base64.b64encode(each.saved("svg")).decode()),
    ):
        page = "".join(f'<img style="width: 48%" src="data:image/svg+xml;base64,{coded(each)}">' for each in drawings)
        seen.append(pictures(saved(tmp_path, render_pdf(page).pdf, f"{name}.pdf")))
    assert np.mean(np.abs(seen[0] - seen[1]) > 60) < 0.02 * np.mean(seen[1] < 200)
