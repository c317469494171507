"""Gather what a patient's page shows, and write it."""

from neuroddx.io.files import write_text
from neuroddx.io.images import read_stored
from neuroddx.pipeline.cohort.context import Context, Scan
from neuroddx.pipeline.scan.stored import brain_only, read_alignment
from neuroddx.report.anatomy import Anatomy
from neuroddx.report.person.page import Diagnosis, patient_page


def write_patient_page(context: Context, scan: Scan, diagnosis: Diagnosis | None) -> None:
    files, anatomy = scan.files, None
    if diagnosis:
        maps, labels = context.maps, read_stored(files["labels"])
        anatomy = Anatomy(
            t1=brain_only(files),
            labels={"t1": labels.like(maps.regions.encode(labels.data)), "flair": read_stored(files["parcels"])},
            names={"t1": maps.regions.names, "flair": maps.parcels.names},
            template_to_subject=read_alignment(files, scan.record).template_to_subject.matrix,
        )
    overlay = files["overlay"] if files["overlay"].exists() else None
    simulated = "simulate" in context.settings
    write_text(
        files["page"], patient_page(scan.name, scan.row, scan.record, overlay, anatomy, diagnosis, simulated=simulated)
    )
