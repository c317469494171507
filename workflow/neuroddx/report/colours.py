"""Colours that colour-blind readers can tell apart (Okabe and Ito, then Tol)."""

from collections.abc import Sequence

PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9",
    "#332288", "#999933", "#882255", "#44aa99", "#777777", "#ddcc77",
)  # fmt: skip


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    return {name: PALETTE[k % len(PALETTE)] for k, name in enumerate(classes)}
