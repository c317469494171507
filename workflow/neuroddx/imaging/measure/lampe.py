"""The structures of Lampe 2022, as docs/methods.md defines them. Coordinates are MNI millimetres.

The cuts are ours. They have not been compared with manual ones or with the paper's software.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp, scaling
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.resampling import positions, resample

MIDBRAIN = 1
PONS = 2
MEDULLA = 3
DIVISIONS = {"midbrain": MIDBRAIN, "pons": PONS, "medulla": MEDULLA}
# Each deep structure, with the library's regions that it joins.
DEEP_STRUCTURES = {
    "caudate": ("caudate",),
    "putamen": ("putamen",),
    "hippocampus_and_amygdala": ("hippocampus", "amygdala"),
}
REQUIRED_REGIONS = ("brain_stem", "left_caudate", "left_putamen", "left_hippocampus", "cerebral_white")
MAX_CUT_SHARE = 0.05  # a volume is missing if more of it lies in regions that the field of view cuts

# The brainstem's divisions end at these values of `_height_mm`.
MIDBRAIN_BOTTOM_MM = -21
PONS_BOTTOM_MM = -49
MEDULLA_BOTTOM_MM = -68
# These keep the rest of the ventral diencephalon out of the midbrain.
MIDBRAIN_TOP_Z = -3
MIDBRAIN_FRONT_Y = -12

MIDSAGITTAL_PLANE = Grid((1, 280, 240), scaling(0.5, np.array([0, -80, -76])))
PLANE_XS = (-1, 0, 1)  # each area is the mean over these planes
# A line under the corpus callosum, which parts it from the fornix.
FORNIX_LINE_Y = [-31, -29, -22, -12, -3, 8, 17, 22]
FORNIX_LINE_Z = [8, 14, 18.5, 20.5, 21, 17, 12, 7]


class Brainstem(NamedTuple):
    divisions: Image  # MIDBRAIN, PONS or MEDULLA on the subject's grid, and zero elsewhere
    left: Array  # whether each voxel is left of the template's midline


def _height_mm(y: Array, z: Array) -> Array:
    """Height above a plane parallel to the line from the superior pontine notch to the lower edge of the tectum."""
    return z + 0.18 * (y + 21)


def _divisions(codes: Array, points: Array, regions: Regions) -> Array:
    """The brainstem division of voxels with these region codes and MNI positions (3, ...)."""
    _, y, z = points
    height = _height_mm(y, z)
    in_brainstem = regions.named("brain_stem")[codes]
    midbrain = (in_brainstem | regions.named("ventral_dc")[codes]) & (height > MIDBRAIN_BOTTOM_MM)
    midbrain &= (z < MIDBRAIN_TOP_Z) & (y < MIDBRAIN_FRONT_Y)
    pons = in_brainstem & (height <= MIDBRAIN_BOTTOM_MM) & (height > PONS_BOTTOM_MM)
    medulla = in_brainstem & (height <= PONS_BOTTOM_MM) & (height > MEDULLA_BOTTOM_MM)
    return np.select([midbrain, pons, medulla], [MIDBRAIN, PONS, MEDULLA]).astype(np.uint8)


def brainstem(labels: Image, regions: Regions, to_template: Warp) -> Brainstem:
    """Divide a subject's brainstem by cuts that are fixed in template space."""
    points = positions(to_template, labels.grid)
    return Brainstem(labels.like(_divisions(labels.data, points, regions)), points[0] < 0)


def _sagittal_masks(codes: Array, points: Array, regions: Regions) -> dict[str, Array]:
    """The structures whose area is measured, on one sagittal plane. The numbers draw lines and a box on it."""
    _, y, z = points
    divisions = _divisions(codes, points, regions)
    masks = {name: divisions == code for name, code in DIVISIONS.items()}

    under_line = z < np.interp(y, FORNIX_LINE_Y, FORNIX_LINE_Z, left=-np.inf, right=-np.inf)
    rostrum = (y > 12) & (z < 2)  # the callosum curls back under the line here
    fornix = under_line & ~rostrum
    callosal_box = (z > -6) & (z < 34) & (y > -48) & (y < 39)
    masks["corpus_callosum"] = regions.cerebral_white[codes] & callosal_box & ~fornix

    before_aqueduct = z < -4 + 1.1 * (y + 26)
    masks["midbrain_tegmentum"] = masks["midbrain"] & before_aqueduct
    before_pontine_tegmentum = y > -28 + 0.39 * (z + 25)
    masks["pons_pars_basilaris"] = masks["pons"] & before_pontine_tegmentum
    return masks


