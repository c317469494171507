"""What lies outside a scan's field of view, and so must not be taken for atrophy."""

from collections.abc import Mapping

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.resampling import resample


def uncovered(
    covered: Image, regions: Mapping[str, Array], template: Grid, template_to_subject: Warp
) -> dict[str, float]:
    """The share of each template-space region, given as flat indices, that falls outside `covered`."""
    outside = ~resample(covered, template, template_to_subject).data.ravel()
    return {name: float(outside[voxels].mean()) if len(voxels) else 0.0 for name, voxels in regions.items()}


def cut_regions(labels: Image, shares: Array) -> Array:
    """For each code, whether much of it is expected outside the grid, or it runs on past an edge."""
    faces = np.concatenate([labels.data.take([0, -1], axis).ravel() for axis in range(3)])
    touching_mm2 = np.bincount(faces, minlength=len(shares)) * labels.grid.voxel_mm**2
    section_mm2 = (np.bincount(labels.data.ravel(), minlength=len(shares)) * labels.grid.voxel_ml * 1000) ** (2 / 3)
    cut = (shares > 0.25) | ((touching_mm2 > 30) & ((shares > 0.02) | (touching_mm2 > 0.4 * section_mm2)))
    cut[0] = False
    return cut
