"""Prepare a library once: align its atlases to the template, and train its corrector."""

from pathlib import Path

import numpy as np

from neuroddx.atlases.choice import AtlasChoice, atlas_files, label_table
from neuroddx.atlases.common import common, read_regions, template_brain
from neuroddx.atlases.prepared import cached
from neuroddx.config.settings import BUILTIN_LIBRARY
from neuroddx.core.geometry import Image, bounding_box
from neuroddx.core.parallel import thread_map
from neuroddx.core.progress import tracked
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import dilate, solid
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.preprocess.conform import conform, reorient
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.optimise import at_resolution
from neuroddx.imaging.registration.similarity import to_bytes
from neuroddx.imaging.registration.template import Alignment, anchor_by_template, register_to_template, template_mask_on
from neuroddx.imaging.resampling import IDENTITY, resample
from neuroddx.imaging.segmentation.augmentation import on_another_scanner
from neuroddx.imaging.segmentation.corrector import TrainingSample, train_corrector, training_sample
from neuroddx.imaging.segmentation.multi_atlas import Library
from neuroddx.imaging.segmentation.propagation import Atlas, propagate, thumbnail
from neuroddx.imaging.segmentation.refinement import refined_votes
from neuroddx.io.images import read_image, read_labels

FEWEST_FOR_CORRECTOR = 4
LESSONS, LESSON_ROWS = 12, 200_000


def read_pair(t1_path: Path, labels_path: Path) -> tuple[Image, Image]:
    t1, labels = reorient(read_image(t1_path)), reorient(read_labels(labels_path))
    if not t1.grid.matches(labels.grid):
        raise InputError(f"{labels_path.name} is not on the grid of {t1_path.name}")
    if not labels.data.any():
        raise InputError(f"{labels_path.name} has no labels")
    return t1, t1.like(labels.data)


def align_labelled(t1: Image, labels: Image, resolution_mm: float) -> tuple[Image, Image, Alignment]:
    """A labelled scan's anchored brain, its mask and its alignment. A whole head is stripped by its labels."""
    shared = common()
    found = conform(t1, shared.finder, resolution_mm)
    brain = correct_bias(found.t1, template_mask_on(found.t1.grid, found.template_to_subject, shared.template))
    if not found.stripped:
        labelled = resample(labels.like(labels.data > 0), brain.grid).data
        brain = brain.like(brain.data * solid(dilate(labelled, max(round(1 / resolution_mm), 1))))
    brain = brain.crop(bounding_box(brain.data > 0, round(5 / resolution_mm)))
    alignment = register_to_template(brain, found.template_to_subject, shared.template)
    return (
        anchor_by_template(brain, alignment.subject_to_template, shared.template).image,
        brain.like(brain.data > 0),
        alignment,
    )


def _atlas(t1: Image, labels: Image, alignment: Alignment) -> Atlas:
    warp = alignment.template_to_subject
    return Atlas(t1.like(to_bytes(t1.data)), labels, warp, thumbnail(t1, warp, common().template))


def _builtin(choice: AtlasChoice) -> Library:
    t1, _, labels, regions = template_brain()
    present = np.flatnonzero(np.bincount(labels.data.ravel())[1:])
    kept = Regions(
        tuple(regions.numbers[k] for k in present),
        tuple(regions.names[k] for k in present),
        tuple(regions.kinds[k] for k in present),
        tuple(regions.mirror_numbers[k] for k in present),
    )
    atlas = _atlas(
        at_resolution(t1, choice.resolution_mm),
        labels.like(kept.encode(regions.decode(labels.data))),
        Alignment(IDENTITY, IDENTITY, 1),
    )
    return Library(kept, (atlas,), [], choice.count)


def _build(choice: AtlasChoice) -> Library:
    if choice.library == BUILTIN_LIBRARY:
        return _builtin(choice)
    regions, template = read_regions(label_table(choice.library)), common().template

    def align(files: tuple[str, Path, Path]) -> tuple[Atlas, Image, Image, Alignment]:
        try:
            scan, labels = read_pair(*files[1:])
            t1, mask, alignment = align_labelled(scan, labels, choice.resolution_mm)
        except InputError as error:
            raise InputError(f"atlas {files[0]}: {error}") from None
        return (
            _atlas(t1, labels.like(regions.encode(labels.data)).crop(bounding_box(labels.data > 0, 2)), alignment),
            t1,
            mask,
            alignment,
        )

    files = atlas_files(choice.library)
    aligned = thread_map(tracked(align, len(files), "Aligning atlases"), files)
    atlases = tuple(one[0] for one in aligned)

    def learn(left_out: int) -> TrainingSample:
        atlas, t1, mask, alignment = aligned[left_out]
        truth = resample(atlas.labels, t1.grid).data
        t1 = on_another_scanner(t1, mask.data, truth, regions, left_out) if teachers.index(left_out) % 2 else t1
        warped = propagate(
            t1, mask.data, alignment, template, [a for a in atlases if a is not atlas], regions, choice.count
        )
        return training_sample(refined_votes(t1, mask.data, warped, regions), truth, regions, LESSON_ROWS)

    if len(atlases) < FEWEST_FOR_CORRECTOR:
        return Library(regions, atlases, [], choice.count)
    teachers = np.linspace(0, len(atlases) - 1, min(LESSONS, len(atlases))).round().astype(int).tolist()
    lessons = thread_map(tracked(learn, len(teachers), "Training the corrector"), teachers)
    return Library(regions, atlases, train_corrector(lessons), choice.count)


def library(choice: AtlasChoice) -> Library:
    return cached(choice.library_key, lambda: _build(choice))
