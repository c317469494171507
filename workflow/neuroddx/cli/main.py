"""Put the commands together, and turn an error into a message."""

import sys
from typing import Annotated

import typer

from neuroddx import __version__
from neuroddx.cli import atlases, check, compare, demo, init, predict, run, segment
from neuroddx.errors import InputError

PASS_OTHER_FLAGS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
OPTIONS_WITH_MANY_VALUES = ("--features", "--exclude")

app = typer.Typer(
    help="From T1 and FLAIR scans to a differential diagnosis of dementia. For research use only.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command(context_settings=PASS_OTHER_FLAGS_ON)(demo.demo)
app.command()(init.init)
app.command()(check.check)
app.command(context_settings=PASS_OTHER_FLAGS_ON)(run.run)
app.command()(segment.segment)
app.command()(compare.compare)
app.command(context_settings=PASS_OTHER_FLAGS_ON)(predict.predict)
app.add_typer(atlases.app, name="atlases")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _repeat_options(arguments: list[str]) -> list[str]:
    """Let `--features a b` mean `--features a --features b`, which is all that typer reads."""
    result: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("-"):
            option = argument
        elif option in OPTIONS_WITH_MANY_VALUES and result[-1] != option:
            result.append(option)
        result.append(argument)
    return result


def main() -> None:
    try:
        app(_repeat_options(sys.argv[1:]))
    except (InputError, OSError) as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        sys.exit(1)
