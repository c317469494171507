"""A figure with its caption and its numbers, and how all of them are saved."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure as Canvas

from neuroddx.core.parallel import process_map
from neuroddx.io.tables import write_frame
from neuroddx.report.pages import Picture, data_uri

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "legend.frameon": False,
        "text.parse_math": False,  # a dollar sign in a class name is text
        "svg.fonttype": "none",
        "svg.hashsalt": "neuroddx",
    }
)
DPI = 130


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    canvas: Canvas
    numbers: pd.DataFrame


def panels(
    count: int, width: float, height: float, columns: int | None = None, **shared: Any
) -> tuple[Canvas, list[Any]]:
    """A canvas with `count` axes, each about `width` by `height` inches."""
    columns = min(columns or count, count)
    rows = -(-count // columns)
    canvas = Canvas((width * columns, height * rows), layout="constrained")
    axes = list(canvas.subplots(rows, columns, squeeze=False, **shared).ravel())
    for spare in axes[count:]:
        spare.remove()
    return canvas, axes[:count]


def short(text: str, length: int = 18) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def _save(folder: Path, mark: str, figure: Figure) -> Picture:
    png = folder / f"{figure.name}.png"
    if mark:
        figure.canvas.supxlabel(mark, x=0.995, ha="right", fontsize=7, color="#666666")
    figure.canvas.savefig(png, dpi=DPI)
    figure.canvas.set_layout_engine("none")  # the layout is solved once
    figure.canvas.savefig(png.with_suffix(".svg"), dpi=DPI, metadata={"Date": None})
    write_frame(png.with_suffix(".tsv"), figure.numbers)
    width = round(figure.canvas.get_figwidth() * 100)
    return Picture(figure.name, figure.caption, data_uri(png.read_bytes(), "png"), width)


def save_figures(figures: Iterable[Figure | None], folder: Path, mark: str = "") -> dict[str, Picture]:
    """PNG, SVG and TSV of each, with `mark` in a corner. Gives what a page needs of them."""
    folder.mkdir(parents=True, exist_ok=True)
    return {one.name: one for one in process_map(partial(_save, folder, mark), filter(None, figures))}
