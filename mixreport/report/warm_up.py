"""What a process can do for a report before there are results. This module itself loads nothing heavy."""

from typing import Any


def _a_line(axes: Any) -> None:
    axes.plot([0, 1], label="A line")


def warm_up(pdf: bool) -> None:
    """Draw and print a scrap, as the libraries load much of themselves and the fonts only on first use."""
    from mixreport.report.pdf import render_pdf
    from mixreport.report.plots.canvas import figure

    picture = figure()(_a_line)().for_a_page()
    if pdf:
        render_pdf(f'<b>Scrap</b><img src="data:image/svg+xml;base64,{picture}">')
