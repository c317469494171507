"""The fourth step of fusion: a learned corrector of its systematic errors (Wang 2011).

A small network sees the votes and intensities round each disputed voxel, and adds a score to each candidate's log
prior. It is trained by leave-one-out on a library's own atlases. Prepared libraries hold its weights, so a change to
the features or their order needs a new `PREPARATION_VERSION`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.geometry import Array
from neuroddx.core.network import Layers, activations, initial_layers, loss_and_gradients, softmax
from neuroddx.core.parallel import chunks, thread_map
from neuroddx.imaging.regions import GREY, MAX_REGIONS, WHITE, Regions
from neuroddx.imaging.resampling import blur
from neuroddx.imaging.segmentation.candidates import FACE_NEIGHBOURS, flat_offsets, neighbour_support, pad
from neuroddx.imaging.segmentation.refinement import IMPOSSIBLE, Votes

# The features, and the factors that bring each to a range near one. Chosen by hand.
SUPPORT_REACHES = (1, 2, 4)  # in voxels
SMOOTHING_SIGMAS = (0.8, 1.6, 3.2)  # in voxels
MAX_Z_SCORE = 4
Z_SCORE_UNIT = 2
GREY_LEVEL = 0.62  # grey matter's anchor, on which intensity is centred
INTENSITY_GAIN = 4
DIFFERENCE_GAIN = 6
LOG_WEIGHT_UNIT = 4
PRIOR_FLOOR = 0.003  # added before the logarithm, so that the network can overturn a prior of zero

# A voxel is drawn for training in proportion to (prior / region volume) ** SMALL_REGION_POWER, summed inside the power
# over its candidates, times (DOUBT_CEILING - its highest prior). Chosen by hand.
SMALL_REGION_POWER = 0.4
DOUBT_CEILING = 1.1
VOLUME_FLOOR_ML = 0.3  # added to each region's volume
UNLABELLED_ML = 200  # stands in for the volume of code 0

# The network and its training. Chosen by hand.
HIDDEN_UNITS = (96, 48)
BATCH_ROWS = 512
EPOCHS = 2
LEARNING_RATE = 3e-3  # at first; it falls linearly to zero
ROWS_PER_TASK = 4096  # that one thread scores at a time


@dataclass(frozen=True)
class CorrectorInput:
    """One row for each disputed voxel."""

    features: Array  # (rows, features), float16
    log_prior: Array  # (rows, CANDIDATE_COUNT)


@dataclass(frozen=True)
class TrainingSample:
    """Rows drawn from one left-out atlas."""

    inputs: CorrectorInput
    true_column: Array  # (rows,): which candidate is the atlas's own label


def _candidate_features(votes: Votes, regions: Regions) -> list[Array]:
    """What is known of each candidate, as arrays shaped (rows, CANDIDATE_COUNT)."""
    candidates = votes.candidates
    tissue = regions.tissue[candidates.codes]
    same_label = np.eye(MAX_REGIONS + 1, dtype=np.float32)
    features = [
        candidates.vote_share,
        candidates.local_share,
        *votes.patches.shares,
        votes.posterior,
        votes.z_score.clip(-MAX_Z_SCORE, MAX_Z_SCORE) / Z_SCORE_UNIT,
        tissue == GREY,
        tissue == WHITE,
        regions.cortex[candidates.codes],
        candidates.codes == 0,
    ]
    for reach in SUPPORT_REACHES:
        features.append(neighbour_support(candidates, votes.prior, same_label, reach))
    features.append(neighbour_support(candidates, votes.posterior, same_label))
    used = candidates.used
    return [feature * used for feature in features]


def _voxel_features(votes: Votes) -> Array:
    """Each voxel's intensity, its differences from its surroundings, and how well the patches match there."""
    t1 = votes.t1
    voxels = votes.candidates.voxels
    flat = t1.data.ravel()
    intensity = flat[voxels]
    # Sorted by intensity, so that the direction of each neighbour is lost.
    neighbours = np.sort(flat[voxels[:, None] + flat_offsets(FACE_NEIGHBOURS, t1.data.shape)], axis=1)
    smoothed = [blur(t1, sigma * t1.grid.voxel_mm).data.ravel()[voxels] for sigma in SMOOTHING_SIGMAS]

    features = [INTENSITY_GAIN * (intensity - GREY_LEVEL)]
    for surrounding in (*neighbours.T, *smoothed):
        features.append(DIFFERENCE_GAIN * (surrounding - intensity))
    features.extend(votes.patches.log_mean_weight / LOG_WEIGHT_UNIT + 1)
    return np.stack(features, axis=1)


