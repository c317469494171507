"""What lies outside a scan's field of view, and so must not be taken for atrophy."""

from collections.abc import Mapping

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.resampling import resample

# Chosen by hand. A region is cut if the template puts this share of it outside the scan.
MAX_SHARE_OUTSIDE = 0.25
# It is also cut if it touches the grid's edge over this area, and either of the two limits below is passed.
MIN_CONTACT_MM2 = 30
MAX_SHARE_OUTSIDE_IF_TOUCHING = 0.02
MAX_CONTACT_SHARE = 0.4  # of its cross-section, taken as that of a cube with its volume


def uncovered_shares(
    covered: Image, regions: Mapping[str, Array], template: Grid, template_to_subject: Warp
) -> dict[str, float]:
    """The share of each region that falls outside the subject's mask `covered`.

    `regions` gives each one's voxels as flat indices into the `template` grid.
    """
    outside = ~resample(covered, template, template_to_subject).data.ravel()
    return {name: float(outside[voxels].mean()) if len(voxels) else 0.0 for name, voxels in regions.items()}


def cut_regions(labels: Image, shares: Array) -> Array:
    """For each code, whether the field of view cuts it. `shares` is how much of each the template puts outside."""
    faces = np.concatenate([labels.data.take([0, -1], axis).ravel() for axis in range(3)])
    contact_mm2 = np.bincount(faces, minlength=len(shares)) * labels.grid.voxel_mm**2
    volume_mm3 = np.bincount(labels.data.ravel(), minlength=len(shares)) * labels.grid.voxel_ml * 1000
    section_mm2 = volume_mm3 ** (2 / 3)
    continues_outside = (shares > MAX_SHARE_OUTSIDE_IF_TOUCHING) | (contact_mm2 > MAX_CONTACT_SHARE * section_mm2)
    cut = (shares > MAX_SHARE_OUTSIDE) | ((contact_mm2 > MIN_CONTACT_MM2) & continues_outside)
    cut[0] = False
    return cut
