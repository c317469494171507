"""Nyul's intensity normalisation, for the images that grading reads."""

import numpy as np

from neuroddx.core.geometry import Array, Image

LANDMARK_PERCENTILES = np.array([1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 99])
# Where the landmarks go: the values of a typical adult brain. They are fixed, so that no scan depends on another.
T1_STANDARD = np.array([0.18, 0.40, 0.53, 0.61, 0.67, 0.73, 0.81, 0.89, 0.95, 1.00, 1.07])
FLAIR_STANDARD = np.array([0.12, 0.50, 0.72, 0.79, 0.83, 0.87, 0.91, 0.95, 1.00, 1.06, 1.20])

# A FLAIR voxel is a bright outlier if it exceeds the 60th percentile by both of these margins. Chosen by hand.
OUTLIER_SPREADS = 4  # times the distance from the 40th percentile to the 60th
OUTLIER_SHARE = 0.2  # of the 60th percentile itself


def piecewise_linear(values: Array, source: Array, target: Array, slopes: tuple[float, float]) -> Array:
    """Map values along the broken line from `source` to `target` landmarks, with `slopes` below and above them."""
    source, group = np.unique(source, return_inverse=True)
    target = np.bincount(group, target) / np.bincount(group)  # tied landmarks share their mean target
    far = 1e3 * (np.ptp(source) + 1)  # np.interp does not extrapolate, so add a distant point at each end
    xs = np.r_[source[0] - far, source, source[-1] + far]
    ys = np.r_[target[0] - far * slopes[0], target, target[-1] + far * slopes[1]]
    return np.interp(values, xs, ys).astype(np.float32)


def nyul(image: Image, sample: Array, standard: Array) -> Image:
    """Map the percentiles of the voxels in the mask `sample` onto a standard (Nyul and Udupa 1999)."""
    landmarks = np.percentile(image.data[sample], LANDMARK_PERCENTILES)
    mean_slope = float(np.ptp(standard) / max(np.ptp(landmarks), 1e-6))
    return image.like(piecewise_linear(image.data, landmarks, standard, (mean_slope, mean_slope)))


def nyul_flair(flair: Image, brain: Array) -> Image:
    """As `nyul`, but with bright outliers left out of the landmarks, so that lesions keep their signal."""
    covered = brain & (flair.data > 0)
    p40, p60 = np.percentile(flair.data[covered], [40, 60])
    outlier_level = p60 + max(OUTLIER_SPREADS * (p60 - p40), OUTLIER_SHARE * p60)
    return nyul(flair, covered & (flair.data < outlier_level), FLAIR_STANDARD)
