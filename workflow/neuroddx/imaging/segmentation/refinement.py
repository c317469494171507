"""Expectation-maximisation with a Markov field on fused priors, after MALPEM (Ledig 2015)."""

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.core.network import softmax
from neuroddx.imaging.morphology import dilate, erode, grow_labels
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import CSF, Regions
from neuroddx.imaging.resampling import blur
from neuroddx.imaging.segmentation.voting import Ballot, support

ROUNDS = 3
LEAST_SD = 0.1
DARK = 0.4  # nearer to CSF than to grey matter


def affinity(labels: Array) -> Array:
    """The field's reward for each pair of neighbours: most if equal, least if they never touch in `labels`."""
    touching = np.zeros((256, 256), bool)
    for axis in range(3):
        along = np.moveaxis(labels, axis, 0)
        edge = along[1:] != along[:-1]
        touching[along[1:][edge], along[:-1][edge]] = True
    return np.where(np.eye(256, dtype=bool), 1, np.where(touching | touching.T, 0, -1)).astype(np.float32)


def refine(
    ballot: Ballot, prior: Array, t1: Array, regions: Regions, neighbours: Array, trust: float
) -> tuple[Array, Array]:
    """Each candidate's posterior, and the voxel's distance from its mean intensity in standard deviations.

    `trust` is the weight of the intensities beside the priors.
    """
    values, names = t1.ravel()[ballot.voxels][:, None], ballot.candidates
    settled = (ballot.row < 0) & (ballot.labels > 0)
    size, expected = len(regions) + 1, ANCHORS[regions.tissue]

    def moments(labels: Array, weights: Array | float, seen: Array) -> Array:
        return np.stack([np.bincount(labels.ravel(), (weights * seen**power).ravel(), size) for power in range(3)])

    # Twenty imagined voxels at the tissue's usual level keep tiny regions sane.
    known = moments(ballot.labels[settled], 1.0, t1[settled]) + 20 * np.stack(
        [expected**0, expected, expected**2 + 0.01]
    )
    log_prior = np.where(ballot.nearby > 0, np.log(prior + 1e-4), -30).astype(np.float32)
    belief = prior
    for _ in range(ROUNDS):
        count, total, squares = known + moments(names[::3], belief[::3], values[::3]) * 3
        mean = total / count
        spread = np.sqrt(np.maximum(squares / count - mean**2, LEAST_SD**2)).astype(np.float32)
        deviation = (values - mean.astype(np.float32)[names]) / spread[names]
        fit = -0.5 * deviation**2 - np.log(spread)[names]
        belief = softmax(log_prior + trust * fit + support(ballot, belief, neighbours))
    return belief, deviation


def release_csf(labels: Array, t1: Image, regions: Regions) -> Array:
    """Give wide dark spaces that were labelled as tissue to the CSF label that they open into.

    No atlas has a patient's widest sulci and ventricles, so there CSF may not even be a candidate.
    """
    dark = blur(t1, 0.6).data < DARK
    wide = dilate(erode(dark, 1), 1)
    wrong = wide & (regions.tissue[labels] != CSF)
    seeds = np.where(dark & ~wrong & (regions.tissue[labels] == CSF), labels.astype(np.int16), np.int16(-1))
    reached = grow_labels(seeds, wrong)
    return np.where(wrong & (reached >= 0), reached, labels).astype(np.uint8)
