"""Run one peer on one thread: `python peers.py TOOL FOLDER`. Imports nothing of neuroddx.

Reads FOLDER's inputs, writes FOLDER/TOOL.nii.gz, and prints the CPU seconds of the tool's own work.
Each function imports its own peer, because no environment has them all and this script runs on Python 3.12.
"""

import os
import sys
import time
from pathlib import Path

os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", OMP_NUM_THREADS="1", ANTS_RANDOM_SEED="1")


def timed(work):
    """Call `work`, and print its CPU seconds for `shared.peer` to read."""
    start = time.process_time()
    result = work()
    print(f"\nseconds {time.process_time() - start}", flush=True)
    return result


def greedy(out):
    """Deformable registration by greedy, with local correlation."""
    from picsl_greedy import Greedy3D

    timed(lambda: Greedy3D().execute("-threads 1 -V 0 -m NCC 2x2x2 -n 100x50x10 -i fixed.nii moving.nii -o warp.nii"))
    Greedy3D().execute(f"-threads 1 -V 0 -rf fixed.nii -ri LABEL 0.2vox -rm labels.nii {out} -r warp.nii")
    Path("warp.nii").unlink()


def elastix(out):
    """Deformable registration by elastix, with a 5 mm B-spline."""
    import itk

    fixed, moving, labels = (itk.imread(f"{name}.nii", itk.F) for name in ("fixed", "moving", "labels"))
    settings = itk.ParameterObject.New()
    spline = settings.GetDefaultParameterMap("bspline", 3, 5.0)
    spline["MaximumNumberOfIterations"] = ["500"]
    settings.AddParameterMap(spline)
    method = itk.ElastixRegistrationMethod.New(fixed, moving, parameter_object=settings, number_of_threads=1)
    timed(method.Update)
    transform = method.GetTransformParameterObject()
    transform.SetParameter("FinalBSplineInterpolationOrder", "0")
    itk.imwrite(itk.transformix_filter(labels, transform), out)


def syn(out, kind="SyNOnly", start="Identity"):
    """Deformable registration by ANTs SyN, with its defaults."""
    import ants

    fixed, moving, labels = (ants.image_read(f"{name}.nii") for name in ("fixed", "moving", "labels"))
    result = timed(lambda: ants.registration(fixed, moving, kind, initial_transform=start, outprefix="syn"))
    ants.apply_transforms(fixed, labels, result["fwdtransforms"], "genericLabel").to_file(out)
    for path in Path().glob("syn[01]*"):
        path.unlink()


def ants_template(out):
    """Skull stripping by ANTs: an affine and then SyN carry one template's mask."""
    syn(out, "SyN", None)


def deepbet(out):
    """Skull stripping by deepbet's network."""
    import torch
    from deepbet import run_bet

    torch.set_num_threads(1)
    timed(lambda: run_bet(["fixed.nii"], mask_paths=[out], no_gpu=True))


def jlf(out):
    """ANTs joint label fusion of atlases that are already registered."""
    import ants

    fixed = ants.image_read("fixed.nii")
    mask = ants.image_read("mask.nii")
    images = [ants.image_read(str(path)) for path in sorted(Path().glob("t1_*.nii"))]
    labels = [ants.image_read(str(path)) for path in sorted(Path().glob("labels_*.nii"))]
    result = timed(
        lambda: ants.joint_label_fusion(
            fixed, mask, images, label_list=labels, rad=2, r_search=2, max_lab_plus_one=True
        )
    )
    result["segmentation"].to_file(out)


TOOLS = {tool.__name__: tool for tool in (greedy, elastix, syn, ants_template, deepbet, jlf)}

if __name__ == "__main__":
    name, folder = sys.argv[1:]
    os.chdir(folder)
    TOOLS[name](f"{name}.nii.gz")
