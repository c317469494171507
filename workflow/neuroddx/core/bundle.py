"""Where the workflow's own files are: inside the package once it is installed, and beside it in a clone."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "_bundle" if (PACKAGE / "_bundle" / "Snakefile").exists() else PACKAGE.parents[1]
