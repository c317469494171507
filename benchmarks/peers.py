"""Run one peer on one thread: `python peers.py TOOL FOLDER`. Imports nothing of neuroddx.

Reads FOLDER's inputs, writes FOLDER/TOOL.nii.gz, and prints the CPU seconds of the tool's own work.
"""

import os
import sys
import time
from pathlib import Path

os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", OMP_NUM_THREADS="1", ANTS_RANDOM_SEED="1")


def timed(work):
    start = time.process_time()
    result = work()
    print(f"\nseconds {time.process_time() - start}", flush=True)
    return result


def greedy(out):
    from picsl_greedy import Greedy3D

    timed(lambda: Greedy3D().execute("-threads 1 -V 0 -m NCC 2x2x2 -n 100x50x10 -i fixed.nii moving.nii -o warp.nii"))
    Greedy3D().execute(f"-threads 1 -V 0 -rf fixed.nii -ri LABEL 0.2vox -rm labels.nii {out} -r warp.nii")
    Path("warp.nii").unlink()


def elastix(out):
    import itk

    fixed, moving, labels = (itk.imread(f"{name}.nii", itk.F) for name in ("fixed", "moving", "labels"))
    settings = itk.ParameterObject.New()
    spline = settings.GetDefaultParameterMap("bspline", 3, 5.0)
    spline["MaximumNumberOfIterations"] = ["500"]
    settings.AddParameterMap(spline)
    method = itk.ElastixRegistrationMethod.New(fixed, moving, parameter_object=settings, number_of_threads=1)
    timed(method.Update)
    found = method.GetTransformParameterObject()
    found.SetParameter("FinalBSplineInterpolationOrder", "0")
    itk.imwrite(itk.transformix_filter(labels, found), out)


def syn(out, kind="SyNOnly", start="Identity"):
    import ants

    fixed, moving, labels = (ants.image_read(f"{name}.nii") for name in ("fixed", "moving", "labels"))
    found = timed(lambda: ants.registration(fixed, moving, kind, initial_transform=start, outprefix="syn"))
    ants.apply_transforms(fixed, labels, found["fwdtransforms"], "genericLabel").to_file(out)
    for path in Path().glob("syn[01]*"):
        path.unlink()


def ants_template(out):
    syn(out, "SyN", None)


def deepbet(out):
    import torch
    from deepbet import run_bet

    torch.set_num_threads(1)
    timed(lambda: run_bet(["fixed.nii"], mask_paths=[out], no_gpu=True))


def jlf(out):
    import ants

    fixed, mask = ants.image_read("fixed.nii"), ants.image_read("mask.nii")
    images, labels = (
        [ants.image_read(str(p)) for p in sorted(Path().glob(f"{kind}_*.nii"))] for kind in ("t1", "labels")
    )
    found = timed(
        lambda: ants.joint_label_fusion(
            fixed, mask, images, label_list=labels, rad=2, r_search=2, max_lab_plus_one=True
        )
    )
    found["segmentation"].to_file(out)


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]](f"{sys.argv[1]}.nii.gz")
