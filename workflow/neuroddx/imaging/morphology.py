"""Masks and distances."""

import numpy as np
from scipy import ndimage

from neuroddx.core.geometry import Array, Image


def signed_distance(mask: Image) -> Image:
    """Millimetres from the mask's surface, negative inside."""
    inside, spacing = mask.data > 0, mask.grid.spacing_mm
    outward, inward = (ndimage.distance_transform_edt(side, spacing) for side in (~inside, inside))
    half = spacing.mean() / 2
    return mask.like(np.where(inside, half - inward, outward - half).astype(np.float32))


def dilate(mask: Array, steps: int) -> Array:
    """Grow by whole voxels, across faces and then corners in turn, which is close to a ball."""
    mask = mask.astype(bool)
    for step in range(steps):
        source = mask.copy()
        for axis in range(3):
            here, there = np.moveaxis(mask, axis, 0), np.moveaxis(source, axis, 0)
            here[1:] |= there[:-1]
            here[:-1] |= there[1:]
            if step % 3 == 1:
                source = mask.copy()
    return mask


def erode(mask: Array, steps: int) -> Array:
    return ~dilate(~mask, steps)


def largest_component(mask: Array) -> Array:
    parts, count = ndimage.label(mask)
    return parts == np.bincount(parts.ravel())[1:].argmax() + 1 if count else mask


def solid(mask: Array) -> Array:
    """The mask's largest piece, with its cavities filled."""
    return ~largest_component(np.pad(~largest_component(mask), 1, constant_values=True))[1:-1, 1:-1, 1:-1]


def nearest_label(labels: Image) -> Image:
    """Give every zero voxel the closest label."""
    index = ndimage.distance_transform_edt(
        labels.data == 0, labels.grid.spacing_mm, return_distances=False, return_indices=True
    )
    return labels.like(labels.data[tuple(index)])


def grow(labels: Array, free: Array) -> Array:
    """Spread the labels that are not negative through `free` voxels, a face at a time."""
    padded = np.pad(labels, 1, constant_values=-1)
    flat, waiting = padded.ravel(), np.flatnonzero(np.pad(free, 1))
    strides = np.array(padded.strides) // padded.itemsize
    while waiting.size:
        offered = flat[waiting[:, None] + np.r_[strides, -strides]].max(axis=1)
        if offered.max() < 0:
            break
        flat[waiting], waiting = offered, waiting[offered < 0]
    return padded[1:-1, 1:-1, 1:-1]


def dice(first: Array, second: Array) -> float:
    return float(2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second) or 1))
