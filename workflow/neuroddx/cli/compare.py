"""`neuroddx compare`."""

from pathlib import Path
from typing import Annotated

import typer

from neuroddx.cli.options import Cores, Out, set_threads_and_cache
lazy from neuroddx import api


def compare(
    table: Path,
    label: Annotated[str, typer.Option(help="The column to predict.")],
    out: Out,
    id: Annotated[str | None, typer.Option(help="Rows with one value here stay in one fold.")] = None,
    features: Annotated[
        list[str] | None, typer.Option(help="Use only these columns; patterns such as 'left_*' work.")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave out these columns or patterns.")] = None,
    scanner: Annotated[str | None, typer.Option(help="Regress out this column's effect.")] = None,
    protocol: Annotated[str | None, typer.Option(help="quick, standard, tong2017 or lampe2022.")] = None,
    classifiers: Annotated[str | None, typer.Option(help="Such as ensemble,rusboost,svm.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", help="An evaluation setting, such as repeats=10.")
    ] = None,
    cores: Cores = None,
) -> None:
    """Compare classifiers on any table, with no images."""
    set_threads_and_cache(cores, out)
    evaluation = {"classifiers": classifiers}
    for assignment in setting or ():
        key, _, value = assignment.partition("=")
        evaluation[key] = value
    results = api.compare(
        table,
        label,
        out,
        id=id,
        features=features or (),
        exclude=exclude or (),
        scanner=scanner,
        protocol=protocol,
        evaluation=evaluation,
    )
    scores = results.tables["metrics"].query("metric == 'balanced_accuracy'")
    print("Balanced accuracy, with its 95 % interval:")
    print(scores[["classifier", "selection", "mean", "ci_low", "ci_high"]].to_string(index=False, float_format="%.3f"))
    print(f"See {out / 'report.html'}")
