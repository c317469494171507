"""Write the tables that need no diagnosis, and make the scans' folders a valid BIDS derivative."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from neuroddx.io.files import remove, write_json, write_text
from neuroddx.io.tables import write_table
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.study_folder import Scan, StudyFolder

NOT_BIDS = """\
/evaluation
/features
/logs
/model
/model-shareable
/outdated
/provenance
/qc
/simulated
/work
/predictions.tsv
*.html
figures
*_xfm.*
"""
WORKING_GRID = {"Resolution": "Cubic voxels along the input's axes, cropped to the head; each header has their size."}
CORRECTED = {"SkullStripped": False, "Description": "N4-corrected, and scaled so that bright tissue is near one."}
NORMALISED = {"SkullStripped": True, "Description": "Registered, and normalised by Nyul's landmarks."}
# Every scan inherits these from the top folder. Each is keyed by one of the images that it describes.
SIDECARS = {
    "t1": ("desc-preproc_T1w.json", CORRECTED | WORKING_GRID),
    "flair": ("desc-preproc_FLAIR.json", CORRECTED | WORKING_GRID),
    "mni_t1": ("desc-nyul_T1w.json", NORMALISED),
    "mni_flair": ("desc-nyul_FLAIR.json", NORMALISED),
    "masks": ("res-work_dseg.json", WORKING_GRID),
    "lesions": ("res-work_mask.json", WORKING_GRID | {"Type": "Lesion"}),
}


def _remove_placeholders(scan: Scan) -> None:
    """The empty files that stood in for the outputs that a step did not make; see `runner.supervisor`."""
    for name in layout.SCAN_OUTPUTS:
        path = scan.files[name]
        if path.exists() and path.stat().st_size == 0:
            path.unlink()


def _write_bids_metadata(folder: StudyFolder) -> None:
    write_text(folder.root / ".bidsignore", NOT_BIDS)
    for image, (name, metadata) in SIDECARS.items():
        if any(scan.files[image].exists() for scan in folder.scans):
            write_json(folder.root / name, metadata)
        else:
            remove(folder.root / name)  # BIDS forbids a sidecar with no image


def _write_qc(folder: StudyFolder) -> None:
    figures = list(dict.fromkeys(name for scan in folder.scans for name in scan.record.qc))
    rows = []
    for scan in folder.scans:
        values = [scan.record.qc.get(name) for name in figures]
        rows.append([*folder.id_cells(scan), scan.status, scan.reason, *values, "; ".join(scan.record.notes)])
    write_table(folder.root / layout.QC_TABLE, [*folder.id_columns, "status", "reason", *figures, "notes"], rows)


def _write_measurements(folder: StudyFolder, name: str, by_scan: Sequence[Mapping[str, float | None]]) -> None:
    """`by_scan` has each usable scan's values, by heading."""
    headings = list(dict.fromkeys(heading for values in by_scan for heading in values))
    rows = []
    for scan, values in zip(folder.usable, by_scan, strict=True):
        rows.append([*folder.id_cells(scan), *(values.get(heading) for heading in headings)])
    write_table(folder.root / name, [*folder.id_columns, *headings], rows)


def run(root: Path) -> None:
    folder = StudyFolder(root)
    for scan in folder.scans:
        _remove_placeholders(scan)
    _write_bids_metadata(folder)
    _write_qc(folder)

    records = [scan.record for scan in folder.usable]
    volumes, lesions, lampe = [], [], []
    for record in records:
        volumes.append({"icv_ml": record.icv_ml} | {f"{region}_ml": ml for region, ml in record.volumes.items()})
        lesions.append({f"lesion_{region}_ml": ml for region, ml in record.lesions.items()})
        lampe.append({"icv_ml": record.icv_ml} | record.lampe)
    _write_measurements(folder, layout.VOLUMES, volumes)
    if any(scan.record.jobs["conform"]["flair"] for scan in folder.scans if not scan.row.exclude):
        _write_measurements(folder, layout.LESIONS, lesions)
    else:
        remove(root / layout.LESIONS)
    if folder.settings.atlases.lampe:
        _write_measurements(folder, layout.LAMPE, lampe)
    else:
        remove(root / layout.LAMPE)
