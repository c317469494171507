"""Deformable registration beside greedy, ANTs SyN and elastix, from one shared affine, on one thread."""

from shared import CACHE, SCORED, dices, labelled_brain, peer, people, show, timed  # isort: skip

import numpy as np
import pandas as pd

from neuroddx.atlases.library import align_labelled
from neuroddx.core.geometry import Warp
from neuroddx.imaging.morphology import dilate
from neuroddx.imaging.preprocess.anchors import ANCHORS
from neuroddx.imaging.registration.affine import register_affine
from neuroddx.imaging.registration.deformable import ATLAS_LEVELS, register_bspline
from neuroddx.imaging.registration.resolution import FixedImage
from neuroddx.imaging.resampling import IDENTITY, jacobian, resample
from neuroddx.io.images import read_image, read_labels, write_image

PAIRS = 10
SLOW_PAIRS = 3  # SyN and elastix are slow and far behind, so they get only the first few
BACKGROUND = ANCHORS[0]  # of an anchored image; the peers expect zero there


def prepared_pair(fixed_name, moving_name):
    """The folder of a pair's inputs. Every tool gets the same bias-corrected, affinely aligned images."""
    folder = CACHE / "pairs" / f"{fixed_name}_{moving_name}"
    if (folder / "truth.nii").exists():
        return folder
    fixed_scan, truth = labelled_brain(fixed_name)
    moving_scan, labels = labelled_brain(moving_name)
    fixed = align_labelled(fixed_scan, truth, resolution_mm=1)
    moving = align_labelled(moving_scan, labels, resolution_mm=1)
    start = moving.alignment.template_to_subject.matrix @ fixed.alignment.subject_to_template.matrix
    target = FixedImage(fixed.t1, fixed.mask.data.astype(np.float32))
    affine = Warp(register_affine(target, moving.t1, [start], voxel_mm=4)[0].matrix)
    grid = fixed.t1.grid
    images = {
        "fixed": fixed.t1.like(fixed.t1.data - BACKGROUND),
        "moving": resample(moving.t1.like(moving.t1.data - BACKGROUND), grid, affine),
        "labels": resample(labels, grid, affine),
        "mask": fixed.mask,
        "truth": resample(truth, grid),
    }
    for name, image in images.items():
        write_image(folder / f"{name}.nii", image)
    return folder


def read_anchored(path):
    image = read_image(path)
    return image.like(np.ascontiguousarray(image.data + BACKGROUND))


def ours(folder):
    """Our warped labels, CPU seconds, and the share of the brain's voxels that fold."""
    fixed = read_anchored(folder / "fixed.nii")
    moving = read_anchored(folder / "moving.nii")
    mask = read_labels(folder / "mask.nii").data > 0

    def register():
        target = FixedImage(fixed, dilate(mask, 2).astype(np.float32))
        return register_bspline(target, moving, IDENTITY, ATLAS_LEVELS).warp

    warp, seconds = timed(register)
    labels = resample(read_labels(folder / "labels.nii"), fixed.grid, warp)
    return labels, seconds, np.mean(jacobian(warp).data[mask] <= 0)


def main():
    rows = []
    pairs = list(zip(people("neuromorphometrics30", "test"), people("neuromorphometrics30", "train"), strict=True))
    for pair, k in enumerate(np.linspace(0, len(pairs) - 1, PAIRS).round().astype(int)):
        folder = prepared_pair(*pairs[k])
        truth = read_labels(folder / "truth.nii").data
        if pair == 0:
            ours(folder)  # loads the compiled kernels
        results = {"neuroddx": ours(folder)}
        peers = ("greedy", "syn", "elastix") if pair < SLOW_PAIRS else ("greedy",)
        for tool in peers:
            results[tool] = (*peer(tool, folder), np.nan)
        for tool, (labels, seconds, folded) in results.items():
            rows.append((pair, tool, dices(truth, labels.data)[SCORED].mean(), seconds, 100 * folded))
    table = pd.DataFrame(rows, columns=["pair", "tool", "Dice", "CPU s", "folded %"]).set_index("pair")
    for part in (table[table["tool"].isin(["neuroddx", "greedy"])], table[table.index < SLOW_PAIRS]):
        means = part.groupby("tool", sort=False).mean()
        means["times ours"] = means["CPU s"] / means.at["neuroddx", "CPU s"]
        show(f"Registration, mean of {part.index.nunique()} pairs", means.reset_index())


if __name__ == "__main__":
    main()
