"""Simulated disease imposed on real labelled brains, with the truth that results."""

import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import CSF, WHITE, Regions
from neuroddx.imaging.resampling import blur, jacobian, resample
from neuroddx.simulation.atrophy import volume_change

SHRUNK = {
    "hippocampus": ("hippocampus",),
    "temporal pole": ("temporal_pole",),
    "frontal cortex": ("middle_frontal_gyrus", "superior_frontal_gyrus"),
    "putamen": ("putamen",),
    "brainstem": ("brain_stem",),
}


def levels(t1: Image, labels: Image, regions: Regions) -> tuple[float, float, float]:
    parts = (regions.named("t_lateral_ventricle"), regions.cortex, regions.cerebral_white)
    return tuple(float(np.median(t1.data[part[labels.data]])) for part in parts)


def deformed(
    t1: Image, labels: Image, regions: Regions, factors: Array, inside: Array | None = None
) -> tuple[Image, Image]:
    """Each code's volume times its factor. A stripped brain keeps its outline, and CSF fills what is freed."""
    coarse, stripped = t1.grid.with_spacing(max(1.5, t1.grid.voxel_mm)), inside is None
    codes, mask = resample(labels, coarse), t1.data > 0
    movable = dilate(resample(t1.like(mask), coarse).data, 4) if stripped else resample(t1.like(inside), coarse).data
    tissue = regions.tissue[codes.data]
    warp = volume_change(
        codes.like(factors.astype(np.float32)[codes.data]), movable & (tissue == CSF), tissue == WHITE, movable
    )
    filled = t1.like(np.where(mask | (not stripped), t1.data, levels(t1, labels, regions)[0]))
    moved, truth = resample(filled, t1.grid, warp, extend=True), resample(labels, t1.grid, warp)
    # Unlabelled voxels in tight sulci are partly tissue. The room that they gain is pure CSF.
    csf, stretch = levels(t1, labels, regions)[0], resample(jacobian(warp), t1.grid, extend=True).data.clip(0, 1)
    moved = moved.like(np.where(truth.data == 0, csf + (moved.data - csf) * stretch, moved.data))
    return moved.like(moved.data * (mask | (truth.data > 0) | (not stripped))), truth


def shrinking(regions: Regions, losses: Array) -> Array:
    factors = np.ones(len(regions) + 1)
    for parts, loss in zip(SHRUNK.values(), losses, strict=True):
        factors[regions.named(*parts)] = 1 - loss
    return factors


def wide_ventricles(regions: Regions) -> Array:
    return np.where(regions.named("lateral_ventricle"), 4.6, 1)


def wide_sulci(regions: Regions) -> Array:
    return np.where(regions.cortex, 0.75, np.where(regions.cerebral_white, 0.88, 1))


def placed(shape: Image, labels: Image, regions: Regions, to_template: Warp, volume_ml: float = 0) -> Image:
    """A real lesion mask in a subject's white matter, widened until it holds `volume_ml`."""
    white = regions.cerebral_white[labels.data]
    lesions = resample(shape, labels.grid, to_template).data.astype(bool) & white
    while labels.like(lesions).volume_ml < volume_ml:
        lesions = dilate(lesions, 1) & white
    return labels.like(lesions)


def darkened(t1: Image, labels: Image, regions: Regions, lesions: Image, depth: float = 1) -> Image:
    """At a `depth` of one, lesions are as dark as cortex, which is the hardest case."""
    _, grey, white = levels(t1, labels, regions)
    return t1.like(t1.data * (1 - depth * (1 - grey / white) * blur(lesions, 0.7).data))
