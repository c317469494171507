"""A saved model's description, which says what it needs before any of it is loaded."""

from pathlib import Path
from typing import Any

from neuroddx.errors import InputError
from neuroddx.io.files import read_json

FORMAT_VERSION = 2  # adds a forest, and weights for each class, to format 1, which reads as it is
CARD = "model.json"


def read_card(folder: Path) -> dict[str, Any]:
    try:
        card: dict[str, Any] = read_json(folder / CARD)
        version = int(card["format_version"])
    except OSError, ValueError, KeyError, TypeError:
        hint = f"; did you mean {folder / 'model'}?" if (folder / "model" / CARD).exists() else ""
        raise InputError(f"{folder} is not a model folder: it has no readable {CARD}{hint}") from None
    if version > FORMAT_VERSION:
        raise InputError(f"the model has format {version}, and this neuroddx reads up to {FORMAT_VERSION}; upgrade it")
    return card
