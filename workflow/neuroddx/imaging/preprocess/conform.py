"""Bring any scan to one layout: RAS axes, cubic voxels, the head found and the neck cropped.

The thresholds were chosen by hand.
"""

from dataclasses import dataclass

import numpy as np
from nibabel import orientations

from neuroddx.core.geometry import Array, Box, Grid, Image, Warp, bounding_box, transform_points
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.imaging.preprocess.cleaning import clean_intensities
from neuroddx.imaging.preprocess.head_finding import FINDER_MM, Finder, find_head
from neuroddx.imaging.quality.limits import LIMITS
from neuroddx.imaging.registration.affine import AffineFit
from neuroddx.imaging.registration.resolution import at_resolution
from neuroddx.imaging.resampling import resample, rescale

MAX_FIELD_OF_VIEW_MM = 1000
MAX_STRIPPED_ML = 2600  # a scan with more non-zero volume than this is not a stripped brain
FLAT_CUT_MM2 = 1500  # an outermost plane with more signal than this is a cut, not the natural end of a head
# An adult head's size along any direction, as a share of the template's.
MIN_STRETCH = 0.62
MAX_STRETCH = 1.35
SPACING_TOLERANCE = 0.07  # an axis within this share of the wanted voxel size is not resampled
CROP_MARGIN_VOXELS = 2  # round the head, at `FINDER_MM`


@dataclass(frozen=True)
class Conformed:
    t1: Image  # on the working grid, with air at zero and bright tissue near one
    template_to_subject: Array  # 4 x 4
    stripped: bool  # whether the scan came without its skull
    match: float  # local correlation with the reference head or brain


def reorient(image: Image) -> Image:
    """The same voxels, stored along the axes closest to right, anterior and superior."""
    order = orientations.io_orientation(image.affine)
    affine = image.affine @ orientations.inv_ornt_aff(order, image.data.shape)
    return Image(np.ascontiguousarray(orientations.apply_orientation(image.data, order)), affine)


def _without_padding(scan: Image) -> Image:
    """Drop the empty planes beyond a flat cut, which would otherwise pass for missing brain."""
    signal = scan.data > 0

    def is_flat_cut(plane: int, axis: int) -> bool:
        voxels = np.count_nonzero(signal.take(plane, axis))
        return voxels * scan.grid.voxel_ml * 1000 / scan.grid.spacing_mm[axis] > FLAT_CUT_MM2

    box = []
    for axis, side in enumerate(bounding_box(signal)):
        start = side.start if is_flat_cut(side.start, axis) else 0
        stop = side.stop if is_flat_cut(side.stop - 1, axis) else signal.shape[axis]
        box.append(slice(start, stop))
    return scan.crop(tuple(box))


def working_grid(grid: Grid, resolution_mm: float) -> Grid:
    """Cubic voxels along the scan's own axes. An axis already close to the size keeps its own, and so stays sharp."""
    close = np.abs(grid.spacing_mm / resolution_mm - 1) < SPACING_TOLERANCE
    return grid.with_spacing(np.where(close, grid.spacing_mm, resolution_mm))


def _box_round(mask: Image, grid: Grid) -> Box:
    """The part of `grid` that holds a mask on another grid, with a margin."""
    world_corners = mask.grid.crop(bounding_box(mask.data, CROP_MARGIN_VOXELS)).corners
    corners = transform_points(np.linalg.inv(grid.affine), world_corners)
    starts = np.rint(corners.min(axis=1)).clip(0)
    stops = np.minimum(np.rint(corners.max(axis=1)) + 1, grid.shape)
    return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))


def _require_adult_head(fit: AffineFit) -> None:
    stretches = np.linalg.svd(fit.matrix[:3, :3], compute_uv=False)
    plausible_size = stretches.min() > MIN_STRETCH and stretches.max() < MAX_STRETCH
    if fit.match < LIMITS["head_match"].fail or not plausible_size:
        raise InputError(
            f"no T1-weighted adult head was found (match {fit.match:.2f}); check the contrast, "
            "and the voxel size and orientation in the header"
        )


def conform(scan: Image, finder: Finder, resolution_mm: float) -> Conformed:
    """A raw T1 cropped to the head on its working grid. Raises `InputError` if it shows no adult head."""
    scan = _without_padding(clean_intensities(reorient(scan)))
    if np.any(np.array(scan.grid.shape) * scan.grid.spacing_mm > MAX_FIELD_OF_VIEW_MM):
        raise InputError("the header gives a field of view of over a metre; check its voxel size")

    # The scan counts as stripped if a bare brain fits it better than a whole head does.
    cubic = rescale(scan, scan.grid.with_spacing(FINDER_MM / 2), sharp=False)
    coarse = at_resolution(cubic, FINDER_MM)
    references = [finder.head]
    if scan.volume_ml < MAX_STRIPPED_ML:
        references.append(finder.brain)
    fits = thread_map(lambda reference: find_head(coarse, reference, finder.surroundings.data), references)
    best = int(np.argmax([fit.match for fit in fits]))
    fit = fits[best]
    stripped = best == 1
    _require_adult_head(fit)

    grid = working_grid(scan.grid, resolution_mm)
    head = resample(finder.surroundings, coarse.grid, Warp(np.linalg.inv(fit.matrix)))
    t1 = rescale(scan, grid.crop(_box_round(head, grid)))
    data = t1.data.clip(0)
    if stripped:  # resampling spreads signal past the brain's edge
        data *= resample(scan.like(scan.data > 0), t1.grid).data
    return Conformed(t1.like(data), fit.matrix, stripped, fit.match)
