"""Each numerical method against a library, or against its own equations."""

import numpy as np
import pytest
from sklearn import metrics as theirs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import ElasticNet
from sklearn.tree import DecisionTreeClassifier

from neuroddx.core.network import initial_layers, loss_and_gradients, softmax
from neuroddx.estimators import ForestClassifier, RUSBoostClassifier
from neuroddx.estimators.algorithms.pooling import fit_pool
from neuroddx.estimators.algorithms.sparse_regression import select, sparse_regression
from neuroddx.estimators.rusboost import boost
from neuroddx.evaluation import lime, metrics
from neuroddx.features.grading import elastic_net
from neuroddx.features.gram import inner_products
from neuroddx.features.protected_regression import CAUTION, Estimator
from neuroddx.features.scanner_regression import correct_gram
from neuroddx.model import plausible_sets as conformal


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("share", "l2"), [(0.2, 0.3), (0.01, 0.05)])
def test_grading_equals_scikit_learns_elastic_net(rng, share, l2):
    vectors = rng.normal(size=(205, 30)) @ rng.normal(size=(30, 400)) + 6 * rng.normal(size=(205, 400))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    train, rows = vectors[:200], vectors[200:]
    ours = elastic_net(train @ train.T, rows @ train.T, np.zeros((5, 200), bool), share, l2)
    for row, weights in zip(rows, ours, strict=True):
        l1 = share * (train @ row).max()
        peer = ElasticNet((l1 + l2) / 400, l1_ratio=l1 / (l1 + l2), positive=True, fit_intercept=False, tol=1e-10)
        assert weights.any() and np.abs(peer.fit(train.T, row).coef_ - weights).max() < 1e-4


def test_selection_meets_its_optimality_conditions(rng):
    x, l1, l21 = rng.normal(size=(80, 300)), 0.05, 0.15
    y = x[:, :4] @ rng.normal(size=(4, 3)) + rng.normal(size=(80, 3))
    weights = sparse_regression(x, y, l1, l21)
    pull, used = x.T @ (y - x @ weights) / len(x), weights.any(axis=1)
    assert 4 <= used.sum() < 100
    assert np.linalg.norm(np.maximum(np.abs(pull[~used]) - l1, 0), axis=1).max() <= l21 + 1e-5
    rest = pull[used] - l21 * weights[used] / np.linalg.norm(weights[used], axis=1, keepdims=True)
    assert np.allclose(rest[weights[used] != 0], l1 * np.sign(weights[weights != 0]), atol=1e-5)
    assert np.abs(rest).max() <= l1 + 1e-5


def test_selection_keeps_the_signal_and_little_noise(rng):
    labels, x = np.repeat([0, 1, 2], [120, 60, 20]), rng.normal(size=(200, 200))
    x[:, :3] += 1.5 * np.eye(3)[labels]
    kept = select(x, labels)
    assert kept[:3].all() and kept.sum() < 60


def test_boosting_weights_follow_a_worked_example():
    """The pseudo-loss is (0.4 + 0.6 + 1.2 + 0.6) / 4 / 2 = 0.35, so alpha is 7 / 13."""
    mislabel, said = np.array([[0, 1, 1], [1, 0, 1]]) / 4, np.array([[0.7, 0.1, 0.3], [0.6, 0.4, 0.0]])
    updated = mislabel.copy()
    vote = boost(updated, said, np.array([0, 1]))
    wanted = (mislabel > 0) * (7 / 13) ** np.array([[0, 0.8, 0.7], [0.4, 0, 0.7]])
    assert vote == pytest.approx(np.log(13 / 7)) and updated == pytest.approx(wanted / wanted.sum())


def test_a_tree_equals_scikit_learns(rng):
    labels, x = np.repeat([0, 1, 2], 200), rng.normal(size=(600, 6)).astype(np.float32)
    x[:, :3] += np.eye(3)[labels]
    ours = RUSBoostClassifier(n_estimators=1, max_depth=3).fit(x, labels).predict_proba(x)
    assert np.allclose(ours, DecisionTreeClassifier(max_depth=3).fit(x, labels).predict_proba(x), atol=1e-5)


@pytest.mark.parametrize(
    "limits", [{}, {"max_depth": 2}, {"min_samples_leaf": 15}, {"min_samples_split": 60}, {"max_features": 0.9}]
)
def test_the_forest_agrees_with_scikit_learns(rng, limits):
    labels, x = rng.choice(3, 500, p=[0.6, 0.3, 0.1]), rng.normal(size=(500, 12))
    x[:, :3] += 1.5 * np.eye(3)[labels]
    x[:, 2] = x[:, 2].round()  # with ties
    ours, other = (
        model.set_params(random_state=0, **limits).fit(x[:300], labels[:300]).predict_proba(x[300:])
        for model in (ForestClassifier(balanced=False), RandomForestClassifier(500))
    )
    assert np.abs(ours - other).mean() < 0.02  # two of scikit-learn's own forests differ by 0.018


