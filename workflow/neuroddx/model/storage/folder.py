"""Save a model as a folder, and open one of any format."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.io.files import atomic, read_json, sha256, write_json, write_text
from neuroddx.model.model import Model
from neuroddx.model.storage.card import ModelCard
from neuroddx.model.storage.conversion import from_parameters, to_parameters
from neuroddx.model.storage.manifest import (
    ARRAYS,
    CARD,
    FORMAT_VERSION,
    GRADING,
    PARAMETERS,
    README,
    Manifest,
    card_checksum,
    check_file,
    read_model_json,
    refusing_damage,
)
from neuroddx.model.storage.migrations import upgrade_parameters
from neuroddx.model.storage.parameters import Parameters
from neuroddx.model.storage.reference import ReferenceRegion, StoredReference, write_reference


@dataclass(frozen=True)
class StoredModel:
    model: Model
    reference: StoredReference


def _name_arrays(tree: Any, path: str, arrays: dict[str, Array]) -> Any:
    """The tree with each array replaced by its path, under which it is added to `arrays`."""
    if isinstance(tree, np.ndarray):
        arrays[path] = tree
        return path
    if isinstance(tree, dict):
        return {key: _name_arrays(item, f"{path}.{key}".lstrip("."), arrays) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_name_arrays(item, f"{path}.{position}", arrays) for position, item in enumerate(tree)]
    return tree


def save_model(folder: Path, model: Model, card: ModelCard, readme: str, reference: Iterable[ReferenceRegion]) -> None:
    """`reference` has an entry for each of the model's regions, with rows in the order of its reference scans."""
    arrays: dict[str, Any] = {}
    with atomic(folder) as partial:
        write_json(partial / PARAMETERS, _name_arrays(to_parameters(model).model_dump(), "", arrays))
        np.savez_compressed(partial / ARRAYS, allow_pickle=False, **arrays)
        if model.regions:
            write_reference(partial / GRADING, reference)
        checksums = {path.name: sha256([path]) for path in sorted(partial.iterdir())}
        content = {"format_version": FORMAT_VERSION, "files": checksums}
        content |= card.model_dump(mode="json", exclude_defaults=True)
        write_json(partial / CARD, {"id": card_checksum(content)} | content)
        write_text(partial / README, readme)


def _read_parameters(folder: Path, manifest: Manifest) -> Parameters:
    if manifest.format_version >= 3:
        check_file(folder, manifest, PARAMETERS)
        check_file(folder, manifest, ARRAYS)
    elif sha256([folder / PARAMETERS, folder / ARRAYS]) != manifest.id:
        raise ValueError("the checksum of its parameters is wrong")
    tree = read_json(folder / PARAMETERS)
    with np.load(folder / ARRAYS, allow_pickle=False) as stored:
        arrays = dict(stored)
    if manifest.format_version < 3:
        tree = upgrade_parameters(tree, arrays)
    return Parameters.model_validate(tree, context=arrays)


def open_model(folder: Path) -> StoredModel:
    """Checks the parameters. The reference scans are large, so `check_model` checks them apart."""
    manifest, _ = read_model_json(folder)
    with refusing_damage(folder):
        model = from_parameters(_read_parameters(folder, manifest))
    return StoredModel(model, StoredReference(folder, manifest.format_version))


def check_model(folder: Path) -> StoredModel:
    """Open a model, having read every byte that a prediction will."""
    manifest, _ = read_model_json(folder)
    stored = open_model(folder)
    if manifest.format_version < 3:
        for region in range(len(stored.model.regions)):
            stored.reference.vectors_and_gram(region)  # the archive checks its own CRC-32
    elif stored.model.regions:
        with refusing_damage(folder):
            check_file(folder, manifest, GRADING)
    return stored
