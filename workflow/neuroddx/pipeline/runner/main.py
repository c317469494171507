"""The script behind every rule: `NEURODDX_THREADS=N main.py ROOT PACKAGE.RULE [ARGUMENT ...] LOG`.

ROOT is the output folder. The rule is the function `run` in that module of `neuroddx.pipeline`.
"""

import importlib
import importlib.util
import os
import socket
import sys
import traceback
from pathlib import Path

# Lazy, since the package can be found only after `_import_own_package`.
lazy from neuroddx.core.parallel import limit_threads
lazy from neuroddx.errors import InputError
lazy from neuroddx.pipeline.runner import warm
lazy from neuroddx.pipeline.runner.supervisor import supervise


def _import_own_package() -> None:
    """This very copy, even in a conda environment where neuroddx is not installed."""
    spec = importlib.util.spec_from_file_location("neuroddx", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules["neuroddx"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["neuroddx"])


def run_rule(threads: str, root: str, rule: str, *rest: str) -> int:
    """The exit status."""
    *arguments, log = rest
    limit_threads(int(threads))
    package, name = rule.split(".")
    if package == "scan":
        return supervise(Path(root), name, Path(log), *arguments)
    try:
        importlib.import_module(f"neuroddx.pipeline.{rule}").run(Path(root), *arguments)
    except Exception as error:
        cause = error if isinstance(error, InputError | OSError) else traceback.format_exc()
        print(f"{name}: {cause}", file=sys.stderr)
        Path(log).write_text(traceback.format_exc(), encoding="utf-8")
        return 1
    Path(log).write_text(f"{name} finished\n", encoding="utf-8")
    return 0


def main(arguments: list[str]) -> int:
    if arguments[0] == warm.SERVE:
        limit_threads(1)
        warm.serve(socket.socket(fileno=int(arguments[1])), run_rule)
        return 0
    arguments = [os.environ["NEURODDX_THREADS"], *arguments]
    status = warm.delegate(arguments)
    if status is None:
        return run_rule(*arguments)
    return status


if __name__ == "__main__":
    _import_own_package()
    sys.exit(main(sys.argv[1:]))
