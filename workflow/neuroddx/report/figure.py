"""A matplotlib figure with its caption and its numbers, and how it is laid out and saved."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroddx.core.parallel import process_map
from neuroddx.io.tables import write_frame
from neuroddx.report.pages import EmbeddedFigure, data_uri

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "legend.frameon": False,
        "text.parse_math": False,  # a dollar sign in a class name is text
        "svg.fonttype": "none",  # text stays editable
        "svg.hashsalt": "neuroddx",  # the same figure gives the same file
    }
)
DPI = 130
PAGE_PIXELS_PER_INCH = 100
LABEL_CHARACTERS = 18
CLASS_TICK_CHARACTERS = 12
MOST_TITLE_LINES = 3


@dataclass(frozen=True)
class ReportFigure:
    name: str  # of its files, without a suffix
    caption: str
    figure: Figure
    numbers: pd.DataFrame  # what it shows, saved beside it as TSV


def subplot_grid(
    count: int, width: float, height: float, *, most_columns: int | None = None, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` plots, each about `width` by `height` inches. By default they are all in one row."""
    columns = min(most_columns or count, count)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).ravel())
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def single_plot(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure of `width` by `height` inches with one plot."""
    figure, (ax,) = subplot_grid(1, width, height)
    return figure, ax


def order_rows_downwards(ax: Axes, count: int) -> None:
    """Fit the y axis to rows at 0, 1, 2, ..., with the first at the top."""
    ax.set_ylim(count - 0.4, -0.6)


def truncate(text: str, length: int = LABEL_CHARACTERS) -> str:
    if len(text) <= length:
        return text
    return text[: length - 1] + "…"


def wrap_title(text: str, line_length: int) -> str:
    return textwrap.fill(text, line_length, max_lines=MOST_TITLE_LINES, placeholder="…")


def _save_figure(folder: Path, watermark: str, report_figure: ReportFigure) -> EmbeddedFigure:
    figure = report_figure.figure
    png = folder / f"{report_figure.name}.png"
    if watermark:
        figure.supxlabel(watermark, x=0.995, ha="right", fontsize=7, color="#666666")
    figure.savefig(png, dpi=DPI)
    figure.set_layout_engine("none")  # the SVG reuses the layout that was solved for the PNG
    figure.savefig(png.with_suffix(".svg"), dpi=DPI, metadata={"Date": None})
    write_frame(png.with_suffix(".tsv"), report_figure.numbers)
    return EmbeddedFigure(
        name=report_figure.name,
        caption=report_figure.caption,
        uri=data_uri(png.read_bytes(), "png"),
        width_px=round(figure.get_figwidth() * PAGE_PIXELS_PER_INCH),
    )


def save_figures(
    figures: Iterable[ReportFigure | None], folder: Path, watermark: str = ""
) -> dict[str, EmbeddedFigure]:
    """Save each figure as PNG, SVG and TSV, with `watermark` in a corner. None stands for one that does not apply."""
    folder.mkdir(parents=True, exist_ok=True)
    drawn = [figure for figure in figures if figure is not None]
    saved = process_map(partial(_save_figure, folder, watermark), drawn)
    return {figure.name: figure for figure in saved}
