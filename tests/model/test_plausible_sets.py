import numpy as np

from neuroddx.core.network import softmax
from neuroddx.model.plausible_sets import plausible, thresholds


def test_plausible_sets_cover_every_class():
    rng = np.random.default_rng(0)

    def draw(counts):
        labels = np.repeat([0, 1, 2], counts)
        return labels, softmax(rng.normal(size=(len(labels), 3)) + np.eye(3)[labels] * [2, 1, 0.5])

    labels, probabilities = draw([2000] * 3)
    sets = [plausible(probabilities, thresholds(*draw([99, 19, 8]))) for _ in range(200)]
    coverage = np.array([[one[labels == k, k].mean() for one in sets] for k in range(3)])
    assert (np.mean(coverage >= 0.9, axis=1) >= 0.8).all()
    assert coverage[0].mean() < 0.95 and coverage[1].mean() < 0.97 and coverage[2].min() == 1
