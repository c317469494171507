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
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.registration.template import MASK_MARGIN_VOXELS
from neuroddx.imaging.resampling import IDENTITY, resample
from neuroddx.imaging.segmentation.multi_atlas import Library

MIN_GRADED_VOXELS = 8  # a smaller region is widened, so that grading has a vector to compare
MAX_VOTERS = 255  # votes are counted in bytes
EVE_PARCELS_PER_SIDE = 65
PARCELLATION_LEVELS = ATLAS_LEVELS[:2]  # Eve and LPBA40 are registered without the finest level


@dataclass(frozen=True)
class Maps:
    """A library's maps in template space. The images share one grid, at the run's resolution."""

    regions: Regions
    t1: Image  # the anchored template, zero outside the brain
    labels: Image  # the atlases' majority vote, as region codes
    parcels: Parcels
    white: Image  # the parcels within those labels
    graded: dict[str, dict[str, Array]]  # by modality and region, the flat indices of the voxels that grading reads
    gyri: Image | None  # the nearest LPBA40 gyrus at every voxel; None without Lampe's structures
    gyrus_names: tuple[str, ...]  # a gyrus's code is its position here plus one


def _labels_on_template(t1_path: Path, labels_path: Path, template_t1: Image, template_mask: Image) -> Image:
    """Another atlas's label numbers, registered to the template."""
    scan, labels = read_pair(t1_path, labels_path)
    brain = align_labelled(scan, labels, template_t1.grid.voxel_mm)
    fixed = FixedImage(template_t1, dilate(template_mask.data, MASK_MARGIN_VOXELS).astype(np.float32))
    fit = register_bspline(fixed, brain.t1, brain.alignment.template_to_subject, PARCELLATION_LEVELS)
    return resample(labels, template_t1.grid, fit.warp)


def _eve_names(lookup_table: Path) -> tuple[str, ...]:
    """After the background, the table lists the left side and then the right. Not all its names say which."""
    structures = []
    for line in lookup_table.read_text().splitlines():
        cells = line.split()
        if cells and cells[0].isdigit():
            name = cells[1].casefold().removesuffix("_left")
            structures.append(re.sub(r"[\W_]+", "_", name).strip("_"))
    one_side = structures[1 : 1 + EVE_PARCELS_PER_SIDE]
    return tuple(f"wm_{side}_{structure}" for side in ("left", "right") for structure in one_side)


def _eve_parcels(t1: Image, mask: Image, labels: Image, regions: Regions) -> Parcels:
    folder = pack_folder("eve")
    names = _eve_names(folder / "JHU_MNI_SS_WMPM_Type-II_SlicerLUT.txt")
    eve = _labels_on_template(
        folder / "JHU_MNI_SS_T1_Brain.nii.gz", folder / "JHU_MNI_SS_WMPM_Type-II.nii.gz", t1, mask
    )
    return atlas_parcels(eve, names, labels, regions)


def _lpba40_gyrus_names(label_list: Path) -> dict[int, str]:
    """Our names for LPBA40's cortical labels, by their numbers."""
    sides = {"L": "left", "R": "right"}
    names = {}
    for line in label_list.read_text().splitlines():
        number, name, *_ = line.replace('"', "").split("\t")
        if re.search("gyrus|cuneus|cortex", name):
            names[int(number)] = sides[name[0]] + name[1:].replace("insular_cortex", "insula")
    return names


def _gyri(t1: Image, mask: Image, regions: Regions) -> tuple[Image, tuple[str, ...]]:
    """`Maps.gyri` and `Maps.gyrus_names`."""
    if absent := [name for name in REQUIRED_REGIONS if not regions.named(name).any()]:
        raise InputError(f"Lampe's structures need regions that this library lacks: {', '.join(absent)}")
    folder = pack_folder("lpba40")
    names = _lpba40_gyrus_names(folder / "LPBA40-labels.txt")
    numbers = _labels_on_template(folder / "spgr.nii.gz", folder / "lpba40.nii.gz", t1, mask)
    code_of_number = np.zeros(256, np.uint8)
    code_of_number[list(names)] = np.arange(1, len(names) + 1)
    return nearest_label(numbers.like(code_of_number[numbers.data])), tuple(names.values())


