"""Fill white-matter lesions on T1, which are as dark as cortex and would draw the atlases' cortex into them.

The thresholds were chosen by hand. Intensities are on the anchored scale.
"""

import numpy as np

from neuroddx.core.geometry import Image, Warp
from neuroddx.imaging.morphology import dilate, erode, grow_labels, signed_distance, steps_for
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import WHITE, Regions
from neuroddx.imaging.resampling import blur, resample

VENTRICLE_RIM_VOXELS = 2  # the template's ventricles are wider than many people's, so their rim may be white matter

SMOOTHING_MM = 0.7
# A lesion's intensity lies between these two.
CSF_LEVEL = 0.45
WHITE_LEVEL = 0.8
MIN_DEPTH_MM = 1.5  # in the template's white matter
CORE_DEPTH_MM = 4.0  # no sulcus reaches this far past the template's cortex
MIN_CORE_ML = 0.1  # with less core than this in the whole brain, nothing is filled
# A lesion grows from where the smoothed core is dense enough, and only as far as it stays above a lower density.
DENSITY_SIGMA_MM = 4
SEED_DENSITY = 0.01
GROWTH_DENSITY = 0.004
RIM_MM = 2  # filled round each lesion


def white_depth(labels: Image, regions: Regions) -> Image:
    """Millimetres into the cerebral white matter, negative outside it.

    Deep structures vary less between people than cortex does, so the distance from them counts double, minus 1 mm.
    """
    codes = labels.data
    cortex = regions.cortex[codes] | (codes == 0)
    ventricles = regions.named("t_lateral_ventricle")[codes]  # left_ and right_, but not inferior_
    ventricle_rim = ventricles & ~erode(ventricles, VENTRICLE_RIM_VOXELS)
    deep = ~cortex & ~regions.cerebral_white[codes] & ~ventricle_rim
    from_cortex_mm = signed_distance(labels.like(cortex)).data
    from_deep_mm = signed_distance(labels.like(deep)).data
    return labels.like(np.minimum(from_cortex_mm, 2 * from_deep_mm - 1))


def fill_lesions(t1: Image, depth: Image, subject_to_template: Warp) -> Image:
    """An anchored T1 with thick grey patches deep in the white matter painted white, or `t1` itself if it has none.

    `depth` is the template's `white_depth`. No FLAIR is used.
    """
    depth_mm = resample(depth, t1.grid, subject_to_template).data
    smooth = blur(t1, SMOOTHING_MM).data
    csf = smooth < CSF_LEVEL
    grey = (smooth < WHITE_LEVEL) & ~dilate(csf, 1)
    thick = erode(grey, 1) & (depth_mm > MIN_DEPTH_MM)
    core = thick & (depth_mm > CORE_DEPTH_MM)
    if t1.like(core).volume_ml < MIN_CORE_ML:
        return t1
    density = blur(t1.like(core), DENSITY_SIGMA_MM).data
    seeds = np.where(core & (density > SEED_DENSITY), np.int8(1), np.int8(-1))
    grown = grow_labels(seeds, thick & ~core & (density > GROWTH_DENSITY)) > 0
    lesions = dilate(grown, steps_for(RIM_MM, t1.grid)) & ~csf & (depth_mm > 0) & (smooth < ANCHORS[WHITE])
    return t1.like(np.where(lesions, ANCHORS[WHITE], t1.data))