def corrector_input(votes: Votes, regions: Regions) -> CorrectorInput:
    """What the corrector sees. None of it depends on the direction of an axis."""
    features = np.concatenate([*_candidate_features(votes, regions), _voxel_features(votes)], axis=1, dtype=np.float16)
    log_prior = np.where(votes.candidates.used, np.log(votes.prior + PRIOR_FLOOR), IMPOSSIBLE).astype(np.float32)
    return CorrectorInput(features, log_prior)


def training_sample(votes: Votes, truth: Array, regions: Regions, rows: int) -> TrainingSample:
    """Draw up to `rows` disputed voxels, with replacement, from those whose code in `truth` is a candidate.

    The draw favours close calls, and small regions, on which mean Dice depends.
    """
    candidates = votes.candidates
    is_true = (candidates.codes == pad(truth).ravel()[candidates.voxels, None]) & candidates.used
    volume_ml = np.bincount(truth.ravel(), minlength=len(regions) + 1) * votes.t1.grid.voxel_ml + VOLUME_FLOOR_ML
    volume_ml[0] = UNLABELLED_ML
    smallness = (votes.prior / volume_ml[candidates.codes]).sum(axis=1) ** SMALL_REGION_POWER
    doubt = DOUBT_CEILING - votes.prior.max(axis=1)
    weight = smallness * doubt * is_true.any(axis=1)
    drawn = np.random.default_rng(0).choice(len(weight), min(rows, len(weight)), p=weight / weight.sum())
    inputs = corrector_input(votes, regions)
    return TrainingSample(
        CorrectorInput(inputs.features[drawn], inputs.log_prior[drawn]), is_true[drawn].argmax(axis=1)
    )


def train_corrector(samples: Sequence[TrainingSample]) -> Layers:
    """Fit the network by Adam on cross-entropy. The same samples always give the same weights."""
    features = np.vstack([sample.inputs.features for sample in samples])
    log_prior = np.vstack([sample.inputs.log_prior for sample in samples])
    true_column = np.concatenate([sample.true_column for sample in samples])

    rng = np.random.default_rng(0)
    layers = initial_layers([features.shape[1], *HIDDEN_UNITS, log_prior.shape[1]], rng)
    adam = Adam(layers)
    weight = np.full(BATCH_ROWS, 1 / BATCH_ROWS, np.float32)
    order = np.concatenate([rng.permutation(len(true_column)) for _ in range(EPOCHS)])
    for batch in chunks(len(order), BATCH_ROWS):
        rows = order[batch]
        x = features[rows].astype(np.float32)
        _, gradients = loss_and_gradients(layers, x, true_column[rows], weight[: len(rows)], offset=log_prior[rows])
        adam.step(gradients, -LEARNING_RATE * (1 - batch.start / len(order)))
    return layers


def corrected_probabilities(layers: Layers, inputs: CorrectorInput) -> Array:
    """Each candidate's probability, shaped (rows, CANDIDATE_COUNT)."""

    def predict(part: slice) -> Array:
        scores = activations(layers, inputs.features[part].astype(np.float32))[-1]
        return softmax(scores + inputs.log_prior[part])

    return np.concatenate(thread_map(predict, chunks(len(inputs.log_prior), ROWS_PER_TASK)))
