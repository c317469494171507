"""What automatic QC says of real scans that were spoiled on purpose, at 2 mm with the default library."""

from shared import CACHE, DATA, people, show  # isort: skip

import sys

import numpy as np

from neuroddx import api
from neuroddx.core.geometry import transform_points
from neuroddx.imaging.preprocess.conform import reorient
from neuroddx.io.images import read_image, read_labels, write_image


def cases(name):
    t1 = reorient(read_image(DATA / "ixi" / f"{name}_T1w.nii.gz"))
    brain = reorient(read_labels(DATA / "ixi" / f"{name}_dlmuse.nii.gz")).data > 1
    x, y, z = t1.grid.points() - transform_points(t1.affine, np.argwhere(brain).mean(axis=0)).reshape(3, 1, 1, 1)
    data, rng = t1.data, np.random.default_rng(0)
    ghosts = 0.5 * data + 0.25 * (np.roll(data, 7, 1) + np.roll(data, -5, 1))
    pair = {"t1": read_image(DATA / "flair" / "ms01_T1w.nii.gz")}
    return {
        "unspoiled": {"t1": t1},
        "signal void, 10 cm wide": {"t1": t1.like(data * (np.sqrt(x**2 + (y - 65) ** 2 + (z - 10) ** 2) > 50))},
        "top half moved 14 mm": {"t1": t1.like(np.where(z > 10, np.roll(data, 7, 0), data))},
        "ghosting": {"t1": t1.like(ghosts)},
        "noise of 25 %": {"t1": t1.like(np.abs(data + rng.normal(0, 0.25 * np.median(data[brain]), data.shape)))},
        "mask 12 mm off": {"t1": t1, "brain_mask": t1.like(np.roll(brain, 6, 1))},
        "mask cuts one side": {"t1": t1, "brain_mask": t1.like(brain & (x < 45))},
        "another person's FLAIR": pair | {"flair": read_image(DATA / "flair" / "ms03_FLAIR.nii.gz")},
    }


def main(split="score", library="neuromorphometrics30"):
    rows, settings = [], {"atlas": {"library": library}, "imaging": {"resolution_mm": 2}}
    for case, images in cases(people("ixi", split)[0]).items():
        paths = {kind: CACHE / f"spoiled_{kind}.nii" for kind in images}
        for kind, image in images.items():
            write_image(paths[kind], image)
        scan = api.segment(out=CACHE / "spoiled", settings=settings, **paths)
        print(case, {key: round(value, 3) for key, value in scan.record["qc"].items()}, file=sys.stderr)
        rows.append({"case": case, "status": scan.status, "reason": scan.reason})
    show("Spoiled scans", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
