"""Leave out what the scan does not cover, measure Lampe's structures, judge quality and draw the overlay."""

import math

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.maps import Maps
from neuroddx.atlases.prepared import load_prepared
from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.measure.coverage import cut_regions, uncovered_shares
from neuroddx.imaging.measure.lampe import brainstem, lampe_structures
from neuroddx.imaging.quality.limits import check_limits
from neuroddx.imaging.registration.template import Alignment
from neuroddx.imaging.resampling import resample
from neuroddx.io.files import atomic
from neuroddx.io.images import read_stored
from neuroddx.io.records import ScanRecord
from neuroddx.pipeline.jobs import MapsJob
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import read_alignment, read_intensities, read_region_codes
from neuroddx.report.qc.overlay import qc_overlay

MOST_UNCOVERED = 0.1  # of a subregion or of all white matter, if its lesions are to be counted; chosen by hand
MOST_REGIONS_NAMED = 3
FAST_PNG = 2  # zlib's level


def _leave_out_cut_regions(
    t1: Image, labels: Image, maps: Maps, template_to_subject: Warp, record: ScanRecord
) -> Array:
    """For each region code, whether the T1's field of view cuts it."""
    field_of_view = t1.like(np.ones(t1.data.shape, bool))
    shares = uncovered_shares(field_of_view, maps.graded["t1"], maps.labels.grid, template_to_subject)
    cut = cut_regions(resample(labels, t1.grid), np.array([0, *shares.values()]))
    names = [name for name, is_cut in zip(maps.regions.names, cut[1:], strict=True) if is_cut]
    record.absent["t1"] = names
    if names:
        listed = ", ".join(names[:MOST_REGIONS_NAMED])
        if len(names) > MOST_REGIONS_NAMED:
            listed += ", ..."
        record.flags.append(f"the field of view cuts {len(names)} regions, which are left missing ({listed})")
        record.volumes |= dict.fromkeys(names)
        if names != ["brain_stem"]:  # its lower end lies outside the skull
            record.icv_ml = None
    return cut


def _leave_out_flair_gaps(flair: Image, maps: Maps, template_to_subject: Warp, record: ScanRecord) -> None:
    subregions = maps.graded["flair"]
    shares = uncovered_shares(flair.like(flair.data > 0), subregions, maps.labels.grid, template_to_subject)
    gaps = [name for name, share in shares.items() if share > MOST_UNCOVERED]
    record.absent["flair"] = gaps
    record.lesions |= dict.fromkeys(gaps)
    if np.average(list(shares.values()), weights=[len(voxels) for voxels in subregions.values()]) > MOST_UNCOVERED:
        record.lesions["total"] = None
    if gaps:
        record.notes.append(f"FLAIR does not cover {len(gaps)} of the white-matter subregions")


def _write_overlay(
    files: ScanFiles, t1: Image, flair: Image | None, labels: Image, maps: Maps, alignment: Alignment
) -> None:
    stem = None
    if maps.regions.named("brain_stem").any():
        stem, _ = brainstem(labels, maps.regions, alignment.subject_to_template)
    picture = qc_overlay(
        t1,
        read_stored(files["masks"]),
        labels,
        maps.regions,
        alignment.template_to_subject.matrix,
        flair,
        read_stored(files["parcels"]),
        read_stored(files["lesions"]) if flair else None,
        stem,
    )
    with atomic(files["overlay"]) as partial:
        picture.save(partial, compress_level=FAST_PNG)


def run(files: ScanFiles, job: MapsJob, record: ScanRecord) -> None:
    maps: Maps = load_prepared(job.maps)
    alignment = read_alignment(files, record)
    template_to_subject = alignment.template_to_subject
    t1 = read_intensities(files, "t1")
    labels = read_region_codes(files, maps.regions)
    cut = _leave_out_cut_regions(t1, labels, maps, template_to_subject, record)
    if record.has_file("flair"):
        flair = read_intensities(files, "flair")
        _leave_out_flair_gaps(flair, maps, template_to_subject, record)
    else:
        flair = None
        record.absent["flair"] = list(maps.parcels.names)

    record.head_ml = record.icv_ml or common().intracranial_ml * float(np.linalg.det(template_to_subject.matrix))
    if maps.gyri:
        structures = lampe_structures(
            labels, maps.regions, maps.gyri, maps.gyrus_names, alignment.subject_to_template, template_to_subject, cut
        )
        record.lampe = {name: None if math.isnan(size) else float(size) for name, size in structures.items()}
    _write_overlay(files, t1, flair, labels, maps, alignment)

    verdict = check_limits(record.qc, corrected="brain_mask" in record.inputs)
    record.flags += verdict.flags
    record.qc["margin"] = verdict.margin
    if verdict.failure:  # not raised, so that the overlay stays to show why
        record.fail("measure", verdict.failure)
