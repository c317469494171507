"""Brain pictures: slices in the template's pose, the patient's left on the left, and no face."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as Picture
from PIL import ImageColor, ImageDraw, ImageFont

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import CSF, WHITE, Regions
from neuroddx.imaging.resampling import resample
from neuroddx.report.colours import PALETTE

type Cut = tuple[int, float]  # an axis, and a template coordinate along it
PIXEL_MM = 0.8
HEIGHT_MM = 226  # with room for a title
CUTS: tuple[Cut, ...] = ((2, -18), (2, 8), (2, 30), (1, -18), (0, -26), (0, 2))
_RANGES = ((-86, 86), (-120, 90), (-90, 100))
_RGB = np.array([ImageColor.getrgb(colour) for colour in PALETTE]) / 255


def slices(image: Image, matrix: Array, cuts: Sequence[Cut] = CUTS) -> list[Array]:
    """`matrix` carries template points into the image. Rows run top to bottom, and all have one height."""
    result, height = [], round(HEIGHT_MM / PIXEL_MM)
    for axis, position in cuts:
        across, up = (other for other in range(3) if other != axis)
        affine = np.zeros((4, 4))
        affine[[axis, up, across, 3], range(4)] = 1, -PIXEL_MM, PIXEL_MM, 1
        affine[[axis, up, across], 3] = position, sum(_RANGES[up]) / 2 + HEIGHT_MM / 2 + 7, _RANGES[across][0]
        grid = Grid((1, height, round(np.ptp(_RANGES[across]) / PIXEL_MM)), affine)
        result.append(resample(image, grid, Warp(matrix)).data[0])
    return result


def _grey(values: Array, white: float) -> Array:
    return np.repeat(np.clip(values / white, 0, 1)[..., None], 3, axis=-1)


def _outline(mask: Array) -> Array:
    return mask & dilate(~mask[None], 1)[0]


def _tint(picture: Array, colours: Array, alpha: Array) -> Array:
    return picture + (colours - picture) * alpha[..., None]


def sheet(rows: Sequence[tuple[str, Sequence[Array]]], cuts: Sequence[Cut]) -> Picture.Image:
    picture = Picture.fromarray((np.vstack([np.hstack(panels) for _, panels in rows]) * 255).astype(np.uint8))
    draw, font, height = ImageDraw.Draw(picture), ImageFont.load_default(14), len(rows[0][1][0])
    for k, (title, panels) in enumerate(rows):
        draw.text((6, k * height + 1), title, "white", font)
        left = 0
        for (axis, _), panel in zip(cuts, panels, strict=True):
            for text, x in zip("PA" if axis == 0 else "LR", (left + 8, left + panel.shape[1] - 18), strict=True):
                draw.text((x, (k + 1) * height - 30), text, "#bbbbbb", font)
            left += panel.shape[1]
    return picture


def _region_colours(count: int, twins: Array | None = None) -> Array:
    """Sides share a colour."""
    index = (
        np.arange(count + 1)
        if twins is None
        else np.unique(np.minimum(np.arange(count + 1), twins), return_inverse=True)[1]
    )
    vivid = _RGB[np.ptp(_RGB, axis=1) > 0.1]  # grey would vanish on a brain
    return vivid[index * 5 % len(vivid)] * (1 - 0.25 * (index // len(vivid) % 2))[:, None]


def qc_overlay(
    t1: Image, masks: Image, labels: Image, regions: Regions, matrix: Array,
    flair: Image | None, parcels: Image, lesions: Image | None, stem: Image | None,
) -> Picture.Image:  # fmt: skip
    levels = slices(masks, matrix)
    shown = [dilate(level[None] > 0, round(8 / PIXEL_MM))[0] for level in levels]
    greys = [_grey(values * near, 1.25) for values, near in zip(slices(t1, matrix), shown, strict=True)]
    outlined = [
        _tint(_tint(g, _RGB[5], _outline(m > 0)), _RGB[1], _outline(m > 1)) for g, m in zip(greys, levels, strict=True)
    ]
    colours, alpha = _region_colours(len(regions), regions.mirror), np.where(regions.tissue == WHITE, 0.15, 0.55)
    colours[regions.tissue == CSF], alpha[0] = _RGB[6], 0
    painted = [_tint(g, colours[codes], alpha[codes]) for g, codes in zip(greys, slices(labels, matrix), strict=True)]
    if stem:
        division = slices(stem, matrix, CUTS[-1:])[0]
        painted[-1] = np.where(
            division[..., None] > 0, _tint(greys[-1], _RGB[[0, 1, 2, 3]][division], np.array(0.6)), painted[-1]
        )
    rows = [
        ("T1: brain mask (orange) and intracranial mask (blue)", outlined),
        ("Regions; at the midline, midbrain (orange), pons (green) and medulla (pink)" if stem else "Regions", painted),
    ]
    if flair and lesions:
        colours, panels = _region_colours(255), []
        for values, near, codes, lesion in zip(
            slices(flair, matrix), shown, slices(parcels, matrix), slices(lesions, matrix), strict=True
        ):
            panels.append(
                _tint(
                    _tint(_grey(values * near, 1.6), colours[codes], 0.22 * (codes > 0)),
                    np.array([1, 1, 0]),
                    _outline(lesion > 0),
                )
            )
        rows.append(("FLAIR: white-matter subregions, and lesions (yellow)", panels))
    return sheet(rows, CUTS)


def value_panels(
    t1: Image, labels: Image, values: Array, matrix: Array, cuts: Sequence[Cut], ramp: Array
) -> list[Array]:
    """Each code's value, from 0 to 1, in the colours of `ramp` over the anatomy. NaN stays unpainted."""
    panels = []
    for grey, codes in zip(slices(t1, matrix, cuts), slices(labels, matrix, cuts), strict=True):
        value = values[codes]
        colours = ramp[(np.nan_to_num(value).clip(0, 1) * (len(ramp) - 1)).astype(int)]
        panels.append(_tint(_grey(grey, 1.25), colours, 0.8 * np.isfinite(value)))
    return panels
