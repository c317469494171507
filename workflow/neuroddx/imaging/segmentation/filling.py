"""Fill white-matter lesions on T1, which are as dark as cortex and would draw the atlases' cortex into them."""

import numpy as np

from neuroddx.core.geometry import Image, Warp
from neuroddx.imaging.morphology import dilate, erode, grow_labels, signed_distance
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import WHITE, Regions
from neuroddx.imaging.resampling import blur, resample

CORE_MM = 4.0  # no sulcus reaches this far past the template's cortex
SMALLEST_ML = 0.1


def white_depth(labels: Image, regions: Regions) -> Image:
    """Millimetres into the white matter from the cortex. Deep structures vary less, so their distance counts double."""
    codes = labels.data
    cortex, ventricles = regions.cortex[codes] | (codes == 0), regions.named("t_lateral_ventricle")[codes]
    deep = ~cortex & ~regions.cerebral_white[codes] & (~ventricles | erode(ventricles, 2))
    return labels.like(
        np.minimum(signed_distance(labels.like(cortex)).data, 2 * signed_distance(labels.like(deep)).data - 1)
    )


def fill_lesions(t1: Image, depth: Image, subject_to_template: Warp) -> Image:
    """An anchored T1, with thick grey patches deep in the white matter painted white. Uses no FLAIR."""
    depth_mm, smooth = resample(depth, t1.grid, subject_to_template).data, blur(t1, 0.7).data
    steps = max(round(2 / t1.grid.voxel_mm), 1)
    fluid = smooth < 0.45
    thick = erode((smooth < 0.8) & ~dilate(fluid, 1), 1) & (depth_mm > 1.5)
    core = thick & (depth_mm > CORE_MM)
    if t1.like(core).volume_ml < SMALLEST_ML:
        return t1
    near = blur(t1.like(core), 4).data
    body = grow_labels(np.where(core & (near > 0.01), np.int8(1), np.int8(-1)), thick & ~core & (near > 0.004)) > 0
    lesions = dilate(body, steps) & ~fluid & (depth_mm > 0) & (smooth < ANCHORS[WHITE])
    return t1.like(np.where(lesions, ANCHORS[WHITE], t1.data))