def test_weighted_scores_equal_scikit_learns_on_repeated_rows(rng):
    labels, times = rng.integers(4, size=150), rng.integers(3, size=150)
    said = softmax(rng.integers(3, size=(150, 4)) + np.eye(4)[labels])  # with ties
    ours, true, drawn = metrics.scores(labels, said, 1.0 * times[None]), labels.repeat(times), said.repeat(times, 0)
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(
        {
            "accuracy": theirs.accuracy_score(true, drawn.argmax(axis=1)),
            "balanced_accuracy": theirs.balanced_accuracy_score(true, drawn.argmax(axis=1)),
            "kappa": theirs.cohen_kappa_score(true, drawn.argmax(axis=1)),
            "mauc": theirs.roc_auc_score(true, drawn, multi_class="ovo"),
            "macro_f1": theirs.f1_score(true, drawn.argmax(axis=1), average="macro"),
        }
    )


def test_the_network_passes_a_gradient_check(rng):
    layers = [layer + rng.normal(0, 0.1, layer.shape) for layer in initial_layers([5, 7, 6, 3], rng)]
    batch = rng.normal(size=(9, 5)), rng.integers(3, size=9), rng.random(9)
    keep = [2.0 * (rng.random((9, n)) > 0.45) for n in (7, 6)]
    for layer, gradient in zip(layers, loss_and_gradients(layers, *batch, keep)[1], strict=True):
        for at in np.ndindex(layer.shape):
            losses = []
            for step in (1e-6, -2e-6, 1e-6):
                layer[at] += step
                losses.append(loss_and_gradients(layers, *batch, keep)[0])
            assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(gradient[at], abs=1e-6)


@pytest.mark.parametrize("disease", [0, 0.5, 1000])
def test_scanner_regression_on_gram_matrices_equals_the_voxelwise_one(rng, disease):
    ill, train = rng.integers(2, size=40), np.arange(30)
    scanner = np.where(rng.random(40) < 0.5, ill, rng.integers(2, size=40))
    vectors = np.column_stack([scanner, disease * ill, np.eye(40)]) @ rng.normal(size=(42, 300))
    terms, design = np.column_stack([scanner, np.ones(40), ill])[train], 1.0 * scanner[:, None]
    fitted, squares, *_ = np.linalg.lstsq(terms, vectors[train], rcond=None)
    by_chance = squares.sum() / 27 * np.linalg.inv(terms.T @ terms)[2, 2]
    real = max(1 - CAUTION * by_chance / np.square(fitted[2]).sum(), 0)
    without_disease = vectors[train] - real * terms[:, 2:] * fitted[2]
    corrected = vectors - design * np.linalg.lstsq(terms[:, :2], without_disease, rcond=None)[0][0]
    gram = vectors @ vectors.T
    effect = Estimator(design[train], terms[:, 1:], train, train, 40).for_gram(gram)
    assert np.allclose(correct_gram(gram, design, effect), corrected @ corrected.T, atol=1e-4)


def test_inner_products_equal_numpys(rng):
    vectors = rng.integers(256, size=(5, 10_000)).astype(np.uint8)
    assert np.allclose(inner_products(vectors), np.cov(vectors) * 9_999, rtol=1e-4, atol=50)


def test_plausible_sets_cover_every_class(rng):
    def draw(counts):
        labels = np.repeat([0, 1, 2], counts)
        return labels, softmax(rng.normal(size=(len(labels), 3)) + np.eye(3)[labels] * [2, 1, 0.5])

    labels, said = draw([2000] * 3)
    sets = [conformal.plausible(said, conformal.thresholds(*draw([99, 19, 8]))) for _ in range(200)]
    coverage = np.array([[one[labels == k, k].mean() for one in sets] for k in range(3)])
    assert (np.mean(coverage >= 0.9, axis=1) >= 0.8).all()
    assert coverage[0].mean() < 0.95 and coverage[1].mean() < 0.97 and coverage[2].min() == 1


def test_the_pool_undoes_a_part_s_bias_and_timidity(rng):
    labels = np.repeat([0, 1, 2], [4000, 1500, 500])
    true = rng.normal(size=(6000, 3)) + np.eye(3)[labels]  # the log odds under equal priors
    opinions = np.stack([true * [0.5, 0.5, 0.3] + [1, 0, -2], rng.normal(size=true.shape)], axis=-1)
    weights, offset = fit_pool(opinions, labels)
    assert np.abs(softmax((opinions * weights).sum(axis=-1) + offset) - softmax(true)).mean() < 0.02


def test_lime_finds_the_feature_that_the_model_uses(rng):
    train, row = rng.normal(size=(300, 20)), np.full((1, 20), 2.0)
    (weights,) = lime.explain(lambda x: softmax(x[:, [7]] * [-2, 2]), train, row, np.array([1]), 0)
    assert weights[7] > 0.5 and np.abs(np.delete(weights, 7)).max() < 0.1
