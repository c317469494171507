"""An atlas as another scanner might show it, so that the corrector does not learn one scanner's look."""

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import CSF, GREY, WHITE, Regions
from neuroddx.imaging.resampling import blur


def on_another_scanner(t1: Image, mask: Array, labels: Array, regions: Regions, seed: int) -> Image:
    """Fainter or stronger deep grey matter, another contrast curve, blur and noise."""
    rng = np.random.default_rng(seed)
    deep = (regions.tissue == GREY) & ~regions.cortex
    fading = blur(t1.like((deep * rng.uniform(-0.25, 0.5, len(deep)))[labels]), 1.5).data
    values = t1.data + fading * (ANCHORS[WHITE] - t1.data) * (t1.data > 0.5)
    values = np.interp(
        values, [*ANCHORS, 2], [ANCHORS[CSF], ANCHORS[GREY] + rng.uniform(-0.05, 0.05), ANCHORS[WHITE], 2]
    )
    noise = blur(t1.like(rng.normal(0, rng.uniform(0, 0.08), values.shape)), 0.5).data
    return t1.like(np.maximum(blur(t1.like(values), rng.uniform(0.2, 0.9)).data + noise * mask, ANCHORS[CSF]))
