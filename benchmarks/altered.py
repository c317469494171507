"""Simulated disease imposed on real labelled brains, with the truth that results."""

from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.regions import CSF, WHITE, Regions
from neuroddx.imaging.resampling import blur, jacobian, resample
from neuroddx.simulation.atrophy import volume_change

# The structures that are shrunk, with the library's regions in each.
SHRUNK = {
    "hippocampus": ("hippocampus",),
    "temporal pole": ("temporal_pole",),
    "frontal cortex": ("middle_frontal_gyrus", "superior_frontal_gyrus"),
    "putamen": ("putamen",),
    "brainstem": ("brain_stem",),
}
WIDE_VENTRICLE_FACTOR = 4.6  # asked of the warp, which achieves about 3.8
WIDE_SULCI_CORTEX_FACTOR = 0.75
WIDE_SULCI_WHITE_FACTOR = 0.88
WARP_GRID_MM = 1.5
OUTLINE_MARGIN_VOXELS = 4  # round a stripped brain, within which the warp may move things
LESION_SIGMA_MM = 0.7


class TissueLevels(NamedTuple):
    csf: float
    grey: float
    white: float


def levels(t1: Image, labels: Image, regions: Regions) -> TissueLevels:
    """The median intensities of the lateral ventricles, the cortex and the cerebral white matter."""
    tissues = (regions.named("t_lateral_ventricle"), regions.cortex, regions.cerebral_white)
    return TissueLevels(*(float(np.median(t1.data[tissue[labels.data]])) for tissue in tissues))


def deformed(
    t1: Image, labels: Image, regions: Regions, factors: Array, inside: Array | None = None
) -> tuple[Image, Image]:
    """The scan and its labels, with each code's volume multiplied by its factor and CSF in the room that is freed.

    A whole head changes only within the mask `inside`. Without one, the scan is a stripped brain and keeps its outline.
    """
    coarse = t1.grid.with_spacing(max(WARP_GRID_MM, t1.grid.voxel_mm))
    csf_level = levels(t1, labels, regions).csf
    stripped = inside is None
    brain = t1.data > 0
    if stripped:
        movable = dilate(resample(t1.like(brain), coarse).data, OUTLINE_MARGIN_VOXELS)
        t1 = t1.like(np.where(brain, t1.data, csf_level))
    else:
        movable = resample(t1.like(inside), coarse).data

    codes = resample(labels, coarse)
    tissue = regions.tissue[codes.data]
    factor_map = codes.like(factors.astype(np.float32)[codes.data])
    warp = volume_change(factor_map, movable & (tissue == CSF), tissue == WHITE, movable)
    moved = resample(t1, t1.grid, warp, extend=True).data
    truth = resample(labels, t1.grid, warp)

    # Unlabelled voxels in tight sulci are partly tissue. The room that they gain is pure CSF.
    original_share = resample(jacobian(warp), t1.grid, extend=True).data.clip(0, 1)
    moved = np.where(truth.data == 0, csf_level + (moved - csf_level) * original_share, moved)
    if stripped:
        moved *= brain | (truth.data > 0)
    return t1.like(moved), truth


def shrinking(regions: Regions, losses: Array) -> Array:
    """Each code's volume factor, where the structures of `SHRUNK` lose these shares."""
    factors = np.ones(len(regions) + 1)
    for parts, loss in zip(SHRUNK.values(), losses, strict=True):
        factors[regions.named(*parts)] = 1 - loss
    return factors


def wide_ventricles(regions: Regions) -> Array:
    return np.where(regions.named("lateral_ventricle"), WIDE_VENTRICLE_FACTOR, 1)


def wide_sulci(regions: Regions) -> Array:
    return np.select([regions.cortex, regions.cerebral_white], [WIDE_SULCI_CORTEX_FACTOR, WIDE_SULCI_WHITE_FACTOR], 1)


def placed(shape: Image, labels: Image, regions: Regions, to_template: Warp, volume_ml: float = 0) -> Image:
    """A real lesion mask in a subject's white matter, widened until it holds `volume_ml`."""
    white = regions.cerebral_white[labels.data]
    lesions = resample(shape, labels.grid, to_template).data.astype(bool) & white
    while labels.like(lesions).volume_ml < volume_ml:
        lesions = dilate(lesions, 1) & white
    return labels.like(lesions)


def darkened(t1: Image, labels: Image, regions: Regions, lesions: Image, depth: float = 1) -> Image:
    """The T1 with lesions painted in. At a `depth` of one they are as dark as cortex, which is the hardest case."""
    _, grey, white = levels(t1, labels, regions)
    return t1.like(t1.data * (1 - depth * (1 - grey / white) * blur(lesions, LESION_SIGMA_MM).data))
