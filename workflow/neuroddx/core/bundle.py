"""Where the workflow's own files are: beside the library in a clone, and inside it once installed."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle" / "Snakefile").exists() else _PACKAGE.parents[1]