def _midsagittal_areas_mm2(labels: Image, regions: Regions, to_subject: Warp) -> dict[str, float]:
    """Areas on the template's midsagittal plane as it lies in the subject, where it may be curved."""
    areas: dict[str, float] = {}
    for x in PLANE_XS:
        plane = Grid(MIDSAGITTAL_PLANE.shape, scaling(1, np.array([x, 0, 0])) @ MIDSAGITTAL_PLANE.affine)
        codes = resample(labels, plane, to_subject).data[0]
        forward, upward = np.gradient(positions(to_subject, plane)[:, 0], axis=(1, 2))
        pixel_mm2 = np.linalg.norm(np.cross(forward, upward, axis=0), axis=0)
        for name, mask in _sagittal_masks(codes, plane.points()[:, 0], regions).items():
            column = f"{name}_plane_mm2"
            areas[column] = areas.get(column, 0) + float(pixel_mm2[mask].sum()) / len(PLANE_XS)
    return areas


def _gyrus_volumes_ml(
    cortex: Image, in_cut_region: Array, gyri: Image, names: Sequence[str], to_template: Warp
) -> dict[str, float]:
    """The subject's cortex, divided by the template's gyri."""
    gyrus = resample(gyri, cortex.grid, to_template, extend=True).data[cortex.data]
    counts = np.bincount(gyrus, minlength=len(names) + 1)[1:]
    cut_counts = np.bincount(gyrus, in_cut_region[cortex.data], minlength=len(names) + 1)[1:]
    volumes = {}
    for name, count, cut_count in zip(names, counts, cut_counts, strict=True):
        volumes[f"{name}_ml"] = np.nan if cut_count > MAX_CUT_SHARE * count else count * cortex.grid.voxel_ml
    return volumes


def lampe_structures(
    labels: Image,
    regions: Regions,
    gyri: Image,
    gyrus_names: Sequence[str],
    to_template: Warp,
    to_subject: Warp,
    cut: Array,
) -> dict[str, float]:
    """Lampe's 64 volumes and areas, with the midbrain's and cerebellum's volumes, by column name.

    `cut` says for each code whether the field of view cuts it. A measure that depends on such a region is NaN.
    """
    codes = labels.data
    in_cut_region = cut[codes]

    def volume_ml(mask: Array) -> float:
        if in_cut_region[mask].mean() > MAX_CUT_SHARE:
            return np.nan
        return np.count_nonzero(mask) * labels.grid.voxel_ml

    measures = _gyrus_volumes_ml(labels.like(regions.cortex[codes]), in_cut_region, gyri, gyrus_names, to_template)
    divisions, left = brainstem(labels, regions, to_template)
    for side, half in (("left", left), ("right", ~left)):
        for name, parts in DEEP_STRUCTURES.items():
            is_part = regions.named(*(f"{side}_{part}" for part in parts))
            measures[f"{side}_{name}_ml"] = volume_ml(is_part[codes])
        measures[f"{side}_brainstem_ml"] = volume_ml((divisions.data > 0) & half)
    for name, code in DIVISIONS.items():
        measures[f"{name}_ml"] = volume_ml(divisions.data == code)
    measures["cerebellum_ml"] = volume_ml(regions.named("cerebell")[codes])

    brainstem_is_cut = cut[regions.named("brain_stem")].any()
    for name, area_mm2 in _midsagittal_areas_mm2(labels, regions, to_subject).items():
        measures[name] = np.nan if brainstem_is_cut and "callosum" not in name else area_mm2
    return measures
