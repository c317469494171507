"""White-matter lesions on FLAIR, by two thresholds: a high one for a lesion's core, and a lower one for its extent.

The numbers were chosen by hand; docs/benchmarks.md scores the result.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.morphology import dilate, erode, steps_for
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.resampling import blur

SMOOTHING_MM = 0.6
MIN_TISSUE_VOXELS = 100  # of white matter and of cortex within FLAIR's field of view, or no lesions are sought

# A core is brighter than this percentile of cortex by one SD of white matter, and passes both limits below.
CORTEX_PERCENTILE = 75
CORE_SDS = 4  # above white matter's median
CORE_RATIO = 1.18  # to that median
# A lesion reaches as far as all three of these are passed.
EDGE_SDS = 2.5
EDGE_RATIO = 1.1
EDGE_PEAK_SHARE = 0.42  # of the way to the nearby peak; under a half, since blur lowers the peak of a small lesion
PEAK_REACH_MM = 2
# Cortex is bright too, and bleeds into the white matter beside it. There the edge is higher, and no core counts.
CORTEX_MARGIN_MM = 1.5
BESIDE_CORTEX_RATIO = 1.25

MIN_CORE_DEPTH_MM = 0.5  # in the template's white matter
MIN_LESION_ML = 0.015
MIN_CORE_ML = MIN_LESION_ML / 3


class _NormalWhite(NamedTuple):
    median: float
    sd: float


def _normal_white(values: Array) -> _NormalWhite:
    """Estimated from the darker half, which lesions do not reach. A Gaussian's 31st percentile is half an SD down."""
    lower, median = np.percentile(values, [31, 50])
    return _NormalWhite(float(median), 2 * float(median - lower))


def _edge_threshold(smooth: Image, white: _NormalWhite) -> Array:
    """For each voxel, the intensity above which it can be part of a lesion."""
    peak = ndimage.maximum_filter(smooth.data, 1 + 2 * round(PEAK_REACH_MM / smooth.grid.voxel_mm))
    lowest = max(white.median + EDGE_SDS * white.sd, EDGE_RATIO * white.median)
    return np.maximum(lowest, white.median + EDGE_PEAK_SHARE * (peak - white.median))


def _with_cores(bright: Array, cores: Array, voxel_ml: float) -> Array:
    """The connected pieces of `bright` that are large enough and hold enough of `cores`."""
    pieces, count = ndimage.label(bright)
    core_ml = np.bincount(pieces[cores], minlength=count + 1) * voxel_ml
    size_ml = np.bincount(pieces.ravel(), minlength=count + 1) * voxel_ml
    kept = (core_ml >= MIN_CORE_ML) & (size_ml >= MIN_LESION_ML)
    kept[0] = False
    return kept[pieces]


def find_lesions(flair: Image, labels: Array, regions: Regions, depth_mm: Array) -> Image:
    """The mask of patches of cerebral white matter that have a core brighter than cortex.

    `labels` holds region codes on FLAIR's grid, and `depth_mm` how deep each voxel lies in the template's white matter.
    """
    covered = flair.data > 0
    white = regions.cerebral_white[labels] & covered
    cortex = regions.cortex[labels] & covered
    if min(np.count_nonzero(white), np.count_nonzero(cortex)) < MIN_TISSUE_VOXELS:
        return flair.like(np.zeros(labels.shape, bool))

    smooth = blur(flair, SMOOTHING_MM).data
    normal = _normal_white(smooth[white])
    cortex_level = np.percentile(smooth[cortex], CORTEX_PERCENTILE)
    core_threshold = max(cortex_level + normal.sd, normal.median + CORE_SDS * normal.sd, CORE_RATIO * normal.median)

    steps = steps_for(CORTEX_MARGIN_MM, flair.grid)
    beside_cortex = dilate(cortex, steps)
    edge = _edge_threshold(flair.like(smooth), normal)
    edge = np.where(beside_cortex, edge.clip(max(core_threshold, BESIDE_CORTEX_RATIO * normal.median)), edge)

    # The thin septum is bright, and so is the medial temporal lobe where T1 shows it poorly and calls it white.
    thick_white = dilate(erode(white, steps), steps)
    cores = (smooth > core_threshold) & ~beside_cortex & thick_white & (depth_mm > MIN_CORE_DEPTH_MM)
    return flair.like(_with_cores(white & (smooth > edge), cores, flair.grid.voxel_ml))
