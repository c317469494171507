"""The tables that need no diagnosis, QC and volumes, and the images' metadata."""

from pathlib import Path

from neuroddx.io.files import remove
from neuroddx.io.tables import write_table
from neuroddx.pipeline import layout
from neuroddx.pipeline.bids_metadata import write_bids_metadata
from neuroddx.pipeline.cohort.context import Context


def run(root: Path) -> None:
    context = Context(root)
    write_bids_metadata(root, [scan.files for scan in context.scans])
    figures = list(dict.fromkeys(name for scan in context.scans for name in scan.record["qc"]))
    rows = (
        [
            *context.identity(scan),
            scan.status,
            scan.reason,
            *map(scan.record["qc"].get, figures),
            "; ".join(scan.record["notes"]),
        ]
        for scan in context.scans
    )
    write_table(root / layout.QC_TABLE, [*context.id_columns, "status", "reason", *figures, "notes"], rows)
    tables = {"volumes": (["icv_ml"], "{}_ml"), "lesions": ([], "lesion_{}_ml"), "lampe": (["icv_ml"], "{}")}
    for kind, (leading, heading) in tables.items():
        names, path = (
            next((list(scan.record[kind]) for scan in context.usable if kind in scan.record), []),
            root / "features" / f"{kind}.tsv",
        )
        if names or kind == "volumes":
            rows = (
                [*context.identity(s), *map(s.record.get, leading), *map(s.record.get(kind, {}).get, names)]
                for s in context.usable
            )
            write_table(path, [*context.id_columns, *leading, *map(heading.format, names)], rows)
        else:
            remove(path)
