"""Find the head in a scan, by affine registration from many starting poses. The settings were chosen by hand."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Image, scaling, transform_points
from neuroddx.errors import InputError
from neuroddx.imaging.preprocess.cleaning import MIN_SIGNAL_VOXELS, NO_SIGNAL
from neuroddx.imaging.registration.affine import AffineFit, register_affine
from neuroddx.imaging.registration.resolution import FixedImage

SEARCH_MM = 8  # the resolution at which every start is tried
FINDER_MM = 4  # the resolution of the references, at which the best starts are refined
SEARCH_STEPS = 35
FINALISTS = 2
FINALIST_STEPS = 30
POLISH_ROUNDS = 2  # each leaves out what the last fit put beyond the field of view
POLISH_STEPS = 25

# The first guess at the head's centre is the centroid of its top part, however much neck the scan shows.
TISSUE_LEVEL = 0.25  # on the cleaned scale
TOP_PERCENTILE = 99.8  # of the tissue's height, so that a few stray voxels do not count
HEAD_HEIGHT_MM = 150

# The starts are the upright pose and a tilt each way about each axis, each at two heights.
START_TILT = np.radians(28)
START_LIFTS_MM = (-8, 14)
START_SCALE = 0.93  # the template is larger than most heads


@dataclass(frozen=True)
class Finder:
    """The references that a scan is compared with, in template space at `FINDER_MM`."""

    head: Image  # a whole head
    brain: Image  # the same head, stripped
    surroundings: Image  # the mask of where to compare: the inside of the skull and a margin round it


def _rotation(axis: int, angle: float) -> Array:
    """The 4 x 4 rotation by `angle` radians in the plane of the other two axes."""
    a, b = (other for other in range(3) if other != axis)
    matrix = np.eye(4)
    matrix[a, a] = matrix[b, b] = np.cos(angle)
    matrix[a, b] = -np.sin(angle)
    matrix[b, a] = np.sin(angle)
    return matrix


def _head_centre(scan: Image) -> Array:
    """The world position of the centroid of the top of the head."""
    voxels = np.argwhere(scan.data > TISSUE_LEVEL)
    if len(voxels) < MIN_SIGNAL_VOXELS:
        raise InputError(NO_SIGNAL)
    heights = voxels[:, 2]
    lowest = np.percentile(heights, TOP_PERCENTILE) - HEAD_HEIGHT_MM / scan.grid.spacing_mm[2]
    return transform_points(scan.affine, voxels[heights > lowest].mean(axis=0))


def _starting_poses(scan: Image, template_centre: Array) -> list[Array]:
    """Plausible template-to-subject matrices, relative to the scan's own axes."""
    centred_to_subject = scaling(1, _head_centre(scan))
    centred_to_subject[:3, :3] = scan.affine[:3, :3] / scan.grid.spacing_mm
    template_to_centred = scaling(1, -template_centre)
    rotations = [np.eye(4)]
    for axis in range(3):
        rotations += [_rotation(axis, START_TILT), _rotation(axis, -START_TILT)]
    poses = []
    for rotation in rotations:
        for lift_mm in START_LIFTS_MM:
            shrink_and_lift = scaling(START_SCALE, np.array([0, 0, lift_mm]))
            poses.append(centred_to_subject @ shrink_and_lift @ rotation @ template_to_centred)
    return poses


def find_head(scan: Image, reference: Image, weight: Array) -> AffineFit:
    """The best template-to-subject fit of a reference, within the mask `weight`, to a cleaned and reoriented scan."""
    fixed = FixedImage(reference, weight)
    template_centre = transform_points(reference.affine, np.argwhere(weight).mean(axis=0))
    fits = register_affine(fixed, scan, _starting_poses(scan, template_centre), SEARCH_MM, SEARCH_STEPS)
    finalists = [fit.matrix for fit in fits[:FINALISTS]]
    best = register_affine(fixed, scan, finalists, FINDER_MM, FINALIST_STEPS)[0]
    for _ in range(POLISH_ROUNDS):
        covered = fixed.covered_by(scan.grid, best.matrix)
        best = register_affine(covered, scan, [best.matrix], FINDER_MM, POLISH_STEPS)[0]
    return best
