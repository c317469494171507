"""Find the head, put it on a cubic grid, and align FLAIR to it."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.core.geometry import Image, Warp
from neuroddx.errors import InputError
from neuroddx.imaging.preprocess.conform import Conformed, conform
from neuroddx.imaging.preprocess.flair import align_flair
from neuroddx.imaging.quality.limits import LEAST_FLAIR_MATCH
from neuroddx.imaging.resampling import resample
from neuroddx.io.files import files_of, save, sha256
from neuroddx.io.images import read_header, read_image
from neuroddx.io.outside import read_dicom
from neuroddx.io.transforms import write_affine
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job


def read_input(files: ScanFiles, job: Job, column: str, record: Record) -> Image:
    """One of the user's files, with its checksum and anything odd about its header noted."""
    path = files.root / job[column]["path"]
    if path.is_dir():
        image = read_dicom(path)
    else:
        image, note = read_image(path, record["orientation"]), read_header(path, record["orientation"]).note
        record["notes"] += [f"{column}: {note}"] * bool(note)
    record["inputs"][column] = {"file": path.name, "sha256": sha256(files_of(path))}
    return image


def _flair(files: ScanFiles, job: Job, found: Conformed, record: Record) -> Image | None:
    """A FLAIR that cannot be used costs the subject only its FLAIR features."""
    head = resample(
        common().finder.surroundings, found.t1.grid.with_spacing(4.0), Warp(np.linalg.inv(found.template_to_subject))
    )
    if found.stripped:
        head = resample(found.t1.like(found.t1.data > 0), head.grid)
    try:
        aligned = align_flair(read_input(files, job, "flair", record), found.t1, head)
        record["qc"] |= {"flair_match": aligned.match, "flair_coverage": aligned.coverage}
        if aligned.match < LEAST_FLAIR_MATCH:
            raise InputError(f"it could not be aligned to the T1 (match {aligned.match:.2f})")
    except InputError as error:
        record["flags"].append(f"FLAIR not used: {error}")
        return None
    write_affine(files["flair_transform"], aligned.t1_to_flair)
    return aligned.flair


def run(files: ScanFiles, job: Job, record: Record) -> None:
    record |= {"inputs": {}, "orientation": job["orientation"], "resolution_mm": job["resolution_mm"]}
    scan = read_input(files, job, "t1", record)
    found = conform(scan, common().finder, job["resolution_mm"])
    record |= {"native_shape": scan.grid.shape, "native_affine": scan.affine.tolist()}
    record |= {"template_to_subject": found.template_to_subject.tolist(), "stripped": found.stripped}
    record["qc"]["head_match"] = found.match
    if scan.grid.spacing_mm.max() > 3.1:
        record["flags"].append(
            f"the T1 has {scan.grid.spacing_mm.max():.1f} mm slices, so small regions are unreliable"
        )
    save(files.conformed, {"t1": found.t1, "flair": _flair(files, job, found, record) if job["flair"] else None})
