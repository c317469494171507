"""The `neuroddx` command. Imports are lazy, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from neuroddx import __version__
from neuroddx.errors import InputError
lazy from neuroddx import api
lazy from neuroddx.atlases import packs
lazy from neuroddx.atlases.audit import audit_library
lazy from neuroddx.atlases.cache import settle_cache
lazy from neuroddx.atlases.packs import TERMS, is_fetched, pack_folder
lazy from neuroddx.cli import workflow
lazy from neuroddx.cli.init import write_config
lazy from neuroddx.cli.workflow import check_config, run_workflow
lazy from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY
lazy from neuroddx.core.parallel import available_cores, limit_threads

app = typer.Typer(
    help="From T1 and FLAIR scans to a differential diagnosis of dementia. For research use only.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
atlases = typer.Typer(help="List, download and check atlas libraries.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(atlases, name="atlases")

PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
Cores = Annotated[int | None, typer.Option("--cores", "-c", min=1, help="Cores to use; all by default.")]
Out = Annotated[Path, typer.Option(help="The output folder.")]
Profile = Annotated[str | None, typer.Option(help="slurm, cluster-generic or a Snakemake profile folder.")]
Library = Annotated[str | None, typer.Option(help="neuromorphometrics30, builtin or a folder.")]
Orientation = Annotated[str | None, typer.Option(help="The voxel axes, such as LAS, of files that record none.")]


def _version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


def _start(cores: int | None, out: Path | None = None) -> None:
    """Threads and caches must be settled before NumPy and numba are imported."""
    limit_threads(cores or available_cores())
    settle_cache(out and out / ".cache")


@app.command(context_settings=PASS_ON)
def demo(context: typer.Context, folder: Path, cores: Cores = None, profile: Profile = None) -> None:
    """Simulate a small cohort and run everything on it. Needs no network."""
    workflow.run_workflow(workflow.demo_config(folder), cores, profile, context.args)


@app.command()
def init(
    folder: Path,
    subjects: Annotated[Path | None, typer.Option(help="A subject table.")] = None,
    bids: Annotated[Path | None, typer.Option(help="A BIDS folder.")] = None,
) -> None:
    """Write FOLDER/config.yaml for a cohort."""
    path = write_config(folder, subjects, bids)
    print(f"Wrote {path}. Read it, then: neuroddx run {path}")


@app.command()
def check(config: Path) -> None:
    """List every problem in the config, the subject table and the scans' headers."""
    plan, scan_problems = check_config(config)
    for remark in plan.remarks:
        print(remark)
    if scan_problems:
        raise InputError("\n".join(scan_problems))
    print(f"No problems in {len(plan.jobs)} scans.")


@app.command(context_settings=PASS_ON)
def run(context: typer.Context, config: Path, cores: Cores = None, profile: Profile = None) -> None:
    """Check a cohort and run it. Other flags go to Snakemake."""
    run_workflow(config, cores, profile, context.args)


@app.command()
def segment(
    t1: Path,
    out: Out,
    flair: Annotated[Path | None, typer.Option(help="The same person's FLAIR.")] = None,
    id: Annotated[str | None, typer.Option(help="The participant; by default from the T1's name.")] = None,
    library: Library = None,
    brain_mask: Annotated[Path | None, typer.Option(help="A corrected mask, used as given.")] = None,
    resolution_mm: Annotated[float | None, typer.Option(help="The working voxel size; 1 by default.")] = None,
    lampe: Annotated[bool, typer.Option("--lampe", help="Also measure Lampe's structures.")] = False,
    orientation: Orientation = None,
    cores: Cores = None,
) -> None:
    """Segment one scan."""
    _start(cores, out)

    settings = {
        "atlas": {"library": library, "lampe": lampe},
        "imaging": {"resolution_mm": resolution_mm, "orientation": orientation},
    }
    scan = api.segment(t1, out, flair=flair, brain_mask=brain_mask, participant_id=id, settings=settings)
    if not scan.usable:
        raise InputError(f"{scan.name} failed: {scan.reason}")
    print(f"{scan.name}: {scan.status}{': ' * bool(scan.reason)}{scan.reason}. See {scan.files['page']}")


@app.command()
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
    _start(cores, out)

    evaluation: dict[str, Any] = {"classifiers": classifiers} | dict(one.partition("=")[::2] for one in setting or ())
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


@app.command(context_settings=PASS_ON)
def predict(
    context: typer.Context,
    model: Path,
    subjects: Annotated[Path, typer.Option(help="A subject table; it needs no label.")],
    out: Out,
    library: Library = None,
    orientation: Orientation = None,
    cores: Cores = None,
    profile: Profile = None,
) -> None:
    """Read new patients with a saved model."""
    values = {
        "model": model,
        "subjects": subjects,
        "output": out,
        "atlas": {"library": library},
        "imaging": {"orientation": orientation},
    }
    workflow.run_workflow(workflow.predict_config(values), cores, profile, context.args)


@atlases.command("list")
def list_atlases() -> None:
    """Show the packs, their terms and whether they are here."""
    print(
        "builtin (installed)\n  The MNI152 template with Neuromorphometrics labels. CC BY-NC: non-commercial use only."
    )
    for pack, terms in TERMS.items():
        print(f"{pack} ({f'in {pack_folder(pack)}' if is_fetched(pack) else 'not fetched'})\n  {terms}")


@atlases.command()
def fetch(
    name: str,
    to: Annotated[Path | None, typer.Option(help="Fill this mirror folder, for a machine with no network.")] = None,
) -> None:
    """Download a pack, and with the default library its white-matter parcels."""
    for pack in {DEFAULT_LIBRARY: [DEFAULT_LIBRARY, "eve"], BUILTIN_LIBRARY: []}.get(name, [name]):
        print(f"{pack} is in {packs.fetch(pack, to and to / pack)}")


@atlases.command("check")
def check_atlases(folder: Path) -> None:
    """Check a library of your own."""
    _start(None)

    print(audit_library(folder))


def _spread(arguments: list[str]) -> list[str]:
    """Let `--features a b` mean `--features a --features b`."""
    result, option = [], None
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        option = argument if argument.startswith("-") else option
        result += (
            [option, argument]
            if option in ("--features", "--exclude") and option not in (argument, previous)
            else [argument]
        )
    return result


def main() -> None:
    try:
        app(_spread(sys.argv[1:]))
    except (InputError, OSError) as error:
        lines = str(error).splitlines()
        print("\n".join(f"error: {line}" for line in lines), file=sys.stderr)
        sys.exit(1)
