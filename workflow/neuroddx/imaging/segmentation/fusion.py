"""Label fusion: patch-weighted votes, EM refinement, then the library's learned corrector."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.core.network import Layers
from neuroddx.imaging.regions import GREY, WHITE, Regions
from neuroddx.imaging.registration.similarity import to_bytes
from neuroddx.imaging.resampling import blur
from neuroddx.imaging.segmentation.corrector import Evidence, Lesson, correct
from neuroddx.imaging.segmentation.propagation import Warped
from neuroddx.imaging.segmentation.refinement import affinity, refine, release_csf
from neuroddx.imaging.segmentation.voting import MARGIN, Ballot, ball, nominate, pad, patch_votes, support, unpad


@dataclass(frozen=True)
class Votes:
    ballot: Ballot
    t1: Image
    shares: Array
    match: Array
    prior: Array
    posterior: Array
    deviation: Array

    def labels(self, belief: Array) -> Array:
        labels = self.ballot.labels.copy()
        labels.ravel()[self.ballot.voxels] = self.ballot.candidates[np.arange(len(belief)), belief.argmax(axis=1)]
        return unpad(labels)


def vote(t1: Image, mask: Array, warped: Warped, regions: Regions) -> Votes:
    t1, labels = t1.like(pad(t1.data)), pad(warped.labels)
    ballot = nominate(labels, np.pad(mask, MARGIN))
    shares, match = patch_votes(ballot, to_bytes(t1.data), pad(warped.t1), labels)
    prior = 0.5 * shares[0] + 0.15 * shares[1] + 0.35 * ballot.nearby
    trust = max(2 / len(labels), 0.2)  # many atlases know more than a Gaussian does
    posterior, deviation = refine(ballot, prior, t1.data, regions, affinity(labels[0]), trust)
    return Votes(ballot, t1, shares, match, prior, posterior, deviation)


def evidence(votes: Votes, regions: Regions) -> Evidence:
    """What the corrector sees. None of it depends on the direction of an axis."""
    ballot, same = votes.ballot, np.eye(256, dtype=np.float32)
    used = ballot.nearby > 0
    tissue = regions.tissue[ballot.candidates]
    each = [
        ballot.plain,
        ballot.nearby,
        *votes.shares,
        votes.posterior,
        votes.deviation.clip(-4, 4) / 2,
        tissue == GREY,
        tissue == WHITE,
    ]
    each += [regions.cortex[ballot.candidates], ballot.candidates == 0]
    each += [support(ballot, votes.prior, same, reach) for reach in (1, 2, 4)] + [
        support(ballot, votes.posterior, same)
    ]
    image = votes.t1.data.ravel()
    around = np.sort(image[ballot.voxels[:, None] + ballot.steps(ball(7)[1:])], axis=1)
    smooth = [blur(votes.t1, sigma * votes.t1.grid.voxel_mm).data.ravel()[ballot.voxels] for sigma in (0.8, 1.6, 3.2)]
    own = image[ballot.voxels]
    local = [4 * (own - 0.62), *(6 * (other - own) for other in (*around.T, *smooth)), *(votes.match / 4 + 1)]
    measures = np.concatenate([*(part * used for part in each), np.stack(local, axis=1)], axis=1, dtype=np.float16)
    return Evidence(measures, np.where(used, np.log(votes.prior + 0.003), -30).astype(np.float32))


def lesson(votes: Votes, truth: Array, regions: Regions, rows: int) -> Lesson:
    """A sample for training, rich in close calls and in small regions, on which mean Dice depends."""
    ballot, everything = votes.ballot, evidence(votes, regions)
    hit = (ballot.candidates == pad(truth).ravel()[ballot.voxels, None]) & (ballot.nearby > 0)
    size = np.bincount(truth.ravel(), minlength=len(regions) + 1) * votes.t1.grid.voxel_ml + 0.3
    size[0] = 200
    chance = (
        (votes.prior / size[ballot.candidates]).sum(axis=1) ** 0.4 * (1.1 - votes.prior.max(axis=1)) * hit.any(axis=1)
    )
    drawn = np.random.default_rng(0).choice(len(chance), min(rows, len(chance)), p=chance / chance.sum())
    return Lesson(Evidence(everything.measures[drawn], everything.log_odds[drawn]), hit[drawn].argmax(axis=1))


def fuse(t1: Image, mask: Array, warped: Warped, regions: Regions, corrector: Layers) -> tuple[Image, float]:
    """Region codes for an anchored brain, and the share of atlases that give a voxel its final label."""
    votes = vote(t1, mask, warped, regions)
    belief = correct(corrector, evidence(votes, regions)) if corrector else votes.posterior
    labels = release_csf(votes.labels(belief), t1, regions)
    sample = np.flatnonzero(labels)[::7]
    return t1.like(labels), float(
        np.mean(warped.labels.reshape(len(warped.labels), -1)[:, sample] == labels.ravel()[sample])
    )
