"""Choose the atlases most like a subject, register them, and carry their labels onto its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import LEFT_RIGHT_FLIP, Array, Image, Warp
from neuroddx.core.parallel import thread_map
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.deformable import ATLAS_LEVELS, register_bspline
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.registration.similarity import BRIGHTEST, to_bytes
from neuroddx.imaging.registration.template import Alignment, Template
from neuroddx.imaging.resampling import compose, resample

THUMBNAIL_MM = 4.0  # the resolution at which atlases are ranked
START_FIELD_MM = 6.0  # the grid of the warp through the template, from which each registration starts
MASK_MARGIN_MM = 2  # the score takes in this much round the brain, so that its edge counts


@dataclass(frozen=True)
class Atlas:
    """A labelled brain in its own space."""

    t1: Image  # anchored intensities, as bytes
    labels: Image  # region codes
    template_to_atlas: Warp
    thumbnail: Array


@dataclass(frozen=True)
class WarpedAtlases:
    """Atlases on the subject's grid, shaped (atlases, x, y, z) with the best ranked first."""

    t1: Array  # anchored intensities, as bytes
    labels: Array  # region codes
    match: float  # their mean local correlation with the subject


class _Choice(NamedTuple):
    atlas: Atlas
    mirrored: bool


def thumbnail(t1: Image, template_to_subject: Warp, template: Template) -> Array:
    """A coarse picture in template space. It uses the warp's affine part alone, so that ventricle size still shows."""
    grid = template.t1.grid.with_spacing(THUMBNAIL_MM)
    return resample(at_resolution(t1, THUMBNAIL_MM), grid, Warp(template_to_subject.matrix), extend=True).data


def _rank(atlases: Sequence[Atlas], subject_thumbnail: Array) -> list[_Choice]:
    """The atlases and their mirror images, by the squared difference of their thumbnails from the subject's."""

    def difference(choice: _Choice) -> float:
        picture = choice.atlas.thumbnail
        if choice.mirrored:
            picture = picture[::-1]
        return float(np.square(subject_thumbnail - picture).sum())

    choices = [_Choice(atlas, mirrored) for atlas in atlases for mirrored in (False, True)]
    return sorted(choices, key=difference)


def propagate(
    t1: Image,
    mask: Array,
    alignment: Alignment,
    template: Template,
    atlases: Sequence[Atlas],
    regions: Regions,
    count: int,
) -> WarpedAtlases:
    """Rank the atlases and their mirror images, and register the best `count` to an anchored brain."""
    choices = _rank(atlases, thumbnail(t1, alignment.template_to_subject, template))[:count]
    fixed = FixedImage(t1, dilate(mask, round(MASK_MARGIN_MM / t1.grid.voxel_mm)).astype(np.float32))
    thread_map(fixed.at, [level.voxel_mm for level in ATLAS_LEVELS])  # once, before the threads share them
    start_grid = t1.grid.with_spacing(START_FIELD_MM)
    images, labels = np.zeros((2, len(choices), *t1.grid.shape), np.uint8)

    def register(rank: int) -> float:
        """Fill one atlas's place in `images` and `labels`, and return its match."""
        atlas, mirrored = choices[rank]
        to_template = alignment.subject_to_template
        if mirrored:
            to_template = Warp(LEFT_RIGHT_FLIP @ to_template.matrix, to_template.shift)
        start = compose(to_template, atlas.template_to_atlas, start_grid)
        moving = atlas.t1.like(atlas.t1.data * np.float32(BRIGHTEST / 255))
        match, subject_to_atlas = register_bspline(fixed, moving, start, ATLAS_LEVELS)

        moving = at_resolution(moving, t1.grid.voxel_mm)
        images[rank] = to_bytes(resample(moving, t1.grid, subject_to_atlas, extend=True).data)
        codes = resample(atlas.labels, t1.grid, subject_to_atlas).data
        labels[rank] = regions.mirror[codes] if mirrored else codes
        return match

    matches = thread_map(register, range(len(choices)))
    return WarpedAtlases(images, labels, float(np.mean(matches)))
