"""The script behind every rule: `main.py STEP THREADS LOG [ARGUMENT ...]`, run in the output folder."""

import importlib
import importlib.util
import socket
import sys
import traceback
from pathlib import Path

lazy from neuroddx.core.parallel import limit_threads

# Lazy, since the package can be found only after `_import_own_package`.
lazy from neuroddx.errors import InputError
lazy from neuroddx.pipeline.layout import SCAN_STEPS, WARM_SOCKET
lazy from neuroddx.pipeline.runner import warm
lazy from neuroddx.pipeline.runner.supervisor import supervise


def _import_own_package() -> None:
    """This very copy, even in a conda environment where neuroddx is not installed."""
    spec = importlib.util.spec_from_file_location("neuroddx", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules["neuroddx"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["neuroddx"])


def main(step: str, threads: str, log: str, *arguments: str) -> int:

    limit_threads(int(threads))
    if step in SCAN_STEPS:
        return supervise(step, Path(log), *arguments)
    try:
        importlib.import_module(f"neuroddx.pipeline.cohort.{step}").run(Path(), *arguments)
    except Exception as error:
        print(
            f"{step}: {error if isinstance(error, InputError | OSError) else traceback.format_exc()}", file=sys.stderr
        )
        Path(log).write_text(traceback.format_exc(), encoding="utf-8")
        return 1
    Path(log).write_text(f"{step} finished\n")
    return 0


def _start(arguments: list[str]) -> int:

    if arguments[0] == "serve":
        limit_threads(1)
        warm.serve(socket.socket(fileno=int(arguments[1])), main)
        return 0
    status = warm.delegate(WARM_SOCKET, arguments)
    return main(*arguments) if status is None else status


if __name__ == "__main__":
    _import_own_package()
    sys.exit(_start(sys.argv[1:]))
