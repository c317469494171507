"""Write a first config for a cohort."""

import json
import os
from pathlib import Path

from neuroddx.config.bids import bids_table
from neuroddx.errors import InputError
from neuroddx.io.files import write_text
from neuroddx.io.tables import read_table
from neuroddx.io.values import categories

TEXT = """\
# Paths are relative to this file. `neuroddx check config.yaml` lists any problem.
{source}: {path}
output: results
label: {label}  # the column to predict
{classes}  # the control class gives centiles; the vascular one is graded on FLAIR
protocol: standard  # or quick, tong2017, lampe2022
atlas:
  library: neuromorphometrics30  # non-commercial, downloaded once; or builtin, or a folder
imaging:
  resolution_mm: 1
"""
USUAL = {"control": ("smc", "scd", "control", "controls", "cn", "hc", "nc", "healthy"), "vascular": ("vad", "vascular")}


def write_config(folder: Path, subjects: Path | None, bids: Path | None) -> Path:
    source, path = subjects or bids, folder / "config.yaml"
    if source is None or (subjects and bids):
        raise InputError("give either --subjects TABLE or --bids FOLDER")
    if path.exists():
        raise InputError(f"{path} already exists")
    table = read_table(source) if subjects else bids_table(source)[0]
    column = next(
        (found for name in ("diagnosis", "dx", "group", "class", "label") if (found := table.find(name)) is not None),
        None,
    )
    names = set(categories(table.cells(column)))
    roles = {role: name for role, usual in USUAL.items() for name in sorted(names) if name.casefold() in usual}
    write_text(
        path,
        TEXT.format(
            source="subjects" if subjects else "bids",
            path=json.dumps(os.path.relpath(source.resolve(), folder.resolve()), ensure_ascii=False),
            label=json.dumps("diagnosis" if column is None else table.columns[column], ensure_ascii=False),
            classes=f"classes: {{{', '.join(f'{role}: {name}' for role, name in roles.items())}}}"
            if roles
            else "# classes: {control: SMC, vascular: VaD}",
        ),
    )
    return path
