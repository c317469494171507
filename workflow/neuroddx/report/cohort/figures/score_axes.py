"""Plots with a score from 0 to 1 along x, and one named row for each thing that is compared."""

from collections.abc import Sequence
from typing import Protocol

from matplotlib.axes import Axes

from neuroddx.report.colours import CHANCE_GREY
from neuroddx.report.figure import order_rows_downwards

GRID_COLOUR = "#eeeeee"
LEFT_MARGIN = 0.03  # beyond the chance line
RIGHT_MARGIN = 0.04


class Score(Protocol):
    """A row of a table of scores."""

    mean: float
    sd: float  # over repeats; NaN with only one
    ci_low: float  # the 95 % bootstrap interval
    ci_high: float


def plot_score(ax: Axes, score: Score, y: float, colour: str, label: str | None = None) -> None:
    """A dot for the mean, a thick bar for one standard deviation each way, and a thin bar for the interval."""
    ax.plot([score.ci_low, score.ci_high], [y, y], color=colour, lw=0.9)
    ax.plot([score.mean - score.sd, score.mean + score.sd], [y, y], color=colour, lw=3, solid_capstyle="butt")
    ax.plot(score.mean, y, "o", color=colour, ms=5, label=label, clip_on=False)


def finish_score_axes(ax: Axes, row_names: Sequence[str], title: str, chance: float | None = None) -> None:
    """After the scores are plotted: name the rows, mark chance, and fit the limits to both."""
    if chance is not None:
        ax.axvline(chance, color=CHANCE_GREY, ls=":", lw=1)
    ax.set_yticks(range(len(row_names)), row_names)
    left, right = ax.get_xlim()
    if chance is not None:
        left = min(left, chance - LEFT_MARGIN)
    ax.set_title(title)
    order_rows_downwards(ax, len(row_names))
    ax.set_xlim(max(left, 0), min(right, 1) + RIGHT_MARGIN)
    ax.grid(axis="x", color=GRID_COLOUR)
