"""The third step of fusion: the votes become priors, which EM with a Markov field refines, after MALPEM (Ledig 2015).

The numbers are ours, tuned on the 15 training brains of docs/benchmarks.md.
"""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.core.network import softmax
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.regions import MAX_REGIONS, Regions
from neuroddx.imaging.registration.similarity import to_bytes
from neuroddx.imaging.segmentation.candidates import MARGIN, CandidateLabels, find_candidates, neighbour_support, pad
from neuroddx.imaging.segmentation.propagation import WarpedAtlases
from neuroddx.imaging.segmentation.voting import PatchVotes, patch_votes

# The prior is a mixture of three kinds of vote.
SHARP_PATCH_WEIGHT = 0.5
BROAD_PATCH_WEIGHT = 0.15
LOCAL_SHARE_WEIGHT = 0.35
PRIOR_FLOOR = 1e-4  # added before the logarithm
IMPOSSIBLE = -30  # the log prior of an unused column

# Many atlases know more than a Gaussian does, so the intensities' weight is this over their number, down to a floor.
INTENSITY_WEIGHT = 2
MIN_INTENSITY_WEIGHT = 0.2

EM_ITERATIONS = 3
SAMPLE_STRIDE = 3  # the Gaussians are fitted to every third disputed voxel
MIN_SD = 0.1  # of a region's Gaussian, on the anchored scale
# Each region starts with imagined voxels at its tissue's usual level, so that a tiny one keeps a sensible Gaussian.
PSEUDO_COUNT = 20
PSEUDO_VARIANCE = 0.01


@dataclass(frozen=True)
class Votes:
    """All that fusion knows of the disputed voxels. The last three arrays are (rows, CANDIDATE_COUNT)."""

    candidates: CandidateLabels
    t1: Image  # anchored and padded
    patches: PatchVotes
    prior: Array
    posterior: Array
    z_score: Array  # the voxel's intensity under each candidate's Gaussian


def markov_table(labels: Array) -> Array:
    """The field's reward for each pair of neighbouring codes: 1 if equal, 0 if they touch in `labels`, and else -1."""
    code_count = MAX_REGIONS + 1
    touching = np.zeros((code_count, code_count), bool)
    for axis in range(3):
        along = np.moveaxis(labels, axis, 0)
        border = along[1:] != along[:-1]
        touching[along[1:][border], along[:-1][border]] = True
    table = np.where(touching | touching.T, 0, -1).astype(np.float32)
    np.fill_diagonal(table, 1)
    return table


def _moments(codes: Array, weights: Array | float, values: Array, code_count: int) -> Array:
    """Each code's weighted count, sum and sum of squares, shaped (3, code_count)."""
    return np.stack([np.bincount(codes.ravel(), (weights * values**power).ravel(), code_count) for power in range(3)])


def _expectation_maximisation(
    candidates: CandidateLabels, prior: Array, t1: Array, regions: Regions, table: Array, intensity_weight: float
) -> tuple[Array, Array]:
    """Each candidate's posterior and z-score, with one Gaussian of intensity for each region."""
    code_count = len(regions) + 1
    codes = candidates.codes
    values = t1.ravel()[candidates.voxels][:, None]
    log_prior = np.where(candidates.used, np.log(prior + PRIOR_FLOOR), IMPOSSIBLE).astype(np.float32)

    settled = (candidates.row < 0) & (candidates.leading > 0)
    usual = ANCHORS[regions.tissue]
    pseudo_moments = PSEUDO_COUNT * np.stack([np.ones_like(usual), usual, usual**2 + PSEUDO_VARIANCE])
    fixed_moments = _moments(candidates.leading[settled], 1.0, t1[settled], code_count) + pseudo_moments

    sample = slice(None, None, SAMPLE_STRIDE)
    posterior = prior
    for _ in range(EM_ITERATIONS):
        # Maximisation: fit the Gaussians.
        disputed_moments = _moments(codes[sample], posterior[sample], values[sample], code_count) * SAMPLE_STRIDE
        count, total, squares = fixed_moments + disputed_moments
        mean = total / count
        sd = np.sqrt(np.maximum(squares / count - mean**2, MIN_SD**2)).astype(np.float32)
        # Expectation: combine the prior, the likelihood and the neighbours' mean field.
        z_score = (values - mean.astype(np.float32)[codes]) / sd[codes]
        log_likelihood = -0.5 * z_score**2 - np.log(sd)[codes]
        field = neighbour_support(candidates, posterior, table)
        posterior = softmax(log_prior + intensity_weight * log_likelihood + field)
    return posterior, z_score


def refined_votes(t1: Image, mask: Array, warped: WarpedAtlases, regions: Regions) -> Votes:
    """Find the candidates within the brain `mask` of an anchored T1, vote on them, and refine the votes."""
    t1 = t1.like(pad(t1.data))
    labels = pad(warped.labels)
    candidates = find_candidates(labels, np.pad(mask, MARGIN))
    patches = patch_votes(candidates, to_bytes(t1.data), pad(warped.t1), labels)
    sharp, broad = patches.shares
    prior = SHARP_PATCH_WEIGHT * sharp + BROAD_PATCH_WEIGHT * broad + LOCAL_SHARE_WEIGHT * candidates.local_share
    intensity_weight = max(INTENSITY_WEIGHT / len(labels), MIN_INTENSITY_WEIGHT)
    table = markov_table(labels[0])  # the best-ranked atlas shows which regions may touch
    posterior, z_score = _expectation_maximisation(candidates, prior, t1.data, regions, table, intensity_weight)
    return Votes(candidates, t1, patches, prior, posterior, z_score)
