"""What BIDS asks of a derivative besides its images: their metadata, and a list of what BIDS has no name for."""

from collections.abc import Sequence
from pathlib import Path

from neuroddx.io.files import remove, write_json, write_text
from neuroddx.pipeline.layout import ScanFiles

NOT_BIDS = (
    "/evaluation", "/features", "/logs", "/model", "/model-shareable", "/outdated", "/provenance", "/qc",
    "/simulated", "/work", "/predictions.tsv", "*.html", "figures", "*_xfm.*",
)  # fmt: skip
_WORKING = {"Resolution": "Cubic voxels along the input's axes, cropped to the head; each header has their size."}
_CORRECTED = {"SkullStripped": False, "Description": "N4-corrected, and scaled so that bright tissue is near one."}
_NORMALISED = {"SkullStripped": True, "Description": "Registered, and normalised by Nyul's landmarks."}
# Every scan inherits these from the top folder. Each is keyed by one of the images that it describes.
_SIDECARS = {
    "t1": ("desc-preproc_T1w", _CORRECTED | _WORKING),
    "flair": ("desc-preproc_FLAIR", _CORRECTED | _WORKING),
    "mni_t1": ("desc-nyul_T1w", _NORMALISED),
    "mni_flair": ("desc-nyul_FLAIR", _NORMALISED),
    "masks": ("res-work_dseg", _WORKING),
    "lesions": ("res-work_mask", _WORKING | {"Type": "Lesion"}),
}


def write_bids_metadata(root: Path, scans: Sequence[ScanFiles]) -> None:
    write_text(root / ".bidsignore", "\n".join(NOT_BIDS) + "\n")
    for image, (name, metadata) in _SIDECARS.items():
        if any(files[image].exists() for files in scans):
            write_json(root / f"{name}.json", metadata)
        else:
            remove(root / f"{name}.json")  # BIDS forbids a sidecar with no image
