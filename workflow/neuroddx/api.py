"""The Python interface: one scan, or one table. Whole cohorts go through Snakemake."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuroddx.config.load import layer_from_values, resolve
from neuroddx.config.rows import SubjectRow, scan_key
from neuroddx.config.settings import Settings
lazy from neuroddx.evaluation.results import Results
lazy from neuroddx.pipeline.direct.compare import compare_table
lazy from neuroddx.pipeline.direct.segment import segment_scan
lazy from neuroddx.pipeline.direct.table_study import Columns
lazy from neuroddx.pipeline.layout import ScanFiles

IMAGE_ENDING = re.compile(r"(_T1w?)?(\.(nii|hdr|img|mgz|mgh|gz))*$", re.IGNORECASE)
BIDS_NAME = re.compile(r"(?P<subject>sub-[^_]+)_(?P<session>ses-[^_]+)?")


@dataclass(frozen=True)
class SegmentedScan:
    """What `segment` found.

    Attributes
    ----------
    name : str
        The participant, with the session if there is one.
    status : {"ok", "flagged", "failed"}
        A flagged scan has its measurements, and should be looked at. Those of a failed one must not be used.
    reason : str
        Why it was flagged or failed.
    record : dict
        The scan's last record, as in `provenance/records`. ``record["volumes"]`` has each region's volume in ml, or
        None for one that the scan does not cover. ``record["qc"]`` has the QC figures, ``record["icv_ml"]`` the
        intracranial volume, and with a FLAIR ``record["lesions"]`` the lesion volumes.
    files : ScanFiles
        Each output's path by name, such as ``files["dseg"]``, ``files["brain_mask"]`` and ``files["page"]``.
    """

    name: str
    status: str
    reason: str
    record: dict[str, Any]
    files: ScanFiles


def _settings(values: Mapping[str, Any]) -> Settings:
    return resolve([layer_from_values(values, Path.cwd())], Path.cwd())


def _identity_from_name(t1: Path) -> tuple[str, str | None]:
    """The participant and the session."""
    stem = IMAGE_ENDING.sub("", t1.name)
    bids = BIDS_NAME.match(stem)
    if bids:
        return bids["subject"], bids["session"]
    return stem or "scan", None


def segment(
    t1: str | Path,
    out: str | Path,
    *,
    flair: str | Path | None = None,
    brain_mask: str | Path | None = None,
    participant_id: str | None = None,
    settings: Mapping[str, Any] | None = None,
    cores: int | None = None,
) -> SegmentedScan:
    """Segment one scan, and write its images, tables and page.

    Parameters
    ----------
    t1 : str or Path
        A T1-weighted image, or a folder with one DICOM series.
    out : str or Path
        The output folder. Scans that were segmented into it earlier, with the same atlases, stay in its tables.
    flair : str or Path, optional
        The same person's FLAIR, for white-matter lesions.
    brain_mask : str or Path, optional
        A corrected brain mask, which is used as given.
    participant_id : str, optional
        By default, it comes from the T1's name.
    settings : mapping, optional
        The config's `atlas` and `imaging` sections.
    cores : int, optional
        All by default. Results do not depend on it.

    Returns
    -------
    SegmentedScan
        Its `status` is "failed" if the scan could not be read or segmented.

    Raises
    ------
    neuroddx.errors.InputError
        If a setting is wrong, or the output folder cannot be used.

    Examples
    --------
    >>> scan = segment("sub-01_T1w.nii.gz", "one", settings={"atlas": {"library": "builtin"}})  # doctest: +SKIP
    >>> scan.status, scan.record["volumes"]["left_hippocampus"]  # doctest: +SKIP
    """
    t1 = Path(t1).absolute()
    name, session = (participant_id, None) if participant_id else _identity_from_name(t1)
    row = SubjectRow(
        participant_id=name,
        session=session,
        key=scan_key(name, session),
        t1=t1,
        flair=Path(flair).absolute() if flair else None,
        brain_mask=Path(brain_mask).absolute() if brain_mask else None,
    )
    scan = segment_scan(_settings({**(settings or {}), "output": out}), row, cores)
    return SegmentedScan(row.name, scan.status, scan.reason, scan.record.as_dict(), scan.files)


def compare(
    table: str | Path,
    label: str,
    out: str | Path,
    *,
    id: str | None = None,
    features: Sequence[str] = (),
    exclude: Sequence[str] = (),
    scanner: str | None = None,
    protocol: str | None = None,
    evaluation: Mapping[str, Any] | None = None,
    cores: int | None = None,
) -> Results:
    """Compare classifiers on a table by cross-validation, and write the evaluation tables, figures and report.

    Parameters
    ----------
    table : str or Path
        An `.xlsx` file, or text with tabs, commas or semicolons.
    label : str
        The column to predict.
    out : str or Path
        The output folder.
    id : str, optional
        Rows with one value in this column stay in one fold. A column with a usual ID heading is found without it.
    features : sequence of str, optional
        Names or patterns, such as ``"left_*"``, of the only columns to use. By default, every other column is used.
    exclude : sequence of str, optional
        Names or patterns of columns to leave out.
    scanner : str, optional
        A column whose effect is regressed out inside each fold.
    protocol : {"standard", "quick", "tong2017", "lampe2022"}, optional
        A named set of evaluation settings; "standard" by default.
    evaluation : mapping, optional
        The config's `evaluation` section, which overrides the protocol.
    cores : int, optional
        All by default. Results do not depend on it.

    Returns
    -------
    Results
        Its `tables` holds each table of `evaluation/` as a data frame, by name.

    Raises
    ------
    neuroddx.errors.InputError
        If the table or a setting is wrong, or the output folder cannot be used.

    Examples
    --------
    >>> results = compare("aseg.tsv", "diagnosis", "scores", protocol="quick")  # doctest: +SKIP
    >>> results.tables["metrics"].query("metric == 'balanced_accuracy'")  # doctest: +SKIP
    """
    evaluation = dict(evaluation or {})
    if scanner:
        evaluation.setdefault("scanner_regression", "scanner")  # whatever the protocol says
    settings = _settings({"label": label, "output": out, "protocol": protocol, "evaluation": evaluation})
    return compare_table(Path(table), settings, Columns(id, list(features), list(exclude), scanner), cores)
