"""What the cohort's page says about the quality of its scans."""

from dataclasses import dataclass

import pandas as pd

from neuroddx.report.pages import jpeg_uri

GALLERY_SCANS = 24
GALLERY_WIDTH_PX = 1000


@dataclass(frozen=True)
class ScanProblem:
    name: str
    label: str
    reason: str


@dataclass(frozen=True)
class GalleryScan:
    name: str
    status: str
    reason: str
    margin: float | None  # its worst QC figure, scaled so that 1 is usual and 0 is the limit for a flag
    overlay_uri: str


@dataclass(frozen=True)
class Quality:
    scan_count: int
    failed: list[ScanProblem]
    flagged: list[ScanProblem]
    gallery: list[GalleryScan]


def _problems(scans: pd.DataFrame, status: str) -> list[ScanProblem]:
    return [ScanProblem(scan.name, scan.label, scan.reason) for scan in scans[scans["status"] == status].itertuples()]


def _gallery(scans: pd.DataFrame) -> list[GalleryScan]:
    """The worst scans that have an overlay: failed and flagged ones first, and each group by rising margin."""
    ranked = scans.dropna(subset="overlay").sort_values("margin", kind="stable")
    ranked = ranked.sort_values("status", key=lambda status: status == "ok", kind="stable")
    gallery = []
    for scan in ranked.head(GALLERY_SCANS).itertuples():
        overlay_uri = jpeg_uri(scan.overlay, GALLERY_WIDTH_PX)
        gallery.append(GalleryScan(scan.name, scan.status, scan.reason, scan.margin, overlay_uri))
    return gallery


def summarise_quality(scans: pd.DataFrame) -> Quality:
    """`scans` is as in `page.Imaging`."""
    return Quality(len(scans), _problems(scans, "failed"), _problems(scans, "flagged"), _gallery(scans))
