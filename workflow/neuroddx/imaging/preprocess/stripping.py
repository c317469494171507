"""Atlas-based skull stripping after pincram (Heckemann 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from neuroddx.core.geometry import Array, Image, Warp, scaling
from neuroddx.core.parallel import thread_map
from neuroddx.imaging.morphology import dice, dilate, erode, largest_component, solid
from neuroddx.imaging.registration.deformable import Level, register_bspline
from neuroddx.imaging.registration.optimise import FixedImage, at_resolution
from neuroddx.imaging.resampling import blur, resample, rescale

FLIP = scaling(np.array([-1, 1, 1]))
# Each round: the band, in millimetres inside and outside the current surface, and its registration.
ROUNDS = [
    ((60, 16), (Level(4, 40, 30, 1.0), Level(4, 20, 30, 1.0))),
    ((10, 12), (Level(2, 14, 25, 0.5),)),
    ((6, 8), (Level(2, 7, 20, 0.5),)),
]


@dataclass(frozen=True)
class HeadAtlas:
    """A whole head in template space, with signed distances to its two surfaces."""

    t1: Image
    to_intracranial: Image
    to_brain: Image


@dataclass(frozen=True)
class Masks:
    brain: Image
    intracranial: Image
    agreement: float
    match: float


def _align(fixed: FixedImage, levels: Sequence[Level], pair: tuple[HeadAtlas, Warp]) -> tuple[float, Warp]:
    return register_bspline(fixed, pair[0].t1, pair[1], levels)


def strip_skull(t1: Image, template_to_subject: Array, heads: Sequence[HeadAtlas]) -> Masks:
    """Both masks of a bias-corrected head whose white matter is near one."""
    head = at_resolution(t1, 2)
    to_template = np.linalg.inv(template_to_subject)
    atlases = [atlas for atlas in heads for _ in range(2)]
    warps = [Warp(side @ to_template) for _ in heads for side in (np.eye(4), FLIP)]
    weights = np.full(len(atlases), 1 / len(atlases))

    def distances(maps: Sequence[Image]) -> Array:
        return np.stack([resample(m, head.grid, w, extend=True).data for m, w in zip(maps, warps, strict=True)])

    each = distances([atlas.to_intracranial for atlas in atlases])
    for (inner, outer), levels in ROUNDS:
        surface = np.tensordot(weights, each, 1)
        fixed = FixedImage(head, ((surface > -inner) & (surface < outer)).astype(np.float32))
        results = thread_map(partial(_align, fixed, levels), zip(atlases, warps, strict=True))
        scores, warps = np.array([score for score, _ in results]), [warp for _, warp in results]
        weights = np.exp(10 * (scores - scores.max()))
        weights /= weights.sum()
        each = distances([atlas.to_intracranial for atlas in atlases])

    def fused(maps: Array) -> Array:
        return rescale(head.like(np.tensordot(weights, maps, 1)), t1.grid, sharp=False).data

    agreement = float(np.mean([dice(one < 0, np.tensordot(weights, each, 1) < 0) for one in each]))
    to_skull = fused(each)
    intracranial = solid(to_skull < 0)
    near_brain = intracranial & (fused(distances([atlas.to_brain for atlas in atlases])) < 3)
    return Masks(
        t1.like(_tissue(t1, near_brain, to_skull) & intracranial),
        t1.like(intracranial),
        agreement,
        float(weights @ scores),
    )


def _tissue(t1: Image, near_brain: Array, to_skull: Array) -> Array:
    """The brain inside a generous mask: without the CSF round it and the thin membranes beyond that."""
    smooth = blur(t1, 0.5).data
    dark, typical = np.percentile(smooth[near_brain], [2, 55])
    bright = near_brain & (smooth > dark + 0.35 * (typical - dark))
    steps = max(round(2 / t1.grid.voxel_mm), 1)
    core = largest_component(erode(bright | (to_skull < -12), steps))
    tissue = dilate(core, steps + 1) & bright
    margin = 2 * steps
    closed = erode(dilate(np.pad(tissue, margin), margin), margin)[(slice(margin, -margin),) * 3]
    # Deep CSF stays inside even when a wide ventricle opens into a cistern.
    return solid(closed | (to_skull < -22))
