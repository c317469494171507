"""Draw slices of a brain in the template's orientation, with the patient's left on the left.

A panel is one slice as RGB values from 0 to 1, shaped (rows, columns, 3). This uses Pillow and not matplotlib, which
takes longer to import than these pictures take to draw.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image as PillowImage
from PIL import ImageDraw, ImageFont

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.resampling import resample

# The template's axis that each kind of slice is perpendicular to.
SAGITTAL = 0
CORONAL = 1
AXIAL = 2


class Cut(NamedTuple):
    """Where a slice lies in the template."""

    axis: int
    position_mm: float


class PanelRow(NamedTuple):
    """One row of a montage, with a panel for each cut."""

    title: str
    panels: Sequence[Array]


MIDLINE_CUT = Cut(SAGITTAL, 2)
OFF_MIDLINE_CUTS = (Cut(AXIAL, -18), Cut(AXIAL, 8), Cut(AXIAL, 30), Cut(CORONAL, -18), Cut(SAGITTAL, -26))
STANDARD_CUTS = (*OFF_MIDLINE_CUTS, MIDLINE_CUT)

PIXEL_MM = 0.8
PANEL_HEIGHT_MM = 226  # with room for a title
TITLE_OFFSET_MM = 7  # the brain sits this far below a panel's centre
FIELD_OF_VIEW_MM = ((-86, 86), (-120, 90), (-90, 100))  # along the template's x, y and z
T1_WHITE_LEVEL = 1.25  # the intensity that is drawn white; bright tissue is near 1
FONT_SIZE = 14
SIDE_LETTER_COLOUR = "#bbbbbb"


def _slice_grid(cut: Cut) -> Grid:
    """The pixels of one slice in template space, as a grid shaped (1, rows, columns)."""
    horizontal, vertical = (axis for axis in range(3) if axis != cut.axis)
    left_mm, right_mm = FIELD_OF_VIEW_MM[horizontal]
    top_mm = sum(FIELD_OF_VIEW_MM[vertical]) / 2 + PANEL_HEIGHT_MM / 2 + TITLE_OFFSET_MM
    affine = np.eye(4)
    affine[cut.axis] = [1, 0, 0, cut.position_mm]
    affine[vertical] = [0, -PIXEL_MM, 0, top_mm]
    affine[horizontal] = [0, 0, PIXEL_MM, left_mm]
    rows = round(PANEL_HEIGHT_MM / PIXEL_MM)
    columns = round((right_mm - left_mm) / PIXEL_MM)
    return Grid((1, rows, columns), affine)


def take_slices(image: Image, template_to_image: Array, cuts: Sequence[Cut] = STANDARD_CUTS) -> list[Array]:
    """The image's values on each cut, shaped (rows, columns). Rows run downwards, and all slices have one height."""
    return [resample(image, _slice_grid(cut), Warp(template_to_image)).data[0] for cut in cuts]


def grey_panel(intensities: Array, white_level: float) -> Array:
    """A slice as a panel that runs from black at zero to white at `white_level`."""
    brightness = np.clip(intensities / white_level, 0, 1)
    return np.repeat(brightness[..., np.newaxis], 3, axis=-1)


def blend(panel: Array, colours: Array, opacity: Array) -> Array:
    """Paint over a panel. `colours` (RGB) and `opacity` (0 to 1) each hold one value, or one for each pixel."""
    return panel + (colours - panel) * opacity[..., np.newaxis]


def montage(rows: Sequence[PanelRow], cuts: Sequence[Cut]) -> PillowImage.Image:
    """Join panels into one picture, with each row's title, and letters for left, right, posterior and anterior."""
    pixels = np.vstack([np.hstack(row.panels) for row in rows])
    picture = PillowImage.fromarray((pixels * 255).astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(FONT_SIZE)
    row_height = picture.height // len(rows)
    for index, row in enumerate(rows):
        top = index * row_height
        draw.text((6, top + 1), row.title, "white", font)
        letter_top = top + row_height - 30
        left = 0
        for cut, panel in zip(cuts, row.panels, strict=True):
            right = left + panel.shape[1]
            left_letter, right_letter = ("P", "A") if cut.axis == SAGITTAL else ("L", "R")
            draw.text((left + 8, letter_top), left_letter, SIDE_LETTER_COLOUR, font)
            draw.text((right - 18, letter_top), right_letter, SIDE_LETTER_COLOUR, font)
            left = right
    return picture
