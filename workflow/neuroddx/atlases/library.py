"""Prepare a library once: align its atlases to the template, and train its corrector."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuroddx.atlases.choice import AtlasChoice, atlas_files, label_table
from neuroddx.atlases.common import common, read_regions, template_brain
from neuroddx.atlases.prepared import cached
from neuroddx.config.settings import BUILTIN_LIBRARY
from neuroddx.core.geometry import Image, Warp, bounding_box
from neuroddx.core.network import Layers
from neuroddx.core.parallel import thread_map
from neuroddx.core.progress import tracked
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import dilate, largest_filled
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.preprocess.conform import conform, reorient
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.resolution import at_resolution
from neuroddx.imaging.registration.similarity import to_bytes
from neuroddx.imaging.registration.template import Alignment, anchor_by_template, register_to_template, template_mask_on
from neuroddx.imaging.resampling import IDENTITY, resample
from neuroddx.imaging.segmentation.augmentation import on_another_scanner
from neuroddx.imaging.segmentation.corrector import TrainingSample, train_corrector, training_sample
from neuroddx.imaging.segmentation.multi_atlas import Library
from neuroddx.imaging.segmentation.propagation import Atlas, propagate, thumbnail
from neuroddx.imaging.segmentation.refinement import refined_votes
from neuroddx.io.images import read_image, read_labels

STRIP_MARGIN_MM = 1  # a whole head is stripped to its labels and this much round them
CROP_MARGIN_MM = 5  # round the brain
LABEL_MARGIN_VOXELS = 2  # round the stored labels

# The corrector's training set. Chosen by hand.
MIN_ATLASES_FOR_CORRECTOR = 4
MAX_LEFT_OUT = 12  # atlases that are each segmented by the others
ROWS_PER_ATLAS = 200_000  # disputed voxels drawn from each


class AlignedBrain(NamedTuple):
    t1: Image  # stripped, on the anchored scale
    mask: Image
    alignment: Alignment


def read_pair(t1_path: Path, labels_path: Path) -> tuple[Image, Image]:
    """An atlas's T1 and its label numbers, reoriented and checked to share a grid."""
    t1 = reorient(read_image(t1_path))
    labels = reorient(read_labels(labels_path))
    if not t1.grid.matches(labels.grid):
        raise InputError(f"{labels_path.name} is not on the grid of {t1_path.name}")
    if not labels.data.any():
        raise InputError(f"{labels_path.name} has no labels")
    return t1, t1.like(labels.data)


def align_labelled(t1: Image, labels: Image, resolution_mm: float) -> AlignedBrain:
    """Preprocess a labelled scan as a subject's would be, except that a whole head is stripped by its labels."""
    template = common().template
    conformed = conform(t1, common().finder, resolution_mm)
    rough_mask = template_mask_on(conformed.t1.grid, conformed.template_to_subject, template)
    brain = correct_bias(conformed.t1, rough_mask)
    if not conformed.stripped:
        labelled = resample(labels.like(labels.data > 0), brain.grid).data
        margin = max(round(STRIP_MARGIN_MM / resolution_mm), 1)
        brain = brain.like(brain.data * largest_filled(dilate(labelled, margin)))
    brain = brain.crop(bounding_box(brain.data > 0, round(CROP_MARGIN_MM / resolution_mm)))
    alignment = register_to_template(brain, conformed.template_to_subject, template)
    anchored = anchor_by_template(brain, alignment.subject_to_template, template).image
    return AlignedBrain(anchored, brain.like(brain.data > 0), alignment)


def _atlas(t1: Image, codes: Image, template_to_atlas: Warp) -> Atlas:
    picture = thumbnail(t1, template_to_atlas, common().template)
    return Atlas(t1.like(to_bytes(t1.data)), codes, template_to_atlas, picture)


def _builtin_library(choice: AtlasChoice) -> Library:
    """The template as the only atlas, with just the regions that it shows."""
    t1, _, labels, all_regions = template_brain()
    present = np.flatnonzero(np.bincount(labels.data.ravel())[1:])
    regions = Regions(
        numbers=tuple(all_regions.numbers[k] for k in present),
        names=tuple(all_regions.names[k] for k in present),
        kinds=tuple(all_regions.kinds[k] for k in present),
        mirror_numbers=tuple(all_regions.mirror_numbers[k] for k in present),
    )
    codes = labels.like(regions.encode(all_regions.decode(labels.data)))
    atlas = _atlas(at_resolution(t1, choice.resolution_mm), codes, IDENTITY)
    return Library(regions, (atlas,), corrector=[], count=choice.count)


def _train_by_leave_one_out(
    atlases: Sequence[Atlas], brains: Sequence[AlignedBrain], regions: Regions, count: int
) -> Layers:
    """Segment some of the atlases by `count` of the others, and train the corrector on the votes."""
    template = common().template
    left_out = np.linspace(0, len(atlases) - 1, min(MAX_LEFT_OUT, len(atlases))).round().astype(int).tolist()
    augmented = left_out[1::2]

    def sample(index: int) -> TrainingSample:
        t1, mask, alignment = brains[index]
        truth = resample(atlases[index].labels, t1.grid).data
        if index in augmented:
            t1 = on_another_scanner(t1, mask.data, truth, regions, seed=index)
        others = [*atlases[:index], *atlases[index + 1 :]]
        warped = propagate(t1, mask.data, alignment, template, others, regions, count)
        return training_sample(refined_votes(t1, mask.data, warped, regions), truth, regions, ROWS_PER_ATLAS)

    return train_corrector(thread_map(tracked(sample, len(left_out), "Training the corrector"), left_out))


def _build(choice: AtlasChoice) -> Library:
    if choice.library == BUILTIN_LIBRARY:
        return _builtin_library(choice)
    regions = read_regions(label_table(choice.library))
    common()  # loaded once, before the threads ask for it

    def align(entry: tuple[str, Path, Path]) -> tuple[Atlas, AlignedBrain]:
        name, t1_path, labels_path = entry
        try:
            scan, labels = read_pair(t1_path, labels_path)
            brain = align_labelled(scan, labels, choice.resolution_mm)
        except InputError as error:
            raise InputError(f"atlas {name}: {error}") from None
        codes = labels.like(regions.encode(labels.data)).crop(bounding_box(labels.data > 0, LABEL_MARGIN_VOXELS))
        return _atlas(brain.t1, codes, brain.alignment.template_to_subject), brain

    files = atlas_files(choice.library)
    aligned = thread_map(tracked(align, len(files), "Aligning atlases"), files)
    atlases = tuple(atlas for atlas, _ in aligned)
    brains = [brain for _, brain in aligned]
    corrector: Layers = []
    if len(atlases) >= MIN_ATLASES_FOR_CORRECTOR:
        corrector = _train_by_leave_one_out(atlases, brains, regions, choice.count)
    return Library(regions, atlases, corrector, choice.count)


def library(choice: AtlasChoice) -> Library:
    """The chosen library, from the cache. The first call prepares it, which takes minutes for the default one."""
    return cached(choice.library_key, lambda: _build(choice))
