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
from neuroddx.imaging.registration.optimise import FixedImage
from neuroddx.imaging.resampling import IDENTITY, jacobian, resample
from neuroddx.io.images import read_image, read_labels, write_image

PAIRS = 10
SLOW_PAIRS = 3  # SyN and elastix are slow and far behind, so they get only the first few


def prepared_pair(fixed_name, moving_name):
    """Every tool gets the same bias-corrected, affinely aligned images."""
    folder = CACHE / "pairs" / f"{fixed_name}_{moving_name}"
    if not (folder / "truth.nii").exists():
        (t1, truth), (other, labels) = labelled_brain(fixed_name), labelled_brain(moving_name)
        (fixed, mask, own), (moving, _, theirs) = align_labelled(t1, truth, 1), align_labelled(other, labels, 1)
        start = theirs.template_to_subject.matrix @ own.subject_to_template.matrix
        affine = Warp(register_affine(FixedImage(fixed, mask.data.astype(np.float32)), moving, [start], 4)[0][1])
        images = {
            "fixed": fixed.like(fixed.data - ANCHORS[0]),
            "moving": resample(moving.like(moving.data - ANCHORS[0]), fixed.grid, affine),
            "labels": resample(labels, fixed.grid, affine),
            "mask": mask,
            "truth": resample(truth, fixed.grid),
        }
        for name, image in images.items():
            write_image(folder / f"{name}.nii", image)
    return folder


def ours(folder):
    fixed, moving = (read_image(folder / f"{name}.nii") for name in ("fixed", "moving"))
    fixed, moving = (image.like(np.ascontiguousarray(image.data + ANCHORS[0])) for image in (fixed, moving))
    mask = read_labels(folder / "mask.nii").data > 0
    warp, seconds = timed(
        lambda: register_bspline(FixedImage(fixed, dilate(mask, 2).astype(np.float32)), moving, IDENTITY, ATLAS_LEVELS)[
            1
        ]
    )
    return (
        resample(read_labels(folder / "labels.nii"), fixed.grid, warp),
        seconds,
        np.mean(jacobian(warp).data[mask] <= 0),
    )


def main():
    rows = []
    pairs = list(zip(people("neuromorphometrics30", "test"), people("neuromorphometrics30", "train"), strict=True))
    for pair, k in enumerate(np.linspace(0, len(pairs) - 1, PAIRS).round().astype(int)):
        folder = prepared_pair(*pairs[k])
        truth = read_labels(folder / "truth.nii").data
        if not rows:
            ours(folder)  # loads the compiled kernels
        peers = ("greedy", "syn", "elastix") if pair < SLOW_PAIRS else ("greedy",)
        found = {"neuroddx": ours(folder)} | {tool: (*peer(tool, folder), np.nan) for tool in peers}
        for tool, (labels, seconds, folded) in found.items():
            rows.append((pair, tool, dices(truth, labels.data)[SCORED].mean(), seconds, 100 * folded))
    table = pd.DataFrame(rows, columns=["pair", "tool", "Dice", "CPU s", "folded %"]).set_index("pair")
    for part in (table[table["tool"].isin(["neuroddx", "greedy"])], table[table.index < SLOW_PAIRS]):
        means = part.groupby("tool", sort=False).mean()
        means["times ours"] = means["CPU s"] / means.at["neuroddx", "CPU s"]
        show(f"Registration, mean of {part.index.nunique()} pairs", means.reset_index())


if __name__ == "__main__":
    main()
