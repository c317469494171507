"""White-matter subregions, fixed in template space and carried to each subject."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.morphology import nearest_label, signed_distance
from neuroddx.imaging.regions import CSF, Regions
from neuroddx.imaging.resampling import resample

DEEP_MM = 5.0
SMALLEST_ML = 0.5


@dataclass(frozen=True)
class Parcels:
    """`filled` gives every place the nearest cerebral parcel, and `others` holds those that lie elsewhere."""

    names: tuple[str, ...]
    filled: Image
    others: Image


def derived_parcels(labels: Image, regions: Regions) -> Parcels:
    """White matter named for the nearest cortical region, and apart from that the deep part of each side."""
    cortex, white = regions.cortex[labels.data], regions.cerebral_white[labels.data]
    if not cortex.any():
        cortex = (labels.data > 0) & ~white
    nearest = nearest_label(labels.like(labels.data * cortex)).data.astype(np.int16)
    x, y, _ = labels.grid.points()
    deep = len(regions) + 1 + 3 * (x > 0) + np.digitize(y, [-40, 0])
    codes = np.where(signed_distance(labels.like(cortex)).data > DEEP_MM, deep, nearest) * white
    names = [f"wm_{name}" for name in regions.names]
    names += [f"wm_{side}_deep_{part}" for side in ("left", "right") for part in ("posterior", "central", "anterior")]
    kept = np.flatnonzero(np.bincount(codes.ravel())[1:] * labels.grid.voxel_ml >= SMALLEST_ML)[:255]
    renumber = np.zeros(len(names) + 1, np.uint8)
    renumber[kept + 1] = np.arange(1, len(kept) + 1)
    return Parcels(
        tuple(names[k] for k in kept),
        nearest_label(labels.like(renumber[codes])),
        labels.like(np.zeros_like(labels.data)),
    )


def atlas_parcels(parcels: Image, names: tuple[str, ...], labels: Image, regions: Regions) -> Parcels:
    """An atlas's parcels, on the template's grid. One with hardly any cerebral white matter keeps its extent."""
    white = regions.cerebral_white[labels.data]
    sizes, in_white, in_cortex = (
        np.bincount(parcels.data[m], minlength=len(names) + 1)
        for m in (parcels.data > 0, white, regions.cortex[labels.data])
    )
    cerebral = (in_white + in_cortex > 0.5 * sizes) & (in_white > 0.1 * sizes)
    cerebral[0] = False
    inside = cerebral[parcels.data]
    return Parcels(names, nearest_label(parcels.like(parcels.data * inside)), parcels.like(parcels.data * ~inside))


def parcellate(parcels: Parcels, labels: Image, regions: Regions, to_template: Warp) -> Image:
    filled = resample(parcels.filled, labels.grid, to_template, extend=True).data
    others = resample(parcels.others, labels.grid, to_template).data * (regions.tissue[labels.data] != CSF)
    result: Array = np.where(regions.cerebral_white[labels.data], filled, others)
    return labels.like(result)
