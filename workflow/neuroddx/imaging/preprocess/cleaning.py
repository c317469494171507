"""Put a raw scan's intensities on a rough common scale, and refuse what is plainly not an MRI of a head.

The thresholds were chosen by hand.
"""

from itertools import product

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import steps_for

NO_SIGNAL = "the image does not show a head: it has almost no signal"

SAMPLE_SPACING_MM = 2  # statistics come from voxels this far apart
AIR_PERCENTILE = 5  # of all voxels; it becomes zero
TISSUE_PERCENTILE = 75  # of the voxels above both the mean and the median; it becomes one
MIN_SIGNAL_VOXELS = 100  # a head has more, even on a coarse grid
MAX_AIR_LEVEL = 0.3  # on the cleaned scale

# A CT scan has at least these shares of its voxels near the Hounsfield units of air and of soft tissue.
CT_AIR_HU = -1000
CT_AIR_SHARE = 0.1
CT_TISSUE_HU = 30
CT_TISSUE_SHARE = 0.05
CT_TOLERANCE_HU = 30


def _looks_like_ct(sample: Array) -> bool:
    air_share = np.mean(np.abs(sample - CT_AIR_HU) < CT_TOLERANCE_HU)
    tissue_share = np.mean(np.abs(sample - CT_TISSUE_HU) < CT_TOLERANCE_HU)
    return bool(air_share > CT_AIR_SHARE and tissue_share > CT_TISSUE_SHARE)


def _air_level(data: Array) -> float:
    """The mean of the second darkest of the eight corners, each a tenth of the image wide."""
    ends = [(slice(None, size // 10 + 1), slice(-size // 10, None)) for size in data.shape]
    return np.sort([data[corner].mean() for corner in product(*ends)])[1]


def clean_intensities(image: Image) -> Image:
    """A floating-point scan made finite and non-negative, with air at zero and bright tissue near one."""
    step = steps_for(SAMPLE_SPACING_MM, image.grid)
    sample = image.data[::step, ::step, ::step]
    sample = sample[np.isfinite(sample)]
    if sample.size == 0 or sample.min() == sample.max():
        raise InputError("the image is empty: every voxel has the same value")
    if _looks_like_ct(sample):
        raise InputError("the image looks like a CT scan (air at -1000, soft tissue near 30), not MRI")

    air, median = np.percentile(sample, [AIR_PERCENTILE, 50])
    tissue = sample[sample > max(sample.mean(), median)] - air
    if tissue.size < MIN_SIGNAL_VOXELS:
        raise InputError(NO_SIGNAL)
    data = np.nan_to_num(image.data - np.float32(air), copy=False, posinf=0, neginf=0)
    np.maximum(data, 0, out=data)
    data /= np.float32(np.percentile(tissue, TISSUE_PERCENTILE))
    if _air_level(data) > MAX_AIR_LEVEL:
        raise InputError(
            "the image is bright where air should be: it is no head, or an MP2RAGE whose background needs denoising"
        )
    return image.like(data)
