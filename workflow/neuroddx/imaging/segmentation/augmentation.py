"""An atlas as another scanner might show it, so that the corrector does not learn one scanner's look.

Each effect is drawn uniformly from a range that was chosen by hand. Intensities are on the anchored scale.
"""

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import CSF, GREY, WHITE, Regions
from neuroddx.imaging.resampling import blur

FADING_RANGE = (-0.25, 0.5)  # how far each deep grey region moves towards white matter's level, as a share
FADING_SIGMA_MM = 1.5
MIN_FADED_LEVEL = 0.5  # darker voxels are partly CSF, and stay as they are
GREY_SHIFT_RANGE = (-0.05, 0.05)
CURVE_END = 2  # the contrast curve is the identity from white matter up to here, beyond any anchored value
NOISE_SD_RANGE = (0, 0.08)
NOISE_SIGMA_MM = 0.5
BLUR_RANGE_MM = (0.2, 0.9)


def on_another_scanner(t1: Image, mask: Array, labels: Array, regions: Regions, seed: int) -> Image:
    """An anchored T1 with fainter or stronger deep grey matter, another contrast curve, blur and noise."""
    rng = np.random.default_rng(seed)
    is_deep_grey = (regions.tissue == GREY) & ~regions.cortex
    fading_by_code = is_deep_grey * rng.uniform(*FADING_RANGE, len(is_deep_grey))
    fading = blur(t1.like(fading_by_code[labels]), FADING_SIGMA_MM).data
    values = t1.data + fading * (ANCHORS[WHITE] - t1.data) * (t1.data > MIN_FADED_LEVEL)

    grey_level = ANCHORS[GREY] + rng.uniform(*GREY_SHIFT_RANGE)
    values = np.interp(values, [*ANCHORS, CURVE_END], [ANCHORS[CSF], grey_level, ANCHORS[WHITE], CURVE_END])

    noise_sd = rng.uniform(*NOISE_SD_RANGE)
    noise = blur(t1.like(rng.normal(0, noise_sd, values.shape)), NOISE_SIGMA_MM).data
    blurred = blur(t1.like(values), rng.uniform(*BLUR_RANGE_MM)).data
    return t1.like(np.maximum(blurred + noise * mask, ANCHORS[CSF]))