def _majority_vote(prepared: Library, grid: Grid) -> tuple[Image, list[Array]]:
    """The atlases' majority label, and the flat indices of each region's `MIN_GRADED_VOXELS` most voted voxels.

    The second keeps a place for a region that is too small to win anywhere.
    """
    voters = prepared.atlases[:MAX_VOTERS]
    stack = np.stack(thread_map(lambda atlas: resample(atlas.labels, grid, atlas.template_to_atlas).data, voters))
    majority = np.zeros(grid.shape, np.uint8)
    most_votes = (stack == 0).sum(axis=0, dtype=np.uint8)
    likeliest = []
    for code in range(1, len(prepared.regions) + 1):
        votes = (stack == code).sum(axis=0, dtype=np.uint8)
        majority[votes > most_votes] = code
        most_votes = np.maximum(votes, most_votes)
        voted = np.flatnonzero(votes)
        likeliest.append(voted[np.argsort(votes.ravel()[voted], kind="stable")[-MIN_GRADED_VOXELS:]])
    return Image(majority, grid.affine), likeliest


def _graded_voxels(region: Array, extra: Array, margin: int, brain: Array) -> Array:
    """Flat indices of a region's mask and the `extra` voxels, widened by `margin` voxels and kept within the brain."""
    region.ravel()[extra] = True
    if region.any():
        box = bounding_box(region, margin)
        region[box] = dilate(region[box], margin) & brain[box]
    return np.flatnonzero(region).astype(np.int32)


def _graded_on_t1(labels: Image, regions: Regions, likeliest: list[Array], brain: Array) -> dict[str, Array]:
    """Each region takes in one voxel round it, since a shrunken structure shows at its border."""
    graded = {}
    for code, name in enumerate(regions.names, 1):
        graded[name] = _graded_voxels(labels.data == code, likeliest[code - 1], 1, brain)
    return graded


def _graded_on_flair(white: Image, parcels: Parcels, brain: Array) -> dict[str, Array]:
    """Each parcel as it is, unless it is too small."""
    graded = {}
    for code, name in enumerate(parcels.names, 1):
        parcel = white.data == code
        margin = 1 if np.count_nonzero(parcel) < MIN_GRADED_VOXELS else 0
        graded[name] = _graded_voxels(parcel, np.flatnonzero(parcels.others.data == code), margin, brain)
    return graded


def _build(choice: AtlasChoice) -> Maps:
    prepared = library(choice)
    regions = prepared.regions
    template = template_brain()
    t1 = at_resolution(template.t1, choice.resolution_mm)
    mask = resample(template.mask, t1.grid)
    labels, likeliest = _majority_vote(prepared, t1.grid)

    parcels = (
        _eve_parcels(t1, mask, labels, regions) if choice.white_matter == "eve" else derived_parcels(labels, regions)
    )
    white = parcellate(parcels, labels, regions, IDENTITY)
    brain = dilate(mask.data, 1)
    graded = {"t1": _graded_on_t1(labels, regions, likeliest, brain), "flair": _graded_on_flair(white, parcels, brain)}

    gyri = None
    gyrus_names: tuple[str, ...] = ()
    if choice.lampe:
        gyri, gyrus_names = _gyri(t1, mask, regions)
    return Maps(regions, t1.like(t1.data * mask.data), labels, parcels, white, graded, gyri, gyrus_names)


def maps(choice: AtlasChoice) -> Maps:
    """The chosen library's maps, from the cache. The first call prepares them."""
    return cached(choice.maps_key, lambda: _build(choice))
