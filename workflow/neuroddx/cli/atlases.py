"""`neuroddx atlases`."""

from pathlib import Path
from typing import Annotated

import typer

from neuroddx.cli.options import set_threads_and_cache
lazy from neuroddx.atlases import packs
lazy from neuroddx.atlases.audit import audit_library
lazy from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY

app = typer.Typer(help="List, download and check atlas libraries.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_packs() -> None:
    """Show the packs, their terms and whether they are here."""
    print("builtin (installed)")
    print("  The MNI152 template with Neuromorphometrics labels. CC BY-NC: non-commercial use only.")
    for pack, terms in packs.TERMS.items():
        place = f"in {packs.pack_folder(pack)}" if packs.is_fetched(pack) else "not fetched"
        print(f"{pack} ({place})\n  {terms}")


@app.command()
def fetch(
    name: str,
    to: Annotated[Path | None, typer.Option(help="Fill this mirror folder, for a machine with no network.")] = None,
) -> None:
    """Download a pack, and with the default library its white-matter parcels."""
    if name == BUILTIN_LIBRARY:
        return
    wanted = [name, "eve"] if name == DEFAULT_LIBRARY else [name]
    for pack in wanted:
        print(f"{pack} is in {packs.fetch(pack, to / pack if to else None)}")


@app.command()
def check(folder: Path) -> None:
    """Check a library of your own."""
    set_threads_and_cache(None)
    print(audit_library(folder))
