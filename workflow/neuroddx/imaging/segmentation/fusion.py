"""Label fusion from start to end: refined votes, the library's corrector, and a last pass for wide CSF spaces."""

from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.core.network import Layers
from neuroddx.imaging.morphology import dilate, erode, grow_labels
from neuroddx.imaging.regions import CSF, Regions
from neuroddx.imaging.resampling import blur
from neuroddx.imaging.segmentation.candidates import likeliest_labels
from neuroddx.imaging.segmentation.corrector import corrected_probabilities, corrector_input
from neuroddx.imaging.segmentation.propagation import WarpedAtlases
from neuroddx.imaging.segmentation.refinement import refined_votes

CSF_THRESHOLD = 0.4  # on the anchored scale, darker voxels are nearer to CSF than to grey matter
CSF_SIGMA_MM = 0.6  # the smoothing before that threshold
AGREEMENT_STRIDE = 7  # agreement is estimated from every seventh labelled voxel


class FusedLabels(NamedTuple):
    labels: Image  # region codes
    agreement: float  # the mean share of atlases that give a voxel its final label


def relabel_wide_csf(labels: Array, t1: Image, regions: Regions) -> Array:
    """Give wide dark spaces that were labelled as tissue to the CSF label that they open into.

    No atlas has a patient's widest sulci and ventricles, so there CSF may not even be a candidate.
    """
    dark = blur(t1, CSF_SIGMA_MM).data < CSF_THRESHOLD
    wide = dilate(erode(dark, 1), 1)
    labelled_csf = regions.tissue[labels] == CSF
    mislabelled = wide & ~labelled_csf
    seeds = np.where(dark & labelled_csf, labels.astype(np.int16), np.int16(-1))
    grown = grow_labels(seeds, mislabelled)
    return np.where(mislabelled & (grown >= 0), grown, labels).astype(np.uint8)


def _agreement(labels: Array, atlas_labels: Array) -> float:
    sample = np.flatnonzero(labels)[::AGREEMENT_STRIDE]
    return float(np.mean(atlas_labels.reshape(len(atlas_labels), -1)[:, sample] == labels.ravel()[sample]))


def fuse(t1: Image, mask: Array, warped: WarpedAtlases, regions: Regions, corrector: Layers) -> FusedLabels:
    """Label the brain `mask` of an anchored T1 from the atlases on its grid. An empty `corrector` is skipped."""
    votes = refined_votes(t1, mask, warped, regions)
    probabilities = votes.posterior
    if corrector:
        probabilities = corrected_probabilities(corrector, corrector_input(votes, regions))
    labels = relabel_wide_csf(likeliest_labels(votes.candidates, probabilities), t1, regions)
    return FusedLabels(t1.like(labels), _agreement(labels, warped.labels))
