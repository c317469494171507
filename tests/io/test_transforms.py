import numpy as np
import SimpleITK as sitk

import support
from neuroddx.core.geometry import Image, Warp
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import write_image
from neuroddx.io.transforms import read_warp, write_affine, write_warp
from neuroddx.simulation.heads import random_pose, smooth_noise


def test_ants_applies_a_saved_warp_with_our_result(tmp_path, ants_apply):
    rng, moving = np.random.default_rng(0), support.head(3.0).t1
    moving = moving.like(moving.data.astype(np.float32))
    fixed = Image(moving.data, random_pose(rng, 10, 3) @ moving.affine)
    warp = Warp(random_pose(rng, 8, 4), fixed.like(2 * smooth_noise(fixed.grid, 30, rng, 3)))
    paths = [tmp_path / name for name in ("affine.txt", "field.nii.gz", "fixed.nii", "moving.nii")]
    write_warp(*paths[:2], warp)
    write_image(paths[2], fixed)
    write_image(paths[3], moving)
    _, theirs = ants_apply(*paths[2:], paths[1], paths[0])
    for same in (warp, read_warp(*paths[:2])):
        assert np.percentile(np.abs(resample(moving, fixed.grid, same).data - theirs), 99.9) < 1


def test_itk_reads_a_saved_affine_at_full_precision(tmp_path):
    matrix = random_pose(np.random.default_rng(0), 10, 3)
    write_affine(tmp_path / "affine.txt", matrix)
    ras_to_lps = np.diag([-1.0, -1, 1, 1])
    lps = ras_to_lps @ matrix @ ras_to_lps
    assert sitk.ReadTransform(tmp_path / "affine.txt").GetParameters() == (*lps[:3, :3].ravel(), *lps[:3, 3])
