"""Rebuild atlases/builtin from its public sources; atlases/README.md says how to unpack them.

Needs nibabel, scipy and deepbet (with torch), which the product itself does not use.
Usage: python atlases/build_builtin.py UNPACKED_SOURCES
"""

import sys
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from deepbet import run_bet
from nibabel.processing import resample_from_to
from scipy import ndimage

OUT = Path(__file__).parent / "builtin"
TEMPLATE_CROP = np.s_[16:176, 18:214, 2:166]  # voxels round the brain
# For each head, the names of its source files: the T1, and an image that is positive in the brain.
HEADS = {
    "mni6": ("tpl-MNI152NLin6Asym_res-01_T1w", "tpl-MNI152NLin6Asym_res-01_desc-brain_mask"),
    "colin27": ("ch2", "ch2bet"),
}


def save(data: np.ndarray, like: nib.Nifti1Image, name: str) -> None:
    nib.save(nib.Nifti1Image(data.astype(np.uint8), like.affine), OUT / f"{name}.nii.gz")


def intracranial(head: Path, brain: np.ndarray) -> np.ndarray:
    """deepbet's mask of a head, joined with the slightly eroded brain mask and smoothed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mask.nii.gz"
        run_bet([str(head)], mask_paths=[str(path)], no_gpu=True)
        mask = nib.load(path).get_fdata() > 0
    mask |= ndimage.binary_erosion(brain, iterations=2)
    return ndimage.gaussian_filter(mask.astype(float), sigma=1) > 0.5


def main(sources: Path) -> None:
    def find(name: str) -> Path:
        return next(sources.rglob(f"{name}.nii.gz"))

    template = nib.load(find("mni_icbm152_t1_tal_nlin_asym_09c_brain")).slicer[TEMPLATE_CROP]
    save(template.get_fdata(), template, "template_T1w")
    labels = resample_from_to(nib.load(find("Neuromorphometrics")), template, order=0)
    save(labels.get_fdata(), template, "template_dseg")
    for name, (head_name, brain_name) in HEADS.items():
        head = nib.load(find(head_name))
        brain = ndimage.binary_fill_holes(nib.load(find(brain_name)).get_fdata() > 0)
        icv = intracranial(find(head_name), brain)
        save(np.rint(head.get_fdata().clip(0) * 255 / head.get_fdata().max()), head, f"{name}_T1w")
        save(icv.astype(int) + (icv & brain), head, f"{name}_masks")  # 1 is intracranial, and 2 is brain


if __name__ == "__main__":
    main(Path(sys.argv[1]))
