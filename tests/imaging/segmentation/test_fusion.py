import numpy as np

import support
from neuroddx.atlases.common import template_brain
from neuroddx.core.geometry import Warp
from neuroddx.imaging.registration.resolution import at_resolution
from neuroddx.imaging.registration.similarity import to_bytes
from neuroddx.imaging.resampling import resample
from neuroddx.imaging.segmentation.fusion import fuse
from neuroddx.imaging.segmentation.propagation import WarpedAtlases
from neuroddx.simulation.heads import smooth_noise


def test_fusion_beats_a_majority_of_the_same_misplaced_atlases():
    t1, _, labels, regions = template_brain()
    t1 = at_resolution(t1, 2).crop((slice(20, 60), slice(30, 70), slice(25, 55)))
    truth, rng = resample(labels, t1.grid).data, np.random.default_rng(0)
    warps = [Warp(np.eye(4), t1.like(1.5 * smooth_noise(t1.grid, 12, rng, 3))) for _ in range(5)]
    images = np.stack([to_bytes(resample(t1, t1.grid, warp, extend=True).data) for warp in warps])
    maps = np.stack([resample(t1.like(truth), t1.grid, warp, extend=True).data for warp in warps])
    majority = np.argmax([(maps == code).sum(axis=0) for code in range(len(regions) + 1)], axis=0)
    fused = fuse(t1, truth > 0, WarpedAtlases(images, maps, 0), support.anatomy().regions, [])[0].data
    assert np.mean(fused != truth, where=truth > 0) < 0.7 * np.mean(majority != truth, where=truth > 0)
