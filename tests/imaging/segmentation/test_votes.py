import numpy as np
from scipy import ndimage

from neuroddx.imaging.segmentation.candidates import MARGIN, ball, find_candidates, neighbour_support, pad
from neuroddx.imaging.segmentation.voting import DIFFERENCE_FLOOR, PATCHES_PER_VOXEL, patch_votes


def random_candidates(rng):
    """Nine padded atlases of three random labels, and their candidates."""
    labels = pad(rng.integers(1, 4, (9, 6, 6, 6)).astype(np.uint8))
    return labels, find_candidates(labels, np.pad(np.ones((6, 6, 6), bool), MARGIN))


def test_plain_votes_equal_a_count():
    labels = pad(np.random.default_rng(0).integers(1, 4, (9, 6, 6, 6)).astype(np.uint8))
    candidates = find_candidates(labels, np.pad(np.ones((6, 6, 6), bool), (labels.shape[1] - 6) // 2))
    counted = (labels.reshape(9, -1)[:, candidates.voxels, None] == candidates.codes).mean(axis=0)
    assert len(counted) == 6**3 and np.allclose(candidates.vote_share[:, :3], counted[:, :3], atol=1e-5)


def test_patch_votes_equal_weights_from_a_box_filter():
    rng = np.random.default_rng(0)
    labels, candidates = random_candidates(rng)
    subject, *images = rng.integers(100, 110, (10, *labels.shape[1:])).astype(np.uint8)
    votes = np.zeros(candidates.codes.shape)
    total = np.zeros((len(votes), 1))
    for image, atlas_labels in zip(images, labels, strict=True):
        for offset in ball(PATCHES_PER_VOXEL // len(images)):
            squares = (subject.astype(float) - np.roll(image, -offset, (0, 1, 2))) ** 2
            difference = ndimage.uniform_filter(squares, 3).ravel()[candidates.voxels, None]
            weight = (DIFFERENCE_FLOOR / (DIFFERENCE_FLOOR + difference)) ** 3
            codes = np.roll(atlas_labels, -offset, (0, 1, 2)).ravel()[candidates.voxels, None]
            votes += weight * (codes == candidates.codes)
            total += weight
    sharp, _ = patch_votes(candidates, subject, np.stack(images), labels).shares
    assert np.allclose(sharp, votes / total * candidates.used, atol=1e-4)


def test_neighbour_support_is_the_mean_probability_next_door():
    _, candidates = random_candidates(np.random.default_rng(0))
    probabilities = np.zeros((candidates.leading.size, 4))
    np.add.at(probabilities, (candidates.voxels[:, None], candidates.codes), candidates.local_share)
    probabilities = probabilities.reshape(*candidates.leading.shape, 4)
    mean = sum(np.roll(probabilities, step, axis) for axis in range(3) for step in (1, -1)) / 6
    expected = mean.reshape(-1, 4)[candidates.voxels[:, None], candidates.codes]
    result = neighbour_support(candidates, candidates.local_share, np.eye(256, dtype=np.float32))
    assert np.allclose(result, expected, atol=1e-5)
