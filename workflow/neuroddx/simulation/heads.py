"""Simulated whole heads, T1 and FLAIR, made from the built-in template. They resemble no real person."""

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
from neuroddx.simulation.people import ATROPHY, Person

FIELD_OF_VIEW = Grid((180, 220, 190), scaling(1, np.array([-89.5, -124, -88])))
FLAIR_LEVELS = (0.15, 1.15, 1.0)  # CSF, grey and white matter


@dataclass(frozen=True)
class Anatomy:
    t1: Image
    flair: Image
    labels: Image
    intracranial: Image
    regions: Regions


@dataclass(frozen=True)
class Head:
    """The scans, and on the T1's grid the truth."""

    t1: Image
    flair: Image
    labels: Image
    intracranial: Image
    lesions: Image


def flair_like(anchored_t1: Array) -> Array:
    return np.interp(anchored_t1, ANCHORS, FLAIR_LEVELS).astype(np.float32)


def in_skull(brain: Image, mask: Image, labels: Image, regions: Regions, head: Image, masks: Image) -> Anatomy:
    """An anchored template-space brain inside a built-in head, slightly enlarged."""
    grid, roomier = FIELD_OF_VIEW, Warp(scaling(0.985))
    inside = dilate(resample(mask, grid).data, 1) | (resample(masks, grid, roomier).data > 0)
    codes, scalp = resample(labels, grid), resample(head, grid, roomier).data
    tissue = (np.maximum(resample(brain, grid).data, ANCHORS[CSF]) + ANCHORS[regions.tissue[codes.data]]) / 2
    t1, flair = np.where(inside, tissue, scalp), np.where(inside, flair_like(tissue), 0.8 * scalp)
    return Anatomy(blur(codes.like(t1), 0.6), blur(codes.like(flair), 0.6), codes, codes.like(inside), regions)


def smooth_noise(grid: Grid, scale_mm: float, rng: np.random.Generator, *lead: int) -> Array:
    """A random field with a standard deviation near one."""
    lattice = lattice_over(grid, scale_mm)
    return expand(3 * rng.standard_normal((*lead, *lattice.shape), np.float32), lattice, grid)


def pose(rng: np.random.Generator, degrees: float, millimetres: float) -> Array:
    matrix = scaling(1, rng.normal(0, millimetres, 3))
    matrix[:3, :3] = Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True).as_matrix()
    return matrix


def _factors(person: Person, regions: Regions, rng: np.random.Generator) -> Array:
    """Each region's volume as a share of the template's."""
    kept = np.exp(rng.normal(0, 0.025, len(regions) + 1) - 0.003 * (person.age - 50) * regions.cortex).clip(max=1)
    for disease, pattern in ATROPHY.items():
        for part, loss in pattern.items():
            kept[regions.named(part)] *= 1 - loss * person.severity[disease]
    kept[(regions.tissue == CSF) | regions.cerebral_white] = 1
    kept[regions.named("lateral_ventricle")] = (
        1 + rng.gamma(3, 0.08) + 0.3 * person.severity[person.disease] * (person.disease != "SMC")
    )
    return kept.astype(np.float32)


def _lesions(labels: Image, regions: Regions, volume_ml: float, rng: np.random.Generator) -> Array:
    """Patches of white matter, likelier near the ventricles."""
    near = blur(labels.like(regions.named("lateral_ventricle")[labels.data]), 9).data
    room = erode(regions.cerebral_white[labels.data], 1)
    liking = np.where(room, np.log(near + 1e-3) + 0.9 * smooth_noise(labels.grid, 6, rng), -99)
    count = min(round(volume_ml / labels.grid.voxel_ml), int(room.sum()))
    return liking > np.partition(liking.ravel(), -count - 1)[-count - 1]


def acquire(clean: Image, noise: float, rng: np.random.Generator) -> Image:
    """A bias field, Rician noise and an arbitrary scale."""
    shaded = clean.data * np.exp(0.08 * smooth_noise(clean.grid, 90, rng))
    real, imaginary = noise * rng.standard_normal((2, *shaded.shape), np.float32)
    return clean.like((np.hypot(shaded + real, imaginary) * rng.uniform(200, 600)).astype(np.int16))


def simulate_head(person: Person, anatomy: Anatomy, resolution_mm: float) -> Head:
    rng, regions = np.random.default_rng(person.seed), anatomy.regions
    grid, coarse = FIELD_OF_VIEW.with_spacing(resolution_mm), FIELD_OF_VIEW.with_spacing(2.5)
    codes, inside = resample(anatomy.labels, coarse), resample(anatomy.intracranial, coarse).data
    factors = codes.like(_factors(person, regions, rng)[codes.data])
    disease = volume_change(
        factors, inside & (regions.tissue[codes.data] == CSF), regions.cerebral_white[codes.data], inside
    )
    shape = codes.like(1.3 * smooth_noise(coarse, 30, rng, 3) + 0.4 * smooth_noise(coarse, 12, rng, 3))
    size = scaling(rng.normal(1.12 if person.female else 1.07, 0.02) + rng.normal(0, 0.015, 3), np.array([0, 1, 2]))
    warp = compose(Warp(size @ pose(rng, 4, 2), shape), disease, coarse)
    assert warp.shift is not None
    warp = Warp(warp.matrix, Image(resample_field(warp.shift, grid), grid.affine))
    t1, flair, labels, intracranial = (
        resample(i, grid, warp) for i in (anatomy.t1, anatomy.flair, anatomy.labels, anatomy.intracranial)
    )
    lesions = labels.like(_lesions(labels, regions, person.lesion_ml, rng))
    share, weak = blur(lesions, 0.8).data, person.field_strength == 1
    t1, flair = t1.like(t1.data - 0.25 * share), flair.like(flair.data + 0.55 * share)
    if weak:  # the 1.0 T effect: less sharp, and brighter deep grey matter
        deep = blur(labels.like(regions.named("thalamus", "putamen", "caudate")[labels.data]), 2).data
        t1 = blur(t1.like(t1.data + 0.07 * deep), 0.9)
    thick = blur(flair, 0.5, grid.with_spacing(np.array([resolution_mm, resolution_mm, 3.0])))
    moved = Image(thick.data, pose(rng, 2, 2) @ thick.affine)
    return Head(acquire(t1, 0.04 if weak else 0.025, rng), acquire(moved, 0.03, rng), labels, intracranial, lesions)
