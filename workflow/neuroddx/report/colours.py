"""Colours that colour-blind readers can tell apart (Okabe and Ito, then Tol)."""

from collections.abc import Sequence

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PINK = "#cc79a7"
VERMILION = "#d55e00"
SKY_BLUE = "#56b4e9"
INDIGO = "#332288"
OLIVE = "#999933"
WINE = "#882255"
TEAL = "#44aa99"
GREY = "#777777"
SAND = "#ddcc77"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY_BLUE, INDIGO, OLIVE, WINE, TEAL, GREY, SAND)

NEAR_BLACK = "#222222"  # for marks that belong to no class
CHANCE_GREY = "#999999"  # for reference lines


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """Each class's colour, which is the same in every figure and page. After twelve classes they repeat."""
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(classes)}
