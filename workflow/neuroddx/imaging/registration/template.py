"""The MNI152 template, and registration to it."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.preprocess.normalisation import Anchored, anchor_tissues
from neuroddx.imaging.registration.optimise import (
    TEMPLATE_LEVELS,
    Fixed,
    at_resolution,
    register_affine,
    register_bspline,
)
from neuroddx.imaging.resampling import invert, resample

FIELD_MM = 3.0  # a 10 mm spline sampled this finely interpolates to a small fraction of a voxel


@dataclass(frozen=True)
class Template:
    """The template brain at 2 mm on the anchored scale, with its tissue classes, mask and white-matter depth."""

    t1: Image
    tissue: Image
    mask: Image
    white_depth: Image


@dataclass(frozen=True)
class Alignment:
    """Warps named for the way they carry points, which is opposite to the way they bring images."""

    template_to_subject: Warp
    subject_to_template: Warp
    match: float


def anchored(brain: Image, subject_to_template: Warp, template: Template) -> Anchored:
    return anchor_tissues(brain, resample(template.tissue, brain.grid, subject_to_template).data)


def template_mask_on(grid: Grid, template_to_subject: Array, template: Template) -> Image:
    """Roughly where the brain is, from an affine alone, on a coarse grid."""
    return resample(template.mask, grid.with_spacing(4.0), Warp(np.linalg.inv(template_to_subject)))


def field_grid(grid: Grid) -> Grid:
    return grid.with_spacing(FIELD_MM)


def register_to_template(brain: Image, start: Array, template: Template) -> Alignment:
    """Affine, then B-spline registration with a 10 mm lattice, of a stripped brain."""
    fixed = Fixed(template.t1, dilate(template.mask.data, 2).astype(np.float32))
    moving = at_resolution(anchored(brain, Warp(np.linalg.inv(start)), template).image, 2)
    _, matrix = register_affine(fixed.seen_by(brain.grid, start), moving, [start], 4)[0]
    match, warp = register_bspline(
        fixed.seen_by(brain.grid, matrix), moving, Warp(matrix), TEMPLATE_LEVELS, field_grid(template.t1.grid)
    )
    return Alignment(warp, invert(warp, field_grid(brain.grid)), match)
