"""Bring any scan to one layout: RAS axes, cubic voxels, the head found and the neck cropped."""

from dataclasses import dataclass

import numpy as np
from nibabel import orientations

from neuroddx.core.geometry import Array, Box, Grid, Image, Warp, bounding_box, move, scaling
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.imaging.quality.limits import LIMITS
from neuroddx.imaging.registration.affine import register_affine
from neuroddx.imaging.registration.optimise import FixedImage, at_resolution
from neuroddx.imaging.resampling import resample, rescale

LARGEST_BRAIN_ML = 2600
FLAT_MM2 = 1500
TILT = np.radians(28)


@dataclass(frozen=True)
class Finder:
    """Template-space pictures of a whole head and of a bare brain, and where to compare them."""

    head: Image
    brain: Image
    surroundings: Image


@dataclass(frozen=True)
class Conformed:
    t1: Image
    template_to_subject: Array
    stripped: bool
    match: float


def reorient(image: Image) -> Image:
    """The same voxels, stored along the axes closest to right, anterior and superior."""
    order = orientations.io_orientation(image.affine)
    affine = image.affine @ orientations.inv_ornt_aff(order, image.data.shape)
    return Image(np.ascontiguousarray(orientations.apply_orientation(image.data, order)), affine)


def clean_intensities(image: Image) -> Image:
    """Finite and non-negative, with air at zero and bright tissue near one."""
    step = max(round(2 / image.grid.voxel_mm), 1)
    sample = image.data[::step, ::step, ::step]
    sample = sample[np.isfinite(sample)]
    if not sample.size or sample.min() == sample.max():
        raise InputError("the image is empty: every voxel has the same value")
    low, middle = np.percentile(sample, [5, 50])
    if np.mean(np.abs(sample + 1000) < 30) > 0.1 and np.mean(np.abs(sample - 30) < 30) > 0.05:
        raise InputError("the image looks like a CT scan (air at -1000, soft tissue near 30), not MRI")
    data = np.nan_to_num(image.data - np.float32(low), copy=False, posinf=0, neginf=0)
    np.maximum(data, 0, out=data)
    bright = sample[sample > max(sample.mean(), middle)] - low
    if bright.size < 100:
        raise InputError("the image does not show a head: it has almost no signal")
    data /= np.float32(np.percentile(bright, 75))
    corners = [
        data[
            tuple(
                slice(None, n // 10 + 1) if low else slice(-n // 10, None)
                for low, n in zip(ends, data.shape, strict=True)
            )
        ].mean()
        for ends in np.ndindex(2, 2, 2)
    ]
    if np.sort(corners)[1] > 0.3:
        raise InputError(
            "the image is bright where air should be: it is no head, or an MP2RAGE whose background needs denoising"
        )
    return image.like(data)


def _without_padding(scan: Image) -> Image:
    """Drop empty planes beyond a flat cut, which would otherwise pass for missing brain."""
    filled, box = scan.data > 0, []
    for axis, side in enumerate(bounding_box(filled)):
        area_mm2 = [
            np.count_nonzero(filled.take(k, axis)) * scan.grid.voxel_ml * 1000 / scan.grid.spacing_mm[axis]
            for k in (side.start, side.stop - 1)
        ]
        box.append(
            slice(
                side.start if area_mm2[0] > FLAT_MM2 else 0, side.stop if area_mm2[1] > FLAT_MM2 else filled.shape[axis]
            )
        )
    return scan.crop(tuple(box))


def _turn(axis: int, angle: float) -> Array:
    a, b = (other for other in range(3) if other != axis)
    matrix = np.eye(4)
    matrix[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
    return matrix


def _starts(coarse: Image, template_centre: Array) -> list[Array]:
    """Plausible poses: the brain lies under the top of the head, however much neck there is."""
    voxels = np.argwhere(coarse.data > 0.25)
    if len(voxels) < 100:
        raise InputError("the image does not show a head: it has almost no signal")
    top = np.percentile(voxels[:, 2], 99.8)
    centre = move(coarse.affine, voxels[voxels[:, 2] > top - 150 / coarse.grid.spacing_mm[2]].mean(axis=0))
    axes = scaling(1, centre)
    axes[:3, :3] = coarse.affine[:3, :3] / coarse.grid.spacing_mm
    turns = [np.eye(4)] + [_turn(axis, sign * TILT) for axis in range(3) for sign in (1, -1)]
    return [
        axes @ scaling(0.93, np.array([0, 0, lift])) @ turn @ scaling(1, -template_centre)
        for turn in turns
        for lift in (-8, 14)
    ]


def find_head(coarse: Image, reference: Image, weight: Array) -> tuple[float, Array]:
    """The match and the template-to-subject matrix, from a search over poses."""
    fixed = FixedImage(reference, weight)
    centre = move(reference.affine, np.argwhere(weight).mean(axis=0))
    tried = register_affine(fixed, coarse, _starts(coarse, centre), 8, steps=35)
    best = register_affine(fixed, coarse, [matrix for _, matrix in tried[:2]], 4, steps=30)[0]
    for _ in range(2):
        best = register_affine(fixed.covered_by(coarse.grid, best[1]), coarse, [best[1]], 4, steps=25)[0]
    return best


def working_grid(grid: Grid, resolution_mm: float) -> Grid:
    """Cubic voxels along the scan's own axes; an axis already close to the size is left unblurred."""
    close = np.abs(grid.spacing_mm / resolution_mm - 1) < 0.07
    return grid.with_spacing(np.where(close, grid.spacing_mm, resolution_mm))


def _box_on(mask: Image, grid: Grid, margin: int) -> Box:
    corners = move(np.linalg.inv(grid.affine), mask.grid.crop(bounding_box(mask.data, margin)).corners)
    low, high = np.rint(corners.min(axis=1)).clip(0), np.minimum(np.rint(corners.max(axis=1)) + 1, grid.shape)
    return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))


def conform(scan: Image, finder: Finder, resolution_mm: float) -> Conformed:
    scan = _without_padding(clean_intensities(reorient(scan)))
    if np.any(np.array(scan.grid.shape) * scan.grid.spacing_mm > 1000):
        raise InputError("the header gives a field of view of over a metre; check its voxel size")
    coarse = at_resolution(rescale(scan, scan.grid.with_spacing(2.0), sharp=False), 4)
    references = [finder.head, finder.brain] if scan.volume_ml < LARGEST_BRAIN_ML else [finder.head]
    found = thread_map(lambda reference: find_head(coarse, reference, finder.surroundings.data), references)
    best = int(np.argmax([match for match, _ in found]))
    match, matrix = found[best]
    stretches = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    if match < LIMITS["head_match"].fail or not 0.62 < stretches.min() <= stretches.max() < 1.35:
        raise InputError(
            f"no T1-weighted adult head was found (match {match:.2f}); check the contrast, "
            "and the voxel size and orientation in the header"
        )
    grid = working_grid(scan.grid, resolution_mm)
    head = resample(finder.surroundings, coarse.grid, Warp(np.linalg.inv(matrix)))
    t1 = rescale(scan, grid.crop(_box_on(head, grid, 2)))
    inside = resample(scan.like(scan.data > 0), t1.grid).data if best == 1 else True
    return Conformed(t1.like(t1.data.clip(0) * inside), matrix, best == 1, match)
