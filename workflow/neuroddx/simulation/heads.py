"""Simulated whole heads, T1 and FLAIR, made from the built-in template. They resemble no real person.

Every number here is our own invention. Intensities are on the anchored scale, where white matter is one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from neuroddx.core.geometry import Array, Grid, Image, Warp, scaling
from neuroddx.imaging.morphology import dilate, erode
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import CSF, Regions
from neuroddx.imaging.registration.bspline import expand, lattice_over
from neuroddx.imaging.resampling import blur, compose, resample, resample_field
from neuroddx.simulation.atrophy import volume_change
from neuroddx.simulation.people import ATROPHY, CONTROL, Person

# The head that everyone starts from.
FIELD_OF_VIEW = Grid((180, 220, 190), scaling(1, np.array([-89.5, -124, -88])))
SKULL_SCALE = 0.985  # the skull is sampled at this share of each position, which enlarges it
ANATOMY_SIGMA_MM = 0.6
FLAIR_LEVELS = (0.15, 1.15, 1.0)  # CSF, grey and white matter
FLAIR_SCALP_SHARE = 0.8  # of the scalp's intensity on T1

# How people differ.
WARP_GRID_MM = 2.5
LOG_VOLUME_SD = 0.025  # of each region
CORTEX_LOSS_PER_YEAR = 0.003  # of log volume
REFERENCE_AGE = 50
VENTRICLE_GAMMA = (3, 0.08)  # the shape and scale of everyone's enlargement, as a share of the template's volume
VENTRICLE_GROWTH = 0.3  # further enlargement in disease, at severity one
# Two random fields deform the head: the SD of each one's shifts, and its lattice.
BROAD_SHIFT_MM = 1.3
BROAD_LATTICE_MM = 30
FINE_SHIFT_MM = 0.4
FINE_LATTICE_MM = 12
# The template's size over the person's: its mean, its SD, and the further SD along each axis.
FEMALE_SCALE = 1.12
MALE_SCALE = 1.07
SCALE_SD = 0.02
AXIS_SCALE_SD = 0.015
HEAD_OFFSET_MM = np.array([0, 1, 2])

# Lesions.
PERIVENTRICULAR_SIGMA_MM = 9
LESION_PATCHINESS = 0.9  # the weight of a random field beside the log nearness to the ventricles
LESION_LATTICE_MM = 6
LESION_SIGMA_MM = 0.8
LESION_T1_DARKENING = 0.25
LESION_FLAIR_BRIGHTENING = 0.55

# The scanner.
LOG_BIAS_SD = 0.08
BIAS_LATTICE_MM = 90
GAIN_RANGE = (200, 600)
T1_NOISE = 0.025
FLAIR_NOISE = 0.03
FLAIR_SLICE_MM = 3.0
FLAIR_SIGMA_MM = 0.5
# At 1.0 T, the T1 is noisier and less sharp, and its deep grey matter is brighter.
LOW_FIELD_NOISE = 0.04
LOW_FIELD_SIGMA_MM = 0.9
LOW_FIELD_BRIGHTENING = 0.07
LOW_FIELD_BRIGHTENING_SIGMA_MM = 2


@dataclass(frozen=True)
class Anatomy:
    """The noise-free head in template space that every simulated one is a deformation of."""

    t1: Image
    flair: Image
    labels: Image  # region codes
    intracranial: Image
    regions: Regions


@dataclass(frozen=True)
class Head:
    """A person's two scans, and the truth on the T1's grid."""

    t1: Image
    flair: Image
    labels: Image  # region codes
    intracranial: Image
    lesions: Image


def flair_like(anchored_t1: Array) -> Array:
    """FLAIR's contrast, as a piecewise-linear function of an anchored T1."""
    return np.interp(anchored_t1, ANCHORS, FLAIR_LEVELS).astype(np.float32)


def build_anatomy(brain: Image, mask: Image, labels: Image, regions: Regions, head: Image, masks: Image) -> Anatomy:
    """Put the template brain (the first four arguments) inside a built-in head (the last two)."""
    grid = FIELD_OF_VIEW
    enlarge = Warp(scaling(SKULL_SCALE))
    intracranial = dilate(resample(mask, grid).data, 1) | (resample(masks, grid, enlarge).data > 0)
    codes = resample(labels, grid)
    scalp = resample(head, grid, enlarge).data
    # The template is a blurred average, so it is mixed equally with its labels' own levels.
    tissue = (np.maximum(resample(brain, grid).data, ANCHORS[CSF]) + ANCHORS[regions.tissue[codes.data]]) / 2
    t1 = codes.like(np.where(intracranial, tissue, scalp))
    flair = codes.like(np.where(intracranial, flair_like(tissue), FLAIR_SCALP_SHARE * scalp))
    return Anatomy(blur(t1, ANATOMY_SIGMA_MM), blur(flair, ANATOMY_SIGMA_MM), codes, codes.like(intracranial), regions)


def smooth_noise(grid: Grid, scale_mm: float, rng: np.random.Generator, *lead: int) -> Array:
    """A random B-spline field with an SD near one and a lattice of `scale_mm`, shaped (*lead, *grid.shape)."""
    lattice = lattice_over(grid, scale_mm)
    control = 3 * rng.standard_normal((*lead, *lattice.shape), np.float32)  # the spline divides the SD by about 3
    return expand(control, lattice, grid)


def random_pose(rng: np.random.Generator, degrees: float, millimetres: float) -> Array:
    """A random rigid 4 x 4 matrix, with these SDs of rotation and translation on each axis."""
    matrix = scaling(1, rng.normal(0, millimetres, 3))
    matrix[:3, :3] = Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True).as_matrix()
    return matrix


