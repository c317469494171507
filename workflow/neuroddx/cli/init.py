"""`neuroddx init`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from neuroddx.errors import InputError
lazy from neuroddx.config.bids import bids_table
lazy from neuroddx.io.files import write_text
lazy from neuroddx.io.tables import Table, read_table
lazy from neuroddx.io.values import parse_categories

CONFIG = """\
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
USUAL_LABEL_HEADINGS = ("diagnosis", "dx", "group", "class", "label")
USUAL_CLASS_NAMES = {
    "control": ("smc", "scd", "control", "controls", "cn", "hc", "nc", "healthy"),
    "vascular": ("vad", "vascular"),
}


def _label_heading(table: Table) -> str:
    for heading in USUAL_LABEL_HEADINGS:
        position = table.find(heading)
        if position is not None:
            return table.columns[position]
    return USUAL_LABEL_HEADINGS[0]


def _classes_line(table: Table, label: str) -> str:
    roles = {}
    for role, usual_names in USUAL_CLASS_NAMES.items():
        for name in sorted(set(parse_categories(table.cells(table.find(label))))):
            if name.casefold() in usual_names:
                roles[role] = f"{role}: {name}"
    if not roles:
        return "# classes: {control: SMC, vascular: VaD}"
    return f"classes: {{{', '.join(roles.values())}}}"


def _quoted(text: str) -> str:
    """YAML reads any JSON string."""
    return json.dumps(text, ensure_ascii=False)


def init(
    folder: Path,
    subjects: Annotated[Path | None, typer.Option(help="A subject table.")] = None,
    bids: Annotated[Path | None, typer.Option(help="A BIDS folder.")] = None,
) -> None:
    """Write FOLDER/config.yaml for a cohort."""
    source, config = subjects or bids, folder / "config.yaml"
    if source is None or (subjects and bids):
        raise InputError("give either --subjects TABLE or --bids FOLDER")
    if config.exists():
        raise InputError(f"{config} already exists")
    table = read_table(source) if subjects else bids_table(source)[0]
    label = _label_heading(table)
    text = CONFIG.format(
        source="subjects" if subjects else "bids",
        path=_quoted(os.path.relpath(source.resolve(), folder.resolve())),
        label=_quoted(label),
        classes=_classes_line(table, label),
    )
    write_text(config, text)
    print(f"Wrote {config}. Read it, then: neuroddx run {config}")
