"""The Python interface. docs/python.md has examples."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from neuroddx.config.load import Config, from_values, resolve
from neuroddx.config.subjects import scan_key
lazy from neuroddx.evaluation.results import Results
lazy from neuroddx.pipeline.cohort.context import Scan
lazy from neuroddx.pipeline.compare import compare as compare_table
lazy from neuroddx.pipeline.segment import segment as segment_scan
lazy from neuroddx.pipeline.table_study import Columns

type Where = str | Path


def _config(values: Mapping[str, Any]) -> Config:
    return resolve([from_values(values, Path.cwd())], Path.cwd())


def segment(
    t1: Where, out: Where, *, flair: Where | None = None, brain_mask: Where | None = None,
    participant_id: str | None = None, settings: Mapping[str, Any] | None = None, cores: int | None = None,
) -> Scan:  # fmt: skip
    """Segment one scan into `out`. `settings` takes the config's `atlas` and `imaging` sections."""

    stem = re.sub(r"(_T1w?)?(\.(nii|hdr|img|mgz|mgh|gz))*$", "", Path(t1).absolute().name, flags=re.IGNORECASE)
    name = participant_id or re.sub(r"^(sub-[^_]+)_.*", r"\1", stem) or "scan"
    session = "" if participant_id else "".join(re.findall(r"^sub-[^_]+_(ses-[^_]+)", stem))
    paths = {"t1": t1, "flair": flair, "brain_mask": brain_mask}
    row = {"participant_id": name, "key": scan_key(name, session), "label": "", "cognitive": {}}
    row |= {column: str(Path(path).absolute()) for column, path in paths.items() if path}
    row |= {"session": session} if session else {}
    return segment_scan(_config({**(settings or {}), "output": out}), row, cores)


def compare(
    table: Where, label: str, out: Where, *, id: str | None = None, features: Sequence[str] = (),
    exclude: Sequence[str] = (), scanner: str | None = None, protocol: str | None = None,
    evaluation: Mapping[str, Any] | None = None, cores: int | None = None,
) -> Results:  # fmt: skip
    """Compare classifiers on a table. `evaluation` takes that section of the config."""

    values = {
        "label": label,
        "output": out,
        "protocol": protocol,
        "evaluation": ({"scanner_regression": "scanner"} if scanner else {}) | dict(evaluation or {}),
    }
    return compare_table(Path(table), _config(values), Columns(id, list(features), list(exclude), scanner), cores)
