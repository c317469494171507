"""Intensity scales: Nyul's landmarks for grading, and tissue anchors for comparison with atlases."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.errors import InputError
from neuroddx.imaging.regions import CSF, GREY, WHITE
from neuroddx.imaging.resampling import blur, rescale

LANDMARKS = np.array([1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 99])
# Fixed standards, so that no scan depends on another. They are those of a typical adult brain.
T1_STANDARD = np.array([0.18, 0.40, 0.53, 0.61, 0.67, 0.73, 0.81, 0.89, 0.95, 1.00, 1.07])
FLAIR_STANDARD = np.array([0.12, 0.50, 0.72, 0.79, 0.83, 0.87, 0.91, 0.95, 1.00, 1.06, 1.20])
ANCHORS = np.array([0.25, 0.62, 1.0], np.float32)  # where CSF, grey and white matter are put


def _piecewise(values: Array, source: Array, target: Array, slopes: tuple[float, float]) -> Array:
    """The broken line through the landmarks, continued past both ends at the given slopes."""
    source, group = np.unique(source, return_inverse=True)
    target = np.bincount(group, target) / np.bincount(group)  # tied landmarks share their mean target
    reach = 1e3 * (np.ptp(source) + 1)
    xs = np.r_[source[0] - reach, source, source[-1] + reach]
    ys = np.r_[target[0] - reach * slopes[0], target, target[-1] + reach * slopes[1]]
    return np.interp(values, xs, ys).astype(np.float32)


def nyul(image: Image, sample: Array, standard: Array) -> Image:
    """Map the percentiles of the voxels in `sample` onto a standard (Nyul and Udupa 1999)."""
    landmarks = np.percentile(image.data[sample], LANDMARKS)
    slope = float(np.ptp(standard) / max(np.ptp(landmarks), 1e-6))
    return image.like(_piecewise(image.data, landmarks, standard, (slope, slope)))


def nyul_flair(flair: Image, brain: Array) -> Image:
    """As `nyul`, but with bright outliers left out of the landmarks, so that lesions keep their signal."""
    sample = brain & (flair.data > 0)
    lower, middle = np.percentile(flair.data[sample], [40, 60])
    return nyul(flair, sample & (flair.data < middle + max(4 * (middle - lower), 0.2 * middle)), FLAIR_STANDARD)


@dataclass(frozen=True)
class Anchored:
    image: Image
    contrast: float  # white less grey, as a share of white
    noise: float  # in white matter, on the anchored scale


def anchor_tissues(brain: Image, expected: Array) -> Anchored:
    """Put CSF, grey and white matter at `ANCHORS`, and everything outside the brain at CSF's level.

    Percentiles move with atrophy, which tissue medians do not. `expected` is a rough map of tissue
    classes; only voxels whose intensity agrees with it are used, also to remove remaining shading.
    """
    stride = (slice(None, None, max(round(2 / brain.grid.voxel_mm), 1)),) * 3
    affine = brain.affine @ np.diag([stride[0].step] * 3 + [1])
    raw, expected = brain.data[stride], expected[stride]
    inside = raw > 0
    if min(np.count_nonzero(inside & (expected == tissue)) for tissue in (CSF, GREY, WHITE)) < 20:
        raise InputError("the brain mask covers too little of the brain")
    quantiles = {CSF: 15, GREY: 50, WHITE: 65}
    levels = np.array([np.percentile(raw[inside & (expected == t)], q) for t, q in quantiles.items()])
    if not levels[CSF] < levels[GREY] < levels[WHITE]:
        raise InputError("the scan is not T1-weighted: CSF, grey and white matter are not in order of brightness")
    coarse = Image(raw, affine).grid.with_spacing(8.0)
    values = raw
    for _ in range(4):
        agreed = inside & (np.digitize(values, (levels[:-1] + levels[1:]) / 2) == expected)
        levels = np.array([np.percentile(values[agreed & (expected == t)], q) for t, q in enumerate((30, 50, 50))])
        used = agreed & (expected != CSF)
        seen, wanted = (blur(Image(part * used, affine), 18, coarse) for part in (raw, levels[expected]))
        ballast = 0.005 * levels[WHITE]
        field = seen.like((seen.data + ballast) / (wanted.data + ballast))
        values = raw / rescale(field, Image(raw, affine).grid, sharp=False).data
    slope = float((ANCHORS[WHITE] - ANCHORS[CSF]) / (levels[WHITE] - levels[CSF]))
    mapped = _piecewise(brain.data / rescale(field, brain.grid, sharp=False).data, levels, ANCHORS, (0, slope))
    white = mapped[stride][agreed & (expected == WHITE)]
    noise = 1.48 * float(np.median(np.abs(white - ANCHORS[WHITE])))
    return Anchored(brain.like(np.minimum(mapped, 1.3)), float(1 - levels[GREY] / levels[WHITE]), noise)
