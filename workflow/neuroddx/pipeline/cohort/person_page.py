"""Gather what one person's page shows, and write it."""

from neuroddx.io.files import write_text
from neuroddx.io.images import read_stored
from neuroddx.pipeline.cohort.study_folder import Scan, StudyFolder
from neuroddx.pipeline.scan.stored import read_alignment, read_brain, read_region_codes
from neuroddx.report.anatomy import Anatomy
from neuroddx.report.person.page import Diagnosis, person_page


def _anatomy(folder: StudyFolder, scan: Scan) -> Anatomy:
    maps, files = folder.maps, scan.files
    return Anatomy(
        t1=read_brain(files),
        labels={"t1": read_region_codes(files, maps.regions), "flair": read_stored(files["parcels"])},
        names={"t1": maps.regions.names, "flair": maps.parcels.names},
        template_to_subject=read_alignment(files, scan.record).template_to_subject.matrix,
    )


def write_person_page(folder: StudyFolder, scan: Scan, diagnosis: Diagnosis | None) -> None:
    anatomy = _anatomy(folder, scan) if diagnosis else None
    simulated = folder.settings.simulate is not None
    page = person_page(scan.row, scan.record, scan.overlay, anatomy, diagnosis, simulated=simulated)
    write_text(scan.files["page"], page)
