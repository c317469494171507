"""Leave out what the scan does not cover, measure Lampe's structures, judge quality and draw the overlay."""

import math

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.maps import Maps
from neuroddx.atlases.prepared import load_prepared
from neuroddx.core.geometry import Image, Warp
from neuroddx.imaging.measure.coverage import cut_regions, uncovered
from neuroddx.imaging.measure.lampe import brainstem, lampe_structures
from neuroddx.imaging.quality.limits import judge
from neuroddx.imaging.resampling import resample
from neuroddx.io.files import atomic
from neuroddx.io.images import read_stored
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, read_alignment, read_intensities
from neuroddx.report.qc.overlay import qc_overlay

MOST_UNCOVERED = 0.1


def _flair_gaps(flair: Image, maps: Maps, to_subject: Warp, record: Record) -> list[str]:
    shares = uncovered(flair.like(flair.data > 0), maps.graded["flair"], maps.labels.grid, to_subject)
    gaps = [name for name, share in shares.items() if share > MOST_UNCOVERED]
    sizes = [len(voxels) for voxels in maps.graded["flair"].values()]
    record["lesions"] |= dict.fromkeys(
        gaps + ["total"] * bool(np.average(list(shares.values()), weights=sizes) > MOST_UNCOVERED)
    )
    record["notes"] += [f"FLAIR does not cover {len(gaps)} of the white-matter subregions"] * bool(gaps)
    return gaps


def run(files: ScanFiles, job: Job, record: Record) -> None:
    maps: Maps = load_prepared(job["maps"])
    regions, alignment, t1 = maps.regions, read_alignment(files, record), read_intensities(files, "t1")
    to_subject, to_template = alignment.template_to_subject, alignment.subject_to_template
    labels = read_stored(files["labels"])
    labels = labels.like(regions.encode(labels.data))
    shares = uncovered(t1.like(np.ones(t1.data.shape, bool)), maps.graded["t1"], maps.labels.grid, to_subject)
    cut = cut_regions(resample(labels, t1.grid), np.array([0, *shares.values()]))
    names = [name for name, lost in zip(regions.names, cut[1:], strict=True) if lost]
    if names:
        listed = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
        record["flags"].append(f"the field of view cuts {len(names)} regions, which are left missing ({listed})")
        record["volumes"] |= dict.fromkeys(names)
        record["icv_ml"] = None if names != ["brain_stem"] else record["icv_ml"]
    flair = read_intensities(files, "flair") if files["flair"].exists() else None
    record["absent"] = {
        "t1": names,
        "flair": _flair_gaps(flair, maps, to_subject, record) if flair else list(maps.parcels.names),
    }
    record["head_ml"] = record["icv_ml"] or common().intracranial_ml * float(np.linalg.det(to_subject.matrix))
    if maps.gyri:
        found = lampe_structures(labels, regions, maps.gyri, maps.gyrus_names, to_template, to_subject, cut)
        record["lampe"] = {name: None if math.isnan(value) else float(value) for name, value in found.items()}
    lesions = read_stored(files["lesions"]) if flair else None
    stem = brainstem(labels, regions, to_template)[0] if regions.named("brain_stem").any() else None
    picture = qc_overlay(
        t1,
        read_stored(files["masks"]),
        labels,
        regions,
        to_subject.matrix,
        flair,
        read_stored(files["parcels"]),
        lesions,
        stem,
    )
    with atomic(files["overlay"]) as partial:
        picture.save(partial, compress_level=2)
    verdict = judge(record["qc"], corrected="brain_mask" in record["inputs"])
    record["flags"] += verdict.flags
    record["qc"]["margin"] = verdict.margin
    if verdict.failure:  # the overlay stays, to show why
        record |= {"status": "failed", "step": "measure", "reason": verdict.failure}
