"""White-matter lesions: bright on FLAIR, and dark on T1."""

import numpy as np
from scipy import ndimage

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.morphology import dilate, erode
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.resampling import blur

SMALLEST_ML = 0.015
EDGE = 0.42  # of the nearby peak; under a half, since blur lowers the peak of a small lesion


def _level(values: Array) -> tuple[float, float]:
    """The median, and a standard deviation from the darker half, which lesions do not reach."""
    lower, middle = np.percentile(values, [31, 50])
    return float(middle), 2 * float(middle - lower)


def find_lesions(flair: Image, labels: Array, regions: Regions, depth_mm: Array) -> Image:
    """Patches of cerebral white matter with a core brighter than cortex, out to part of their height.

    `depth_mm` is how deep each voxel lies in the template's white matter.
    """
    covered, smooth = flair.data > 0, blur(flair, 0.6).data
    white, cortex = regions.cerebral_white[labels] & covered, regions.cortex[labels] & covered
    if min(np.count_nonzero(white), np.count_nonzero(cortex)) < 100:
        return flair.like(np.zeros(labels.shape, bool))
    (level, noise), grey = _level(smooth[white]), np.percentile(smooth[cortex], 75)
    core = max(grey + noise, level + 4 * noise, 1.18 * level)
    peak = ndimage.maximum_filter(smooth, 1 + 2 * round(2 / flair.grid.voxel_mm))
    edge = np.maximum(max(level + 2.5 * noise, 1.1 * level), level + EDGE * (peak - level))
    # Cortex is bright too, and bleeds into the white matter beside it.
    steps = max(round(1.5 / flair.grid.voxel_mm), 1)
    beside_cortex = dilate(cortex, steps)
    # So are the thin septum and, where T1 shows it poorly and calls it white, the medial temporal lobe.
    plausible = ~beside_cortex & (depth_mm > 0.5) & dilate(erode(white, steps), steps)
    parts, count = ndimage.label(white & (smooth > np.where(beside_cortex, edge.clip(max(core, 1.25 * level)), edge)))
    cores = np.bincount(parts[(smooth > core) & plausible], minlength=count + 1) * flair.grid.voxel_ml
    sizes = np.bincount(parts.ravel(), minlength=count + 1) * flair.grid.voxel_ml
    kept = (cores >= SMALLEST_ML / 3) & (sizes >= SMALLEST_ML)
    kept[0] = False
    return flair.like(kept[parts])
