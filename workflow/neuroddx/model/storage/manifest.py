"""The part of `model.json` that says which format a model has, and proves that its files are whole."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from neuroddx.errors import InputError
from neuroddx.io.files import read_json, sha256

FORMAT_VERSION = 3
CARD = "model.json"
PARAMETERS = "parameters.json"
ARRAYS = "parameters.npz"
GRADING = "grading.npz"
README = "README.md"
MODEL_FILES = (CARD, PARAMETERS, ARRAYS, README)  # which every model has


class Manifest(BaseModel):
    format_version: int = Field(ge=1, description="The version of this format.")
    id: str = Field(description="The SHA-256 of the rest of this file, as JSON with sorted keys, ASCII and no spaces.")
    files: dict[str, str] = Field(default={}, description="The SHA-256 of each other file that a prediction reads.")


@contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a model is read into one clear refusal."""
    try:
        yield
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ".".join(map(str, error["loc"]))
        raise InputError(f"the model in {folder} is incomplete or damaged: {place}: {error['msg']}") from None
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"the model in {folder} is incomplete or damaged: {error}") from None


def card_checksum(card: dict[str, Any]) -> str:
    rest = {key: value for key, value in card.items() if key != "id"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def read_model_json(folder: Path) -> tuple[Manifest, dict[str, Any]]:
    """The manifest, and the whole of `model.json` as it stands."""
    if not (folder / CARD).is_file():
        hint = f"; did you mean {folder / 'model'}?" if (folder / "model" / CARD).exists() else ""
        raise InputError(f"{folder} is not a model folder: it has no {CARD}{hint}")
    with refusing_damage(folder):
        card = read_json(folder / CARD)
        version = int(card["format_version"])
        if version > FORMAT_VERSION:
            raise InputError(
                f"the model has format {version}, and this neuroddx reads up to {FORMAT_VERSION}; upgrade neuroddx"
            )
        manifest = Manifest.model_validate(card)
        if version >= 3 and manifest.id != card_checksum(card):
            raise ValueError(f"{CARD} has been changed")
    return manifest, card


def check_file(folder: Path, manifest: Manifest, name: str) -> None:
    if sha256([folder / name]) != manifest.files[name]:
        raise ValueError(f"the checksum of {name} is wrong")
