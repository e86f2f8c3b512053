"""Files to put into a paper: each figure with its caption, and the methods."""

import re

from mixreport.processes import crew
from mixreport.report import methods
from mixreport.report.plots import Drawing, Gallery
from mixreport.report.plots.canvas import FEW_FIGURES
from mixreport.report.text import printable
from mixreport.results.documents import Application, Report, Results

_ONE_COLUMN = 89  # millimetres


def for_a_paper(document: Results, gallery: Gallery) -> dict[str, bytes]:
    width, files = document.settings.get("figure_width", _ONE_COLUMN) / 25.4, dict[str, bytes]()
    tasks = [(drawing, kind, width) for drawing, _ in gallery.figures for kind in ("svg", "pdf")]
    with crew() as hands:
        saved = iter(hands.map(Drawing.saved, tasks, FEW_FIGURES))
    for number, (drawing, caption) in enumerate(gallery.figures, 1):
        words = f"{drawing.draw.__name__} {caption.partition(':')[0][:40]}"
        name = f"{document.kind}-figure-{number:03}-{re.sub('[^a-z0-9]+', '-', words.lower()).strip('-')}"
        files |= {f"{name}.{kind}": next(saved) for kind in ("svg", "pdf")}
        files[f"{name}.txt"] = f"{printable(caption)}{' Synthetic data.' * document.synthetic}\n".encode()
    if isinstance(document, Report | Application):
        files[f"{document.kind}-methods.txt"] = printable(methods.to_paste(document)).encode()
    return files
