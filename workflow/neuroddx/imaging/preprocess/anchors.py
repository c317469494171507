"""The anchored intensity scale, on which a T1 is compared with the template and the atlases.

It puts CSF, grey and white matter at fixed values. Nyul's percentiles of the whole brain would not serve here, because
they move with atrophy. The settings were chosen by hand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import steps_for
from neuroddx.imaging.preprocess.normalisation import piecewise_linear
from neuroddx.imaging.regions import CSF, GREY, WHITE
from neuroddx.imaging.resampling import blur, rescale

ANCHORS = np.array([0.25, 0.62, 1.0], np.float32)  # where CSF, grey and white matter are put
MAX_ANCHORED = 1.3  # brighter voxels are clipped

SAMPLE_SPACING_MM = 2  # statistics come from voxels this far apart
MIN_TISSUE_SAMPLES = 20
# The percentile that stands for each tissue. At first the classes are mixed by misalignment, so the two outer ones
# are read from nearer their own ends. Later only voxels whose intensity agrees with their class count.
FIRST_PERCENTILES = {CSF: 15, GREY: 50, WHITE: 65}
LATER_PERCENTILES = {CSF: 30, GREY: 50, WHITE: 50}
ITERATIONS = 4

# The shading that N4 left: the grid and smoothness of its estimate.
SHADING_GRID_MM = 8.0
SHADING_SIGMA_MM = 18
SHADING_PRIOR = 0.005  # of white matter's level; it draws the field to one where there is no tissue
MAD_TO_SD = 1.48  # for a normal distribution


@dataclass(frozen=True)
class Anchored:
    image: Image
    contrast: float  # white minus grey matter before anchoring, as a share of white
    noise: float  # the standard deviation in white matter, on the anchored scale


class _TissueFit(NamedTuple):
    levels: Array  # of CSF, grey and white matter, without shading
    shading: Image  # a multiplicative field on a coarse grid
    consistent: Array  # the samples whose intensity agrees with their expected class


def _tissue_levels(values: Array, mask: Array, expected: Array, percentiles: dict[int, int]) -> Array:
    return np.array([np.percentile(values[mask & (expected == tissue)], q) for tissue, q in percentiles.items()])


def _shading(sample: Image, expected: Array, levels: Array, mask: Array) -> Image:
    """The smooth ratio of the intensities in `mask` to the levels of their expected classes."""
    grid = sample.grid.with_spacing(SHADING_GRID_MM)
    observed = blur(sample.like(sample.data * mask), SHADING_SIGMA_MM, grid)
    predicted = blur(sample.like(levels[expected] * mask), SHADING_SIGMA_MM, grid)
    prior = SHADING_PRIOR * levels[WHITE]
    return observed.like((observed.data + prior) / (predicted.data + prior))


def _fit_tissues(sample: Image, expected: Array) -> _TissueFit:
    """Estimate the tissues' levels and the shading in turn."""
    inside = sample.data > 0
    if min(np.count_nonzero(inside & (expected == tissue)) for tissue in (CSF, GREY, WHITE)) < MIN_TISSUE_SAMPLES:
        raise InputError("the brain mask covers too little of the brain")
    levels = _tissue_levels(sample.data, inside, expected, FIRST_PERCENTILES)
    if not levels[CSF] < levels[GREY] < levels[WHITE]:
        raise InputError("the scan is not T1-weighted: CSF, grey and white matter are not in order of brightness")
    corrected = sample.data
    for _ in range(ITERATIONS):
        nearest_class = np.digitize(corrected, (levels[:-1] + levels[1:]) / 2)
        consistent = inside & (nearest_class == expected)
        levels = _tissue_levels(corrected, consistent, expected, LATER_PERCENTILES)
        shading = _shading(sample, expected, levels, consistent & (expected != CSF))
        corrected = sample.data / rescale(shading, sample.grid, sharp=False).data
    return _TissueFit(levels, shading, consistent)


def anchor_tissues(brain: Image, expected: Array) -> Anchored:
    """Put CSF, grey and white matter at `ANCHORS`, and remove any remaining shading.

    `brain` is a T1 that is zero outside the brain, and `expected` a rough map of tissue classes on its grid. Whatever
    is darker than CSF, including the background, is raised to CSF's level.
    """
    step = steps_for(SAMPLE_SPACING_MM, brain.grid)
    sampled = np.s_[::step, ::step, ::step]
    sample = Image(brain.data[sampled], brain.affine @ np.diag([step, step, step, 1]))
    levels, shading, consistent = _fit_tissues(sample, expected[sampled])

    corrected = brain.data / rescale(shading, brain.grid, sharp=False).data
    mean_slope = float((ANCHORS[WHITE] - ANCHORS[CSF]) / (levels[WHITE] - levels[CSF]))
    anchored = piecewise_linear(corrected, levels, ANCHORS, (0, mean_slope))

    white = anchored[sampled][consistent & (expected[sampled] == WHITE)]
    noise = MAD_TO_SD * float(np.median(np.abs(white - ANCHORS[WHITE])))
    contrast = float(1 - levels[GREY] / levels[WHITE])
    return Anchored(brain.like(np.minimum(anchored, MAX_ANCHORED)), contrast, noise)
