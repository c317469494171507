"""A learned corrector of fusion's systematic errors (Wang 2011), trained on a library's own atlases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.geometry import Array
from neuroddx.core.network import Layers, activations, initial_layers, loss_and_gradients, softmax
from neuroddx.core.parallel import chunks, thread_map

BATCH = 512
EPOCHS = 2


@dataclass(frozen=True)
class Evidence:
    """One row a disputed voxel. The network adds its scores to `log_odds`, one a candidate."""

    measures: Array
    log_odds: Array


@dataclass(frozen=True)
class Lesson:
    """Sampled evidence from one atlas, with the column of each true label."""

    evidence: Evidence
    right: Array


def train_corrector(lessons: Sequence[Lesson]) -> Layers:
    x, offset = (
        np.vstack([one.evidence.measures for one in lessons]),
        np.vstack([one.evidence.log_odds for one in lessons]),
    )
    right, rng = np.concatenate([one.right for one in lessons]), np.random.default_rng(0)
    layers = initial_layers([x.shape[1], 96, 48, offset.shape[1]], rng)
    adam, weight = Adam(layers), np.full(BATCH, 1 / BATCH, np.float32)
    order = np.concatenate([rng.permutation(len(right)) for _ in range(EPOCHS)])
    for part in chunks(len(order), BATCH):
        rows = order[part]
        _, gradients = loss_and_gradients(
            layers, x[rows].astype(np.float32), right[rows], weight[: len(rows)], offset=offset[rows]
        )
        adam.step(gradients, -3e-3 * (1 - part.start / len(order)))
    return layers


def correct(layers: Layers, evidence: Evidence) -> Array:
    """Each candidate's probability."""

    def score(part: slice) -> Array:
        return softmax(activations(layers, evidence.measures[part].astype(np.float32))[-1] + evidence.log_odds[part])

    return np.concatenate(thread_map(score, chunks(len(evidence.log_odds), 4096)))
