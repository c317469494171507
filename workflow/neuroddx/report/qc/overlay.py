"""A scan's QC picture: its masks, regions and lesions over the T1 and FLAIR, without the face."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as PillowImage
from PIL import ImageColor

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import CSF, WHITE, Regions
from neuroddx.report.colours import BLUE, GREEN, INDIGO, ORANGE, PALETTE, PINK, SKY_BLUE
from neuroddx.report.slices import (
    MIDLINE_CUT,
    PIXEL_MM,
    STANDARD_CUTS,
    T1_WHITE_LEVEL,
    PanelRow,
    blend,
    grey_panel,
    montage,
    take_slices,
)

VISIBLE_MARGIN_MM = 8  # around the masks; all beyond it is black, which hides the face
FLAIR_WHITE_LEVEL = 1.6  # above the T1's, so that bright lesions keep their detail
HIGHEST_CODE = 255  # region codes are single bytes

REGION_OPACITY = 0.55
WHITE_MATTER_OPACITY = 0.15
BRAINSTEM_OPACITY = 0.6
SUBREGION_OPACITY = 0.22
LESION_COLOUR = "yellow"
BRAINSTEM_COLOURS = (BLUE, ORANGE, GREEN, PINK)  # by code: background (never drawn), midbrain, pons and medulla

LEAST_CHROMA = 0.1  # of a region's colour, since grey would not show on a brain
COLOUR_STRIDE = 5  # consecutive regions take colours this far apart in the palette
DARKENING = 0.25  # of every second pass through the palette, which doubles the number of colours


def _rgb(colour: str) -> Array:
    return np.array(ImageColor.getrgb(colour)) / 255


def _dilate_slice(mask: Array, pixels: int) -> Array:
    return dilate(mask[np.newaxis], pixels)[0]


def _draw_outline(panel: Array, mask: Array, colour: str) -> Array:
    """The panel with the mask's outermost pixels in a solid colour."""
    edge = mask & _dilate_slice(~mask, 1)
    return blend(panel, _rgb(colour), edge)


def _distinct_colours(indices: Array) -> Array:
    """An RGB colour for each index, shaped (indices, 3), such that consecutive indices are easy to tell apart."""
    palette = np.array([_rgb(colour) for colour in PALETTE])
    palette = palette[np.ptp(palette, axis=1) > LEAST_CHROMA]
    colours = palette[indices * COLOUR_STRIDE % len(palette)]
    is_second_pass = indices // len(palette) % 2 == 1
    colours[is_second_pass] *= 1 - DARKENING
    return colours


def _grey_panels(slices: Sequence[Array], visible: Sequence[Array], white_level: float) -> list[Array]:
    return [grey_panel(values * mask, white_level) for values, mask in zip(slices, visible, strict=True)]


def _mask_row(t1_panels: Sequence[Array], mask_slices: Sequence[Array]) -> PanelRow:
    panels = []
    for panel, levels in zip(t1_panels, mask_slices, strict=True):
        panel = _draw_outline(panel, levels > 0, SKY_BLUE)
        panels.append(_draw_outline(panel, levels > 1, ORANGE))
    return PanelRow("T1: brain mask (orange) and intracranial mask (blue)", panels)


def _region_row(
    t1_panels: Sequence[Array], label_slices: Sequence[Array], regions: Regions, brainstem_slice: Array | None
) -> PanelRow:
    """`brainstem_slice` lies on the midline, which is the last panel."""
    # A region and its mirror image share a colour.
    lower_code_of_pair = np.minimum(np.arange(len(regions) + 1), regions.mirror)
    _, pair_indices = np.unique(lower_code_of_pair, return_inverse=True)
    colours = _distinct_colours(pair_indices)
    colours[regions.tissue == CSF] = _rgb(INDIGO)
    opacity = np.where(regions.tissue == WHITE, WHITE_MATTER_OPACITY, REGION_OPACITY)
    opacity[0] = 0  # the background

    panels = []
    for panel, codes in zip(t1_panels, label_slices, strict=True):
        panels.append(blend(panel, colours[codes], opacity[codes]))
    if brainstem_slice is None:
        return PanelRow("Regions", panels)

    brainstem_colours = np.array([_rgb(colour) for colour in BRAINSTEM_COLOURS])
    brainstem_panel = blend(t1_panels[-1], brainstem_colours[brainstem_slice], np.array(BRAINSTEM_OPACITY))
    panels[-1] = np.where(brainstem_slice[..., np.newaxis] > 0, brainstem_panel, panels[-1])
    return PanelRow("Regions; at the midline, midbrain (orange), pons (green) and medulla (pink)", panels)


def _lesion_row(
    flair_panels: Sequence[Array], subregion_slices: Sequence[Array], lesion_slices: Sequence[Array]
) -> PanelRow:
    colours = _distinct_colours(np.arange(HIGHEST_CODE + 1))
    panels = []
    for panel, codes, lesions in zip(flair_panels, subregion_slices, lesion_slices, strict=True):
        panel = blend(panel, colours[codes], np.where(codes > 0, SUBREGION_OPACITY, 0))
        panels.append(_draw_outline(panel, lesions > 0, LESION_COLOUR))
    return PanelRow("FLAIR: white-matter subregions, and lesions (yellow)", panels)


def qc_overlay(
    t1: Image,
    masks: Image,
    labels: Image,
    regions: Regions,
    template_to_subject: Array,
    flair: Image | None,
    subregions: Image,
    lesions: Image | None,
    brainstem: Image | None,
) -> PillowImage.Image:
    """Rows of six slices: the masks, the regions and, with a FLAIR, the white-matter subregions and lesions.

    All images are in the subject's space. `masks` is 2 in the brain, 1 elsewhere inside the skull, and 0 outside.
    `brainstem` is 1 in the midbrain, 2 in the pons and 3 in the medulla. `template_to_subject` is a 4 x 4 affine.
    """

    def slices_of(image: Image) -> list[Array]:
        return take_slices(image, template_to_subject)

    mask_slices = slices_of(masks)
    visible = [_dilate_slice(levels > 0, round(VISIBLE_MARGIN_MM / PIXEL_MM)) for levels in mask_slices]
    t1_panels = _grey_panels(slices_of(t1), visible, T1_WHITE_LEVEL)
    brainstem_slice = None
    if brainstem is not None:
        (brainstem_slice,) = take_slices(brainstem, template_to_subject, [MIDLINE_CUT])

    rows = [_mask_row(t1_panels, mask_slices), _region_row(t1_panels, slices_of(labels), regions, brainstem_slice)]
    if flair is not None and lesions is not None:
        flair_panels = _grey_panels(slices_of(flair), visible, FLAIR_WHITE_LEVEL)
        rows.append(_lesion_row(flair_panels, slices_of(subregions), slices_of(lesions)))
    return montage(rows, STANDARD_CUTS)
