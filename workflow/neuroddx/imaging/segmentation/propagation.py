"""Choose the atlases most like a subject and carry them onto its grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import LEFT_RIGHT_FLIP, Array, Image, Warp
from neuroddx.core.parallel import thread_map
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.deformable import ATLAS_LEVELS, register_bspline
from neuroddx.imaging.registration.optimise import FixedImage, at_resolution
from neuroddx.imaging.registration.similarity import BRIGHTEST, to_bytes
from neuroddx.imaging.registration.template import Alignment, Template
from neuroddx.imaging.resampling import compose, resample


@dataclass(frozen=True)
class Atlas:
    """A labelled brain on its own grid: anchored intensities as bytes, and region codes."""

    t1: Image
    labels: Image
    template_to_atlas: Warp
    thumbnail: Array


@dataclass(frozen=True)
class Warped:
    """Atlases on the subject's grid, stacked along the first axis, best ranked first."""

    t1: Array
    labels: Array
    match: float


def thumbnail(t1: Image, template_to_subject: Warp, template: Template) -> Array:
    """A coarse picture in template space by the affine part alone, so that ventricle size shows."""
    grid = template.t1.grid.with_spacing(4.0)
    return resample(at_resolution(t1, 4), grid, Warp(template_to_subject.matrix), extend=True).data


def propagate(
    t1: Image, mask: Array, alignment: Alignment, template: Template, atlases: Sequence[Atlas], regions: Regions,
    count: int,
) -> Warped:  # fmt: skip
    """Rank the atlases and their mirror images, and register the best `count` to an anchored brain."""
    own = thumbnail(t1, alignment.template_to_subject, template)
    choices = [(atlas, mirrored) for atlas in atlases for mirrored in (False, True)]
    choices.sort(key=lambda c: float(np.square(own - c[0].thumbnail[:: -1 if c[1] else 1]).sum()))
    choices = choices[:count]
    fixed = FixedImage(t1, dilate(mask, round(2 / t1.grid.voxel_mm)).astype(np.float32))
    thread_map(fixed.at, [level.voxel_mm for level in ATLAS_LEVELS])
    coarse = t1.grid.with_spacing(6.0)
    images, labels = np.zeros((2, len(choices), *t1.grid.shape), np.uint8)

    def carry(rank: int) -> float:
        atlas, mirrored = choices[rank]
        start = alignment.subject_to_template
        if mirrored:
            start = Warp(LEFT_RIGHT_FLIP @ start.matrix, start.shift)
        moving = atlas.t1.like(atlas.t1.data * np.float32(BRIGHTEST / 255))
        start = compose(start, atlas.template_to_atlas, coarse)
        match, warp = register_bspline(fixed, moving, start, ATLAS_LEVELS)
        images[rank] = to_bytes(resample(at_resolution(moving, t1.grid.voxel_mm), t1.grid, warp, extend=True).data)
        codes = resample(atlas.labels, t1.grid, warp).data
        labels[rank] = regions.mirror[codes] if mirrored else codes
        return match

    return Warped(images, labels, float(np.mean(thread_map(carry, range(len(choices))))))
