import numpy as np

import support
from neuroddx.imaging.preprocess.bias import correct_bias


def test_n4_removes_shading():
    head = support.head()
    shaded = head.t1.like((head.t1.data * np.exp(head.t1.grid.points()[0] / 250)).astype(np.float32))
    white = support.anatomy().regions.cerebral_white[head.labels.data]
    before, after = (image.data[white] for image in (shaded, correct_bias(shaded, head.intracranial)))
    assert after.std() / after.mean() < 0.65 * before.std() / before.mean()
