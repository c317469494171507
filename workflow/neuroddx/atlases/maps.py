"""What a library fixes in template space: its regions, the white-matter parcels and Lampe's gyri."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neuroddx.atlases.choice import AtlasChoice
from neuroddx.atlases.common import template_brain
from neuroddx.atlases.library import align_labelled, library, read_pair
from neuroddx.atlases.packs import pack_folder
from neuroddx.atlases.prepared import cached
from neuroddx.core.geometry import Array, Grid, Image, bounding_box
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.imaging.measure.lampe import REQUIRED_REGIONS
from neuroddx.imaging.measure.parcels import Parcels, atlas_parcels, derived_parcels, parcellate
from neuroddx.imaging.morphology import dilate, nearest_label
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.deformable import ATLAS_LEVELS, register_bspline
from neuroddx.imaging.registration.optimise import FixedImage, at_resolution
from neuroddx.imaging.resampling import IDENTITY, resample

FEWEST_VOXELS = 8


@dataclass(frozen=True)
class Maps:
    """`graded` holds, by modality and region, the flat indices of its voxels on the grid of `labels`."""

    regions: Regions
    t1: Image
    labels: Image
    parcels: Parcels
    white: Image
    graded: dict[str, dict[str, Array]]
    gyri: Image | None
    gyrus_names: tuple[str, ...]


def _carried(t1_path: Path, labels_path: Path, t1: Image, mask: Image) -> Image:
    """Another atlas's labels on the template's grid."""
    scan, labels = read_pair(t1_path, labels_path)
    moving, _, alignment = align_labelled(scan, labels, t1.grid.voxel_mm)
    fixed = FixedImage(t1, dilate(mask.data, 2).astype(np.float32))
    return resample(
        labels, t1.grid, register_bspline(fixed, moving, alignment.template_to_subject, ATLAS_LEVELS[:2])[1]
    )


def _eve(t1: Image, mask: Image, labels: Image, regions: Regions) -> Parcels:
    folder = pack_folder("eve")
    lines = [line.split() for line in (folder / "JHU_MNI_SS_WMPM_Type-II_SlicerLUT.txt").read_text().splitlines()]
    # The first 65 are the left side and the rest repeat them on the right; not all their names say so.
    stems = [
        re.sub(r"[\W_]+", "_", line[1].casefold().removesuffix("_left")).strip("_")
        for line in lines
        if line and line[0].isdigit()
    ][1:66]
    carried = _carried(folder / "JHU_MNI_SS_T1_Brain.nii.gz", folder / "JHU_MNI_SS_WMPM_Type-II.nii.gz", t1, mask)
    return atlas_parcels(
        carried, tuple(f"wm_{side}_{stem}" for side in ("left", "right") for stem in stems), labels, regions
    )


def _gyri(t1: Image, mask: Image, regions: Regions) -> tuple[Image, tuple[str, ...]]:
    if absent := [name for name in REQUIRED_REGIONS if not regions.named(name).any()]:
        raise InputError(f"Lampe's structures need regions that this library lacks: {', '.join(absent)}")
    folder = pack_folder("lpba40")
    rows = [line.replace('"', "").split("\t") for line in (folder / "LPBA40-labels.txt").read_text().splitlines()]
    cortical = {int(row[0]): row[1] for row in rows if re.search("gyrus|cuneus|cortex", row[1])}
    carried = _carried(folder / "spgr.nii.gz", folder / "lpba40.nii.gz", t1, mask)
    renumber = np.zeros(256, np.uint8)
    renumber[list(cortical)] = np.arange(1, len(cortical) + 1)
    names = tuple(
        {"L": "left", "R": "right"}[name[0]] + name[1:].replace("insular_cortex", "insula")
        for name in cortical.values()
    )
    return nearest_label(carried.like(renumber[carried.data])), names


def _consensus(stack: Array, count: int) -> tuple[Array, list[Array]]:
    """The majority label, and each region's voxels. One too small to win anywhere gets its likeliest."""
    most, winner, likeliest = (stack == 0).sum(axis=0, dtype=np.uint8), np.zeros(stack.shape[1:], np.uint8), []
    for code in range(1, count + 1):
        votes = (stack == code).sum(axis=0, dtype=np.uint8)
        winner[votes > most], most = code, np.maximum(votes, most)
        anywhere = np.flatnonzero(votes)
        likeliest.append(anywhere[np.argsort(votes.ravel()[anywhere], kind="stable")[-FEWEST_VOXELS:]])
    return winner, likeliest


def _voxels(labels: Array, code: int, extra: Array, margin: int, inside: Array) -> Array:
    mask = labels == code
    mask.ravel()[extra] = True
    if mask.any():
        box = bounding_box(mask, margin)
        mask[box] = dilate(mask[box], margin) & inside[box]
    return np.flatnonzero(mask).astype(np.int32)


def _build(choice: AtlasChoice) -> Maps:
    prepared, (fine, fine_mask, *_) = library(choice), template_brain()
    t1 = at_resolution(fine, choice.resolution_mm)
    grid: Grid = t1.grid
    regions, mask = prepared.regions, resample(fine_mask, grid)
    stack = np.stack(
        thread_map(lambda atlas: resample(atlas.labels, grid, atlas.template_to_atlas).data, prepared.atlases[:255])
    )
    winner, likeliest = _consensus(stack, len(regions))
    labels = t1.like(winner)
    parcels = _eve(t1, mask, labels, regions) if choice.white_matter == "eve" else derived_parcels(labels, regions)
    white, inside = parcellate(parcels, labels, regions, IDENTITY), dilate(mask.data, 1)
    # A T1 region takes in one voxel round it, since a shrunken structure shows at its border.
    graded = {
        "t1": {name: _voxels(winner, k + 1, likeliest[k], 1, inside) for k, name in enumerate(regions.names)},
        "flair": {
            name: _voxels(
                white.data,
                k + 1,
                np.flatnonzero(parcels.others.data == k + 1),
                int(np.count_nonzero(white.data == k + 1) < FEWEST_VOXELS),
                inside,
            )
            for k, name in enumerate(parcels.names)
        },
    }
    gyri, gyrus_names = _gyri(t1, mask, regions) if choice.lampe else (None, ())
    return Maps(regions, t1.like(t1.data * mask.data), labels, parcels, white, graded, gyri, gyrus_names)


def maps(choice: AtlasChoice) -> Maps:
    return cached(choice.maps_key, lambda: _build(choice))
