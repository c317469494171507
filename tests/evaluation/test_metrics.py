"""The weighted metrics against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from neuroddx.core.network import softmax
from neuroddx.evaluation import metrics


def test_weighted_scores_equal_scikit_learns_on_repeated_rows():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=150)
    times = rng.integers(3, size=150)
    probabilities = softmax(rng.integers(3, size=(150, 4)) + np.eye(4)[labels])  # with ties
    ours = metrics.scores(labels, probabilities, 1.0 * times[None])
    true = labels.repeat(times)
    drawn = probabilities.repeat(times, 0)
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(
        {
            "accuracy": sklearn_metrics.accuracy_score(true, drawn.argmax(axis=1)),
            "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(true, drawn.argmax(axis=1)),
            "kappa": sklearn_metrics.cohen_kappa_score(true, drawn.argmax(axis=1)),
            "mauc": sklearn_metrics.roc_auc_score(true, drawn, multi_class="ovo"),
            "macro_f1": sklearn_metrics.f1_score(true, drawn.argmax(axis=1), average="macro"),
        }
    )