def _volume_factors(person: Person, regions: Regions, rng: np.random.Generator) -> Array:
    """Each code's volume as a share of the template's."""
    ageing = CORTEX_LOSS_PER_YEAR * (person.age - REFERENCE_AGE) * regions.cortex
    factors = np.exp(rng.normal(0, LOG_VOLUME_SD, len(regions) + 1) - ageing).clip(max=1)
    for disease, pattern in ATROPHY.items():
        for part, loss in pattern.items():
            factors[regions.named(part)] *= 1 - loss * person.severity[disease]
    factors[(regions.tissue == CSF) | regions.cerebral_white] = 1
    ventricles = 1 + rng.gamma(*VENTRICLE_GAMMA)
    if person.disease != CONTROL:
        ventricles += VENTRICLE_GROWTH * person.severity[person.disease]
    factors[regions.named("lateral_ventricle")] = ventricles
    return factors.astype(np.float32)


def _subject_to_template(person: Person, anatomy: Anatomy, grid: Grid, rng: np.random.Generator) -> Warp:
    """The person's head shape, size and pose, and then their atrophy, as one warp with its field on `grid`."""
    regions = anatomy.regions
    coarse = FIELD_OF_VIEW.with_spacing(WARP_GRID_MM)
    codes = resample(anatomy.labels, coarse)
    intracranial = resample(anatomy.intracranial, coarse).data
    factors = codes.like(_volume_factors(person, regions, rng)[codes.data])
    csf = intracranial & (regions.tissue[codes.data] == CSF)
    atrophy = volume_change(factors, csf, regions.cerebral_white[codes.data], intracranial)

    broad = BROAD_SHIFT_MM * smooth_noise(coarse, BROAD_LATTICE_MM, rng, 3)
    fine = FINE_SHIFT_MM * smooth_noise(coarse, FINE_LATTICE_MM, rng, 3)
    mean_scale = FEMALE_SCALE if person.female else MALE_SCALE
    size = scaling(rng.normal(mean_scale, SCALE_SD) + rng.normal(0, AXIS_SCALE_SD, 3), HEAD_OFFSET_MM)
    individual = Warp(size @ random_pose(rng, degrees=4, millimetres=2), codes.like(broad + fine))

    warp = compose(individual, atrophy, coarse)
    assert warp.shift is not None
    return Warp(warp.matrix, Image(resample_field(warp.shift, grid), grid.affine))


def _lesions(labels: Image, regions: Regions, volume_ml: float, rng: np.random.Generator) -> Image:
    """A mask of patches of white matter with this total volume, likelier near the ventricles."""
    ventricles = labels.like(regions.named("lateral_ventricle")[labels.data])
    nearness = blur(ventricles, PERIVENTRICULAR_SIGMA_MM).data
    white = erode(regions.cerebral_white[labels.data], 1)
    patches = LESION_PATCHINESS * smooth_noise(labels.grid, LESION_LATTICE_MM, rng)
    score = np.where(white, np.log(nearness + 1e-3) + patches, -np.inf)
    count = min(round(volume_ml / labels.grid.voxel_ml), int(white.sum()))
    threshold = np.partition(score.ravel(), -count - 1)[-count - 1]
    return labels.like(score > threshold)


def _at_low_field(t1: Image, labels: Image, regions: Regions) -> Image:
    deep_grey = labels.like(regions.named("thalamus", "putamen", "caudate")[labels.data])
    brightening = LOW_FIELD_BRIGHTENING * blur(deep_grey, LOW_FIELD_BRIGHTENING_SIGMA_MM).data
    return blur(t1.like(t1.data + brightening), LOW_FIELD_SIGMA_MM)


def acquire(clean: Image, noise: float, rng: np.random.Generator) -> Image:
    """An int16 scan of a clean image, with a bias field, Rician noise of SD `noise`, and an arbitrary gain."""
    shaded = clean.data * np.exp(LOG_BIAS_SD * smooth_noise(clean.grid, BIAS_LATTICE_MM, rng))
    real, imaginary = noise * rng.standard_normal((2, *shaded.shape), np.float32)
    return clean.like((np.hypot(shaded + real, imaginary) * rng.uniform(*GAIN_RANGE)).astype(np.int16))


def simulate_head(person: Person, anatomy: Anatomy, resolution_mm: float) -> Head:
    """One person's scans and their truth. The same person always gives the same head."""
    rng = np.random.default_rng(person.seed)
    grid = FIELD_OF_VIEW.with_spacing(resolution_mm)
    warp = _subject_to_template(person, anatomy, grid, rng)
    t1 = resample(anatomy.t1, grid, warp)
    flair = resample(anatomy.flair, grid, warp)
    labels = resample(anatomy.labels, grid, warp)
    intracranial = resample(anatomy.intracranial, grid, warp)

    lesions = _lesions(labels, anatomy.regions, person.lesion_ml, rng)
    lesion_share = blur(lesions, LESION_SIGMA_MM).data
    t1 = t1.like(t1.data - LESION_T1_DARKENING * lesion_share)
    flair = flair.like(flair.data + LESION_FLAIR_BRIGHTENING * lesion_share)

    t1_noise = T1_NOISE
    if person.field_strength == 1:
        t1 = _at_low_field(t1, labels, anatomy.regions)
        t1_noise = LOW_FIELD_NOISE
    # FLAIR has thick slices, and the head moves between the two scans.
    flair = blur(flair, FLAIR_SIGMA_MM, grid.with_spacing(np.array([resolution_mm, resolution_mm, FLAIR_SLICE_MM])))
    flair = Image(flair.data, random_pose(rng, degrees=2, millimetres=2) @ flair.affine)
    return Head(acquire(t1, t1_noise, rng), acquire(flair, FLAIR_NOISE, rng), labels, intracranial, lesions)
