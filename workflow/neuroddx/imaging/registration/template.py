"""The MNI152 template, and registration to it."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.preprocess.anchors import Anchored, anchor_tissues
from neuroddx.imaging.registration.affine import register_affine
from neuroddx.imaging.registration.deformable import TEMPLATE_LEVELS, register_bspline
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.resampling import invert, resample

TEMPLATE_MM = 2  # the voxel size of the template's images
AFFINE_MM = 4  # the resolution of the affine stage
ROUGH_MASK_MM = 4.0  # the voxel size of a brain mask that comes from an affine alone
FIELD_MM = 3.0  # a 10 mm spline sampled this finely interpolates to a small fraction of a voxel
MASK_MARGIN_VOXELS = 2  # the score takes in this much round the template's brain, so that its edge counts


@dataclass(frozen=True)
class Template:
    """The template brain, as four images on one grid."""

    t1: Image  # on the anchored intensity scale
    tissue: Image  # CSF, GREY or WHITE
    mask: Image
    white_depth: Image  # millimetres into the cerebral white matter, negative outside it


@dataclass(frozen=True)
class Alignment:
    """A scan's warps. Each is named for the way it carries points, and resamples images the other way."""

    template_to_subject: Warp
    subject_to_template: Warp
    match: float  # local correlation with the template


def anchor_by_template(brain: Image, subject_to_template: Warp, template: Template) -> Anchored:
    """A stripped brain on the anchored intensity scale, with the template's tissue classes as the guide."""
    return anchor_tissues(brain, resample(template.tissue, brain.grid, subject_to_template).data)


def template_mask_on(grid: Grid, template_to_subject: Array, template: Template) -> Image:
    """A rough brain mask from an affine alone, on a coarse version of the subject's grid."""
    return resample(template.mask, grid.with_spacing(ROUGH_MASK_MM), Warp(np.linalg.inv(template_to_subject)))


def register_to_template(brain: Image, start: Array, template: Template) -> Alignment:
    """Affine and then B-spline registration of a stripped brain, from the template-to-subject matrix `start`."""
    fixed = FixedImage(template.t1, dilate(template.mask.data, MASK_MARGIN_VOXELS).astype(np.float32))
    moving = at_resolution(anchor_by_template(brain, Warp(np.linalg.inv(start)), template).image, TEMPLATE_MM)
    matrix = register_affine(fixed.covered_by(brain.grid, start), moving, [start], AFFINE_MM)[0].matrix
    field_grid = template.t1.grid.with_spacing(FIELD_MM)
    fit = register_bspline(fixed.covered_by(brain.grid, matrix), moving, Warp(matrix), TEMPLATE_LEVELS, field_grid)
    subject_to_template = invert(fit.warp, brain.grid.with_spacing(FIELD_MM))
    return Alignment(fit.warp, subject_to_template, fit.match)
