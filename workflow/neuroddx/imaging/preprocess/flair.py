"""Rigid alignment of a FLAIR scan to its T1, by mutual information."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Array, Image, Warp, move, scaling
from neuroddx.imaging.itk import as_itk
from neuroddx.imaging.preprocess.conform import clean_intensities, reorient
from neuroddx.imaging.registration.optimise import at_resolution
from neuroddx.imaging.resampling import blur, resample, rescale

BINS = 24
COVERED = 1e-3  # an aligned FLAIR is at least this where the scan reaches, and zero elsewhere


@dataclass(frozen=True)
class AlignedFlair:
    flair: Image
    t1_to_flair: Array
    match: float
    coverage: float


def _optimise(t1: Image, head: Image, flair: Image, start: Array, voxel_mm: float, samples: int) -> Array:
    fixed = at_resolution(t1, voxel_mm)
    inside = resample(head, fixed.grid)
    centre = move(fixed.affine, np.argwhere(inside.data).mean(axis=0))
    rigid = sitk.Euler3DTransform(centre.tolist())
    rigid.SetMatrix(start[:3, :3].ravel().tolist(), 1e-6)
    rigid.SetTranslation((move(start, centre) - centre).tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(BINS)
    method.SetMetricFixedMask(as_itk(inside.like(inside.data.astype(np.uint8))))
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, samples / int(np.count_nonzero(inside.data))), seed=1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(voxel_mm / 2, voxel_mm / 60, 60, 0.6, 1e-9)
    method.SetOptimizerScales([60.0**2] * 3 + [1.0] * 3)
    method.SetInitialTransform(rigid, inPlace=True)
    try:
        method.Execute(as_itk(fixed), as_itk(blur(flair, 0.35 * voxel_mm)))
    except RuntimeError:  # ITK's way of saying that the two do not overlap from this start
        return start
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(rigid.GetMatrix(), (3, 3)), rigid.TransformPoint((0, 0, 0))
    return matrix


def _match(t1: Image, head: Image, flair: Image, matrix: Array) -> tuple[float, float]:
    """The share of FLAIR's variance in the head that T1 explains, and the share of the head that it covers."""
    moved, inside = resample(flair, t1.grid, Warp(matrix)).data, resample(head, t1.grid).data > 0
    used = inside & (moved > 0)
    coverage = np.count_nonzero(used) / np.count_nonzero(inside)
    if coverage < 0.15:
        return 0.0, coverage
    values, bins = moved[used], (t1.data[used].clip(0, 1.5) * BINS / 1.5).astype(int)
    means = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
    return float(means[bins].var() / max(values.var(), 1e-9)), coverage


def _centre(image: Image) -> Array:
    return move(image.affine, np.argwhere(image.data > 0.3).mean(axis=0))


def align_flair(scan: Image, t1: Image, head: Image) -> AlignedFlair:
    """FLAIR on the T1's grid. The headers' own alignment competes, so the result is never worse."""
    scan = clean_intensities(reorient(scan))
    scan = rescale(scan, scan.grid.with_spacing(np.maximum(scan.grid.spacing_mm, t1.grid.voxel_mm)))
    scan = scan.like(np.maximum(scan.data, COVERED))
    small, fixed = rescale(scan, scan.grid.with_spacing(np.maximum(scan.grid.spacing_mm, 2))), at_resolution(t1, 2)
    coarse = at_resolution(fixed, 3)

    def best(matrices: list[Array]) -> Array:
        return max(matrices, key=lambda matrix: _match(coarse, head, small, matrix)[0])

    starts = [np.eye(4), scaling(1, _centre(small) - _centre(coarse))]
    rough = best([_optimise(fixed, head, small, start, 6, 2200) for start in starts])
    matrix = best([np.eye(4), _optimise(fixed, head, small, rough, 2, 10_000)])
    return AlignedFlair(resample(scan, t1.grid, Warp(matrix)), matrix, *_match(coarse, head, small, matrix))
