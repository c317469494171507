"""Atlas-based skull stripping after pincram (Heckemann 2015).

Whole heads and their mirror images are registered in a narrowing band round the inner skull, and their signed distance
maps are averaged by how well they match. The numbers are ours, chosen by hand; docs/benchmarks.md scores the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import LEFT_RIGHT_FLIP, Array, Grid, Image, Warp
from neuroddx.core.parallel import thread_map
from neuroddx.imaging.morphology import dice, dilate, erode, largest_component, largest_filled, steps_for
from neuroddx.imaging.registration.deformable import DeformableFit, Level, register_bspline
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.resampling import blur, resample, rescale


class _Round(NamedTuple):
    """A registration within a band that reaches this far inside and outside the current intracranial surface."""

    inside_mm: float
    outside_mm: float
    levels: tuple[Level, ...]


ROUNDS = (
    _Round(
        60, 16, (Level(4, lattice_mm=40, steps=30, stiffness=1.0), Level(4, lattice_mm=20, steps=30, stiffness=1.0))
    ),
    _Round(10, 12, (Level(2, lattice_mm=14, steps=25, stiffness=0.5),)),
    _Round(6, 8, (Level(2, lattice_mm=7, steps=20, stiffness=0.5),)),
)
STRIPPING_MM = 2  # the resolution of the atlases, and of their fusion
WEIGHT_GAIN = 10  # an atlas's weight is proportional to exp(WEIGHT_GAIN * its correlation)

# From the fused surfaces to the brain mask.
BRAIN_MARGIN_MM = 3  # tissue is sought this far outside the atlases' brain surface
TISSUE_SIGMA_MM = 0.5
DARK_PERCENTILE = 2
TYPICAL_PERCENTILE = 55
TISSUE_THRESHOLD = 0.35  # of the way from the dark percentile to the typical one
OPENING_MM = 2  # erosion by this much parts the membranes from the brain
CORE_DEPTH_MM = 12  # further inside the skull, dark voxels do not erode the brain
INTERIOR_DEPTH_MM = 22  # further inside the skull, everything is in the mask


@dataclass(frozen=True)
class HeadAtlas:
    """A whole head in template space, with signed distances to its two surfaces: millimetres, negative inside."""

    t1: Image
    to_intracranial: Image
    to_brain: Image


@dataclass(frozen=True)
class Masks:
    brain: Image
    intracranial: Image
    agreement: float  # the mean Dice between each atlas's intracranial mask and the fused one
    match: float  # the weighted mean of the atlases' local correlations in the last band


def _warp_distances(maps: Sequence[Image], warps: Sequence[Warp], grid: Grid) -> Array:
    """Each atlas's distance map on the subject's grid, shaped (atlases, *grid.shape)."""
    return np.stack([resample(image, grid, warp, extend=True).data for image, warp in zip(maps, warps, strict=True)])


def _register_in_band(
    head: Image, to_skull_mm: Array, atlases: Sequence[HeadAtlas], starts: Sequence[Warp], band: _Round
) -> list[DeformableFit]:
    in_band = (to_skull_mm > -band.inside_mm) & (to_skull_mm < band.outside_mm)
    fixed = FixedImage(head, in_band.astype(np.float32))
    return thread_map(lambda k: register_bspline(fixed, atlases[k].t1, starts[k], band.levels), range(len(atlases)))


def _brain_tissue(t1: Image, near_brain: Array, to_skull_mm: Array) -> Array:
    """The brain inside a generous mask: without the CSF round it and the thin membranes beyond that."""
    smooth = blur(t1, TISSUE_SIGMA_MM).data
    dark, typical = np.percentile(smooth[near_brain], [DARK_PERCENTILE, TYPICAL_PERCENTILE])
    bright = near_brain & (smooth > dark + TISSUE_THRESHOLD * (typical - dark))
    # An opening keeps the brain alone, and a closing twice as wide then takes in its sulci.
    steps = steps_for(OPENING_MM, t1.grid)
    core = largest_component(erode(bright | (to_skull_mm < -CORE_DEPTH_MM), steps))
    tissue = dilate(core, steps + 1) & bright
    margin = 2 * steps
    closed = erode(dilate(np.pad(tissue, margin), margin), margin)[margin:-margin, margin:-margin, margin:-margin]
    # Deep CSF stays inside even when a wide ventricle opens into a cistern.
    return largest_filled(closed | (to_skull_mm < -INTERIOR_DEPTH_MM))


def strip_skull(t1: Image, template_to_subject: Array, heads: Sequence[HeadAtlas]) -> Masks:
    """The brain and intracranial masks, on the grid of a bias-corrected head whose white matter is near one."""
    head = at_resolution(t1, STRIPPING_MM)
    subject_to_template = np.linalg.inv(template_to_subject)
    atlases = []
    warps = []
    for atlas in heads:
        for mirror in (np.eye(4), LEFT_RIGHT_FLIP):
            atlases.append(atlas)
            warps.append(Warp(mirror @ subject_to_template))

    skull_maps = [atlas.to_intracranial for atlas in atlases]
    weights = np.full(len(atlases), 1 / len(atlases))
    distances_mm = _warp_distances(skull_maps, warps, head.grid)
    for band in ROUNDS:
        fits = _register_in_band(head, np.tensordot(weights, distances_mm, 1), atlases, warps, band)
        warps = [fit.warp for fit in fits]
        matches = np.array([fit.match for fit in fits])
        weights = np.exp(WEIGHT_GAIN * (matches - matches.max()))
        weights /= weights.sum()
        distances_mm = _warp_distances(skull_maps, warps, head.grid)

    fused_skull = np.tensordot(weights, distances_mm, 1)
    fused_brain = np.tensordot(weights, _warp_distances([atlas.to_brain for atlas in atlases], warps, head.grid), 1)
    agreement = float(np.mean([dice(distance < 0, fused_skull < 0) for distance in distances_mm]))

    to_skull_mm = rescale(head.like(fused_skull), t1.grid, sharp=False).data
    intracranial = largest_filled(to_skull_mm < 0)
    near_brain = intracranial & (rescale(head.like(fused_brain), t1.grid, sharp=False).data < BRAIN_MARGIN_MM)
    brain = _brain_tissue(t1, near_brain, to_skull_mm) & intracranial
    return Masks(t1.like(brain), t1.like(intracranial), agreement, float(weights @ matches))
