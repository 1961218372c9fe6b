"""One style for every figure: legible on a phone, and safe for colour-blind readers."""

import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator

from .inline import register_formatters

# Okabe and Ito's palette. The first two keep their meaning throughout the book, so PALETTE omits them.
PUBLISHED = "#D55E00"
CORRECTED = "#0072B2"
EVENT = "#882255"
OTHER = "#BBBBBB"
INK = "#222222"
MUTED = "#777777"
PALETTE = ["#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#999933", "#882255", "#777777", "#000000"]
WIDTH = 5.5
AS_PERCENT = FuncFormatter(lambda proportion, _: f"{100 * proportion:.3g}%")
# For labels in scripts that matplotlib's own font lacks, whichever of these are installed.
_OTHER_SCRIPTS = {"Arial Unicode MS", "Malgun Gothic", "Microsoft YaHei", "Nirmala UI", "Noto Sans CJK JP"}

mpl.rcParams.update(
    {
        # A dollar sign in a user's label is text, not the start of a formula.
        "text.parse_math": False,
        "font.family": ["DejaVu Sans", *sorted(_OTHER_SCRIPTS.intersection(get_font_names()))],
        "font.size": 8.5,
        "axes.titlesize": 9,
        "axes.titlelocation": "left",
        # Automatic title placement measures the y axis again in every layout pass and every draw.
        "axes.titley": 1.0,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": MUTED,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=PALETTE),
        "grid.color": "#E8E8E8",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "lines.linewidth": 1.4,
        # Journals refuse the default Type 3 fonts.
        "pdf.fonttype": 42,
        "figure.facecolor": "white",
        "figure.dpi": 200,
        "figure.figsize": (WIDTH, 3.0),
    }
)
register_formatters()


def create_figure(height: float = 3.0, rows: int = 1, columns: int = 1, **subplots: Any) -> tuple[Figure, Any]:
    """A figure of the book's width, and its axes."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **subplots)


def finalise_figure(plot: Any) -> Figure:
    """The figure of an axes or a seaborn grid, laid out, and taken from pyplot so that it shows only once."""
    figure = plot.figure
    if figure.canvas.manager:
        from matplotlib import pyplot

        if figure.get_layout_engine() is None:
            figure.tight_layout()
        pyplot.close(figure)
    return figure


def wrap_label(label: object, width: int = 38) -> str:
    """At most two lines, so that a long label cannot collapse the axes."""
    text = str(label)
    return textwrap.fill(text if len(text) <= 2 * width - 8 else text[: 2 * width - 9] + "…", width)


def set_row_labels(axes: Axes, labels: Iterable[object], width: int = 38) -> None:
    """Label a plot's rows, from the top down."""
    names = [wrap_label(label, width) for label in labels]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def set_log_scale(axes: Axes, which: str = "x", max_ticks: int = 8) -> None:
    """A logarithmic axis with plain numbers. Call it after plotting."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(_choose_log_locator(low, high, max_ticks))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_locator(NullLocator())


def _choose_log_locator(low: float, high: float, max_ticks: int) -> Locator:
    if high / low < 3:
        return MaxNLocator(max_ticks - 1, steps=[1, 2, 5, 10])
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)):
        ticks = LogLocator(subs=steps, numticks=100).tick_values(low, high)
        if sum(low <= tick <= high for tick in ticks) <= max_ticks:
            return LogLocator(subs=steps, numticks=100)
    return LogLocator(numticks=max_ticks + 2)
