"""From a function that draws to a picture: in a page, in a file, or on the user's own axes.

matplotlib is slow to load, so only the process that draws imports it.
"""

import base64
import io
import pickle
import re
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

import numpy as np

from mixreport.processes import crew
from mixreport.report.plots.svg import slimmed
from mixreport.report.text import printable

CONTROL, CASE, INK, PALE, EQUIVOCAL = "#1f6aa5", "#c8551b", "#1c2430", "#c9ced6", "#d9a400"
DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2)), (0, (2, 1)))
SERIES = (INK, CASE, CONTROL, "#3d8361", "#7a5195")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mixreport",
    "pdf.fonttype": 42,
    "font.family": "DejaVu Sans",
    "font.size": 7.5,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#69717d",
    "axes.titley": 1.0,  # else room is measured for a title that is not there
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 1.9,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.0,
}


_STYLING = threading.Lock()  # matplotlib's settings are those of the whole process
FEW_FIGURES = 12  # these take about as long as loading matplotlib
_KEY_ROW, _LETTER, _HANDLE = 0.15, 0.063, 0.36  # inches
_PLACE = re.compile(r'<img src="figure:(\d+)"')


def _add_key(axes: Any, width: float | None) -> int:
    """Above the axes, in as many columns as fit. Returns its rows. Users' text is never read as mathematics."""
    artists = [*axes.patches, *axes.lines, *axes.collections, *axes.containers]
    order = {id(each): place for place, each in enumerate(axes.get_children())}
    drawn = [
        each for each in artists if not each.get_label().startswith("_") or getattr(each, "get_gid", str)() == "key"
    ]
    drawn.sort(key=lambda each: order.get(id(each), -1))
    if not drawn:
        return 0
    labels = [printable(each.get_label()) for each in drawn]
    lengths = _HANDLE + _LETTER * np.array([len(each) for each in labels])
    fitting = (
        count for count in range(len(labels), 0, -1) if sum(map(max, np.array_split(lengths, count))) <= (width or 0)
    )
    columns = next(fitting, 1)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "ncols": columns} if width else {}
    for text, label in zip(axes.legend(drawn, ["key"] * len(drawn), **place).get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return -(-len(labels) // columns)


@cache
def _blank_figure() -> bytes:
    """Axes and their ticks are three times as quick to unpickle as to make."""
    from matplotlib.figure import Figure

    axes = Figure().add_axes((0, 0, 1, 1))
    axes.xaxis.get_major_ticks(6)
    axes.yaxis.get_major_ticks(2)
    return pickle.dumps(axes.figure)


@dataclass
class Drawing:
    """Sizes are in inches. `left` is the room for the vertical axis, and `draw` the function that `figure` made."""

    draw: Any
    arguments: tuple[Any, ...]
    height: float
    left: float
    width: float = 3.5

    def on(self, axes: Any) -> Any:
        self.draw.__wrapped__(axes, *self.arguments)
        _add_key(axes, None)
        return axes

    def saved(self, kind: str, width: float | None = None) -> bytes:
        """As "svg" or "pdf". Text keeps its size at any width."""
        from matplotlib import style

        width = width or self.width
        height = self.height * (width / self.width) ** 0.7
        with (
            _STYLING,
            style.context(["default", _STYLE]),
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            canvas, out = pickle.loads(_blank_figure()), io.BytesIO()
            canvas.set_size_inches(width, height)
            (axes,) = canvas.axes
            self.draw.__wrapped__(axes, *self.arguments)
            top = 0.08 + _KEY_ROW * _add_key(axes, width - self.left)
            canvas.set_figheight(height := height + top)
            axes.set_position(
                (self.left / width, 0.38 / height, 1 - (self.left + 0.15) / width, 1 - (0.38 + top) / height)
            )
            unset = ["Date", "Creator", "Format", "Type"] if kind == "svg" else ["CreationDate", "Creator", "Producer"]
            canvas.savefig(out, format=kind, metadata=dict.fromkeys(unset))
        return out.getvalue()

    def for_a_page(self) -> str:
        return base64.b64encode(slimmed(self.saved("svg"))).decode()


def figure(height: float = 1.75, left: float = 0.22) -> Callable[[Callable[..., None]], Callable[..., Drawing]]:
    """Turn `draw(axes, ...)` into a function of the other arguments that gives a `Drawing`."""

    def wrap(draw: Callable[..., None]) -> Callable[..., Drawing]:
        @wraps(draw)
        def drawing(*arguments: Any, **size: float) -> Drawing:
            return Drawing(drawing, arguments, **{"height": height, "left": left} | size)

        return drawing

    return wrap


@dataclass
class Gallery:
    """The figures of one or more pages, each with its caption. They are drawn once the text is done."""

    figures: list[tuple[Drawing, str]] = field(default_factory=list)
    pictures: dict[int, str] = field(default_factory=dict)

    def place(self, drawing: Drawing, caption: str) -> str:
        if (drawing, caption) not in self.figures[:2]:  # only the opening pages are shown twice
            self.figures.append((drawing, caption))
            return f"figure:{len(self.figures) - 1}"
        return f"figure:{self.figures.index((drawing, caption))}"

    def filled(self, page: str) -> str:
        wanted = sorted(set(map(int, _PLACE.findall(page))) - set(self.pictures))
        with crew() as hands:
            drawn = hands.map(Drawing.for_a_page, [(self.figures[number][0],) for number in wanted], FEW_FIGURES)
        self.pictures.update(zip(wanted, drawn, strict=True))
        return _PLACE.sub(lambda place: f'<img src="data:image/svg+xml;base64,{self.pictures[int(place[1])]}"', page)


def name_axes(axes: Any, across: str, up: str) -> None:
    axes.set_xlabel(printable(across), parse_math=False)
    axes.set_ylabel(printable(up), parse_math=False)


def log_ticks(axis: Any, low: float, high: float) -> None:
    from matplotlib import ticker

    decades = np.log10(high / low)
    by_decade = ticker.LogLocator(subs=(1, 2, 5) if decades < 2.7 else (1,), numticks=7)
    axis.set_major_locator(ticker.MaxNLocator(5) if decades < 1 else by_decade)
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def round_ticks(axis: Any, whole: bool) -> None:
    from matplotlib import ticker

    axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
