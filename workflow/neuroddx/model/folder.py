"""A model on disk: JSON and plain arrays, none of it pickled."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.errors import InputError
from neuroddx.features.cohort import Grams
from neuroddx.features.gram import inner_products
from neuroddx.io.files import atomic, read_json, sha256, write_json, write_text
from neuroddx.model.card import CARD, FORMAT_VERSION, read_card
from neuroddx.model.model import Model
from neuroddx.model.persistence import decode, encode

PARTS = ("parameters.json", "parameters.npz")


def save_model(
    folder: Path, model: Model, card: dict[str, Any], text: str, library: Callable[[int], tuple[Array, Array]] | None
) -> None:
    """`library` gives each region's vectors and Gram matrix, in the order of the model's reference rows."""
    arrays: dict[str, Any] = {}
    with atomic(folder) as partial:
        write_json(partial / PARTS[0], encode(model, arrays))
        np.savez_compressed(partial / PARTS[1], **arrays)
        if library:
            (partial / "grading").mkdir()
            for region in range(len(model.regions)):
                vectors, gram = library(region)
                np.savez(partial / "grading" / f"{region}.npz", vectors=vectors, gram=gram)
        write_text(partial / "README.md", text)
        write_json(
            partial / CARD, {"format_version": FORMAT_VERSION, "id": sha256(partial / name for name in PARTS)} | card
        )


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"the model in {folder} is incomplete or damaged: {error}") from None


def load_model(folder: Path) -> Model:
    card = read_card(folder)
    with _reading(folder):
        if sha256(folder / name for name in PARTS) != card["id"]:
            raise ValueError("its checksum is wrong")
        with np.load(folder / PARTS[1], allow_pickle=False) as arrays:
            model: Model = decode(read_json(folder / PARTS[0]), dict(arrays))
    return model


def grams_with(folder: Path, patients: list[Array]) -> Grams:
    """Gram matrices of the model's reference scans followed by the patients, whose vectors are given by region."""

    def gram(region: int) -> Array:
        with _reading(folder), np.load(folder / "grading" / f"{region}.npz", allow_pickle=False) as stored:
            across, own = inner_products(patients[region], stored["vectors"]), inner_products(patients[region])
            return np.block([[stored["gram"], across.T], [across, own]])

    return gram
