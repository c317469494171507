"""Rigid alignment of a FLAIR scan to its T1, by mutual information. The settings were chosen by hand."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Array, Image, Warp, scaling, transform_points
from neuroddx.imaging.itk import as_itk
from neuroddx.imaging.preprocess.cleaning import clean_intensities
from neuroddx.imaging.preprocess.conform import reorient
from neuroddx.imaging.registration.resolution import at_resolution
from neuroddx.imaging.resampling import blur, resample, rescale


class _Stage(NamedTuple):
    voxel_mm: float
    samples: int  # random voxels of the head, from which mutual information is estimated


ROUGH = _Stage(voxel_mm=6, samples=2200)
FINE = _Stage(voxel_mm=2, samples=10_000)
SMOOTHING_VOXELS = 0.35  # the sigma of FLAIR's blur at each stage
HEAD_RADIUS_MM = 60.0  # weighs rotations against translations
HISTOGRAM_BINS = 24
TISSUE_LEVEL = 0.3  # on the cleaned scale; the centroid of brighter voxels gives a start

SCORING_MM = 3  # the resolution at which alignments are compared
MAX_T1_LEVEL = 1.5  # the top of the score's T1 histogram, on the cleaned scale
MIN_COVERAGE = 0.15  # an alignment that covers less of the head scores zero
COVERED_LEVEL = 1e-3  # FLAIR is raised to this, so that zero marks what its field of view does not reach


@dataclass(frozen=True)
class AlignedFlair:
    flair: Image  # on the T1's grid
    t1_to_flair: Array  # 4 x 4
    match: float  # the share of FLAIR's variance in the head that T1 explains
    coverage: float  # the share of the head within FLAIR's field of view


class _Score(NamedTuple):
    match: float
    coverage: float


def _registration_method(head: Image, stage: _Stage) -> Any:
    """ITK's gradient descent on Mattes mutual information, sampled within the mask `head`."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(HISTOGRAM_BINS)
    method.SetMetricFixedMask(as_itk(head.like(head.data.astype(np.uint8))))
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, stage.samples / int(np.count_nonzero(head.data))), seed=1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=stage.voxel_mm / 2,
        minStep=stage.voxel_mm / 60,
        numberOfIterations=60,
        relaxationFactor=0.6,
        gradientMagnitudeTolerance=1e-9,
    )
    method.SetOptimizerScales([HEAD_RADIUS_MM**2] * 3 + [1.0] * 3)
    return method


def _register_rigid(t1: Image, head: Image, flair: Image, start: Array, stage: _Stage) -> Array:
    """The rigid T1-to-FLAIR matrix that is reached from `start`."""
    fixed = at_resolution(t1, stage.voxel_mm)
    head = resample(head, fixed.grid)
    centre = transform_points(fixed.affine, np.argwhere(head.data).mean(axis=0))
    rigid = sitk.Euler3DTransform(centre.tolist())
    rigid.SetMatrix(start[:3, :3].ravel().tolist(), 1e-6)
    rigid.SetTranslation((transform_points(start, centre) - centre).tolist())
    method = _registration_method(head, stage)
    method.SetInitialTransform(rigid, inPlace=True)
    try:
        method.Execute(as_itk(fixed), as_itk(blur(flair, SMOOTHING_VOXELS * stage.voxel_mm)))
    except RuntimeError:  # ITK's way of saying that the two do not overlap from this start
        return start
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(rigid.GetMatrix(), (3, 3))
    matrix[:3, 3] = rigid.TransformPoint((0, 0, 0))
    return matrix


def _score(t1: Image, head: Image, flair: Image, t1_to_flair: Array) -> _Score:
    """The correlation ratio of FLAIR given T1 within the head, and the share of the head that FLAIR covers."""
    moved = resample(flair, t1.grid, Warp(t1_to_flair)).data
    inside = resample(head, t1.grid).data > 0
    covered = inside & (moved > 0)
    coverage = np.count_nonzero(covered) / np.count_nonzero(inside)
    if coverage < MIN_COVERAGE:
        return _Score(0.0, coverage)
    values = moved[covered]
    bins = (t1.data[covered].clip(0, MAX_T1_LEVEL) * HISTOGRAM_BINS / MAX_T1_LEVEL).astype(int)
    bin_means = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
    return _Score(float(bin_means[bins].var() / max(values.var(), 1e-9)), coverage)


def _centroid(image: Image) -> Array:
    return transform_points(image.affine, np.argwhere(image.data > TISSUE_LEVEL).mean(axis=0))


def _no_finer_than(image: Image, voxel_mm: float) -> Image:
    """The image shrunk along the axes that are finer than `voxel_mm`. Thick slices stay as they are."""
    return rescale(image, image.grid.with_spacing(np.maximum(image.grid.spacing_mm, voxel_mm)))


def align_flair(scan: Image, t1: Image, head: Image) -> AlignedFlair:
    """A raw FLAIR `scan` on the grid of a conformed T1, compared within the mask `head`.

    The headers' own alignment competes with the fitted one, so the result never scores worse than that.
    """
    scan = _no_finer_than(clean_intensities(reorient(scan)), t1.grid.voxel_mm)
    scan = scan.like(np.maximum(scan.data, COVERED_LEVEL))
    moving = _no_finer_than(scan, FINE.voxel_mm)
    fixed = at_resolution(t1, FINE.voxel_mm)
    coarse = at_resolution(fixed, SCORING_MM)

    def best_of(matrices: list[Array]) -> Array:
        return max(matrices, key=lambda matrix: _score(coarse, head, moving, matrix).match)

    by_headers = np.eye(4)
    by_centroids = scaling(1, _centroid(moving) - _centroid(coarse))
    rough = best_of([_register_rigid(fixed, head, moving, start, ROUGH) for start in (by_headers, by_centroids)])
    t1_to_flair = best_of([by_headers, _register_rigid(fixed, head, moving, rough, FINE)])
    score = _score(coarse, head, moving, t1_to_flair)
    return AlignedFlair(resample(scan, t1.grid, Warp(t1_to_flair)), t1_to_flair, score.match, score.coverage)
