"""The structures of Lampe 2022. docs/methods.md defines each; coordinates are MNI millimetres."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp, scaling
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.resampling import positions, resample

MIDBRAIN, PONS, MEDULLA = 1, 2, 3
DIVISIONS = {"midbrain": MIDBRAIN, "pons": PONS, "medulla": MEDULLA}
DEEP = {"caudate": ("caudate",), "putamen": ("putamen",), "hippocampus_and_amygdala": ("hippocampus", "amygdala")}
NEEDED = ("brain_stem", "left_caudate", "left_putamen", "left_hippocampus", "cerebral_white")
_MIDLINE = Grid((1, 280, 240), scaling(0.5, np.array([0, -80, -76])))
_UNDER_CALLOSUM = ([-31, -29, -22, -12, -3, 8, 17, 22], [8, 14, 18.5, 20.5, 21, 17, 12, 7])


def _divisions(codes: Array, points: Array, regions: Regions) -> Array:
    """Cuts parallel to the line from the superior pontine notch to the lower edge of the tectum."""
    _, y, z = points
    height = z + 0.18 * (y + 21)
    stem = regions.named("brain_stem")[codes]
    midbrain = (stem | regions.named("ventral_dc")[codes]) & (height > -21) & (z < -3) & (y < -12)
    lower = [stem & (height <= -21) & (height > -49), stem & (height <= -49) & (height > -68)]
    return np.select([midbrain, *lower], [MIDBRAIN, PONS, MEDULLA]).astype(np.uint8)


def brainstem(labels: Image, regions: Regions, to_template: Warp) -> tuple[Image, Array]:
    """The divisions on the subject's grid, and whether each voxel is on the left."""
    points = positions(to_template, labels.grid)
    return labels.like(_divisions(labels.data, points, regions)), points[0] < 0


def _areas_mm2(labels: Image, regions: Regions, to_subject: Warp) -> dict[str, float]:
    """Areas on the template's midsagittal plane as it lies in the subject, a mean of three planes 1 mm apart."""
    totals: dict[str, float] = {}
    for x in (-1, 0, 1):
        plane = Grid(_MIDLINE.shape, scaling(1, np.array([x, 0, 0])) @ _MIDLINE.affine)
        codes, points = resample(labels, plane, to_subject).data[0], plane.points()[:, 0]
        forward, upward = np.gradient(positions(to_subject, plane)[:, 0], axis=(1, 2))
        element = np.linalg.norm(np.cross(forward, upward, axis=0), axis=0)
        (_, y, z), division = points, _divisions(codes, points, regions)
        fornix = (z < np.interp(y, *_UNDER_CALLOSUM, left=-99, right=-99)) & ~((y > 12) & (z < 2))
        parts = {name: division == code for name, code in DIVISIONS.items()}
        parts["corpus_callosum"] = regions.cerebral_white[codes] & ~fornix & (z > -6) & (z < 34) & (y > -48) & (y < 39)
        parts["midbrain_tegmentum"] = parts["midbrain"] & (z < -4 + 1.1 * (y + 26))
        parts["pons_pars_basilaris"] = parts["pons"] & (y > -28 + 0.39 * (z + 25))
        for name, part in parts.items():
            totals[f"{name}_plane_mm2"] = totals.get(f"{name}_plane_mm2", 0) + float(element[part].sum()) / 3
    return totals


def lampe_structures(
    labels: Image,
    regions: Regions,
    gyri: Image,
    gyrus_names: Sequence[str],
    to_template: Warp,
    to_subject: Warp,
    cut: Array,
) -> dict[str, float]:
    """Lampe's 64 measures, then midbrain and cerebellum. One that touches a `cut` region code is NaN."""
    codes, lost = labels.data, cut[labels.data]

    def volume_ml(mask: Array) -> float:
        return np.nan if lost[mask].mean() > 0.05 else np.count_nonzero(mask) * labels.grid.voxel_ml

    cortex = regions.cortex[codes]
    gyrus = resample(gyri, labels.grid, to_template, extend=True).data[cortex]
    counts, missing = (np.bincount(gyrus, w, len(gyrus_names) + 1)[1:] for w in (None, lost[cortex]))
    result = {
        f"{n}_ml": np.nan if m > 0.05 * c else c * labels.grid.voxel_ml
        for n, c, m in zip(gyrus_names, counts, missing, strict=True)
    }
    division, left = brainstem(labels, regions, to_template)
    for side, half in (("left", left), ("right", ~left)):
        result |= {
            f"{side}_{name}_ml": volume_ml(regions.named(*(f"{side}_{p}" for p in parts))[codes])
            for name, parts in DEEP.items()
        }
        result[f"{side}_brainstem_ml"] = volume_ml((division.data > 0) & half)
    result |= {f"{name}_ml": volume_ml(division.data == code) for name, code in DIVISIONS.items()}
    result["cerebellum_ml"] = volume_ml(regions.named("cerebell")[codes])
    stem_cut = cut[regions.named("brain_stem")].any()
    return result | {
        name: np.nan if stem_cut and "callosum" not in name else a
        for name, a in _areas_mm2(labels, regions, to_subject).items()
    }
