"""White-matter subregions (parcels), fixed in template space and carried to each subject."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.morphology import nearest_label, signed_distance
from neuroddx.imaging.regions import CSF, MAX_REGIONS, Regions
from neuroddx.imaging.resampling import resample

# Parcels derived from a library's own labels. Chosen by hand.
DEEP_MM = 5.0  # white matter further than this from cortex is deep
DEEP_PARTS = ("posterior", "central", "anterior")
DEEP_CUTS_Y = (-40, 0)  # MNI millimetres
MIN_PARCEL_ML = 0.5  # a smaller one goes to its neighbours

# Another atlas's parcel is cerebral if it passes both of these. Chosen by hand.
MIN_CEREBRAL_SHARE = 0.5  # in cerebral white matter or cortex
MIN_WHITE_SHARE = 0.1  # in cerebral white matter


@dataclass(frozen=True)
class Parcels:
    """Parcels in template space. A parcel's code is its position in `names` plus one."""

    names: tuple[str, ...]
    filled: Image  # the nearest cerebral parcel at every voxel, so that any subject's white matter is covered
    others: Image  # the parcels that lie elsewhere, such as in the brainstem, at their own extent


def derived_parcels(labels: Image, regions: Regions) -> Parcels:
    """Superficial white matter named for the nearest cortical region, and three deep parts on each side."""
    white = regions.cerebral_white[labels.data]
    cortex = regions.cortex[labels.data]
    if not cortex.any():  # the library marks no region as cortex
        cortex = (labels.data > 0) & ~white

    names = [f"wm_{name}" for name in regions.names]
    names += [f"wm_{side}_deep_{part}" for side in ("left", "right") for part in DEEP_PARTS]
    superficial_codes = nearest_label(labels.like(labels.data * cortex)).data.astype(np.int16)
    x, y, _ = labels.grid.points()
    deep_codes = len(regions) + 1 + len(DEEP_PARTS) * (x > 0) + np.digitize(y, DEEP_CUTS_Y)
    is_deep = signed_distance(labels.like(cortex)).data > DEEP_MM
    codes = np.where(is_deep, deep_codes, superficial_codes) * white

    volumes_ml = np.bincount(codes.ravel())[1:] * labels.grid.voxel_ml
    kept = np.flatnonzero(volumes_ml >= MIN_PARCEL_ML)[:MAX_REGIONS]
    new_code = np.zeros(len(names) + 1, np.uint8)
    new_code[kept + 1] = np.arange(1, len(kept) + 1)
    return Parcels(
        names=tuple(names[k] for k in kept),
        filled=nearest_label(labels.like(new_code[codes])),
        others=labels.like(np.zeros_like(labels.data)),
    )


def atlas_parcels(parcels: Image, names: tuple[str, ...], labels: Image, regions: Regions) -> Parcels:
    """Another atlas's parcels, sorted into cerebral ones and others by the library's `labels` on the same grid."""

    def voxels_within(mask: Array) -> Array:
        return np.bincount(parcels.data[mask], minlength=len(names) + 1)

    sizes = voxels_within(parcels.data > 0)
    in_white = voxels_within(regions.cerebral_white[labels.data])
    in_cortex = voxels_within(regions.cortex[labels.data])
    is_cerebral = (in_white + in_cortex > MIN_CEREBRAL_SHARE * sizes) & (in_white > MIN_WHITE_SHARE * sizes)
    is_cerebral[0] = False
    cerebral = is_cerebral[parcels.data]
    filled = nearest_label(parcels.like(parcels.data * cerebral))
    return Parcels(names, filled, others=parcels.like(parcels.data * ~cerebral))


def parcellate(parcels: Parcels, labels: Image, regions: Regions, to_template: Warp) -> Image:
    """Parcel codes on a subject's grid: cerebral ones fill its cerebral white matter, and the others avoid its CSF."""
    filled = resample(parcels.filled, labels.grid, to_template, extend=True).data
    others = resample(parcels.others, labels.grid, to_template).data * (regions.tissue[labels.data] != CSF)
    return labels.like(np.where(regions.cerebral_white[labels.data], filled, others))
