import numpy as np

from neuroddx.core.geometry import Image
from neuroddx.imaging.preprocess.normalisation import LANDMARK_PERCENTILES, T1_STANDARD, nyul, nyul_flair

EVERYWHERE = np.ones((20, 20, 20), bool)


def noise(seed=0):
    return Image(np.random.default_rng(seed).normal(1, 0.08, EVERYWHERE.shape).astype(np.float32), np.eye(4))


def test_nyul_puts_landmarks_on_the_standard_whatever_the_scale():
    scaled = nyul(noise().like(300 * noise().data ** 2 + 50), EVERYWHERE, T1_STANDARD)
    assert np.allclose(np.percentile(scaled.data, LANDMARK_PERCENTILES), T1_STANDARD, atol=1e-3)


def test_tied_landmarks_give_a_monotone_map():
    image = noise()
    image.data[:10] = 1
    mapped = nyul(image, EVERYWHERE, T1_STANDARD).data.ravel()[np.argsort(image.data.ravel())]
    assert np.isfinite(mapped).all() and (np.diff(mapped) >= 0).all() and mapped[-1] > mapped[0]


def test_a_heavy_lesion_load_keeps_its_signal():
    few, many = noise(), noise()
    few.data[0, 0, :5] = many.data[0] = 1.7
    light, heavy = (nyul_flair(image, EVERYWHERE).data[0, 0, 0] for image in (few, many))
    assert abs(heavy / light - 1) < 0.05 < 1 - nyul(many, EVERYWHERE, T1_STANDARD).data[0, 0, 0] / light
