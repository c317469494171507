"""Read settings from YAML files or Python values, and name every mistake in them.

A layer is what one source sets, as plain values with absolute paths. Later layers override earlier ones.
"""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY, NOT_SET, Settings
from neuroddx.errors import InputError

type Layer = Mapping[str, Any]

PATH_KEYS = ("subjects", "bids", "output", "model")


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text for `Settings` to type, so that a class called `no` or `010` stays itself."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"{key} is set twice")
        return super().construct_mapping(node, deep)


def _absolute(path: Any, folder: Path) -> Any:
    """A value that is no path is left for `Settings` to refuse."""
    if not isinstance(path, str | int | Path) or path in NOT_SET:
        return path
    return str((folder / Path(str(path)).expanduser()).resolve())


def layer_from_values(values: Mapping[str, Any], folder: Path) -> Layer:
    """The values, with their paths taken from `folder`."""
    layer = dict(values)
    for key in PATH_KEYS:
        if key in layer:
            layer[key] = _absolute(layer[key], folder)
    atlas = layer.get("atlas")
    if isinstance(atlas, Mapping) and atlas.get("library") not in (BUILTIN_LIBRARY, DEFAULT_LIBRARY, None):
        layer["atlas"] = {**atlas, "library": _absolute(atlas["library"], folder)}
    return layer


def layer_from_file(path: Path) -> Layer:
    try:
        values = yaml.load(path.read_bytes(), _TextLoader) or {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path.name} must hold `key: value` lines")
    return layer_from_values(values, path.absolute().parent)


def merge_layers(*layers: Layer) -> Layer:
    """Section by section, the last value that is set."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
                merged[key] = merge_layers(merged[key], value)
            elif value not in NOT_SET or key not in merged:
                merged[key] = value
    return merged


def _section(keys: Sequence[str]) -> tuple[type[BaseModel], list[str]]:
    """The section that holds the setting to which `keys` lead, and the keys as far as that setting."""
    section: type[BaseModel] = Settings
    for depth, key in enumerate(keys[:-1]):
        annotation = section.model_fields[key].annotation
        inner = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, type(BaseModel))]
        if not inner:
            return section, list(keys[: depth + 1])
        section = inner[0]
    return section, list(keys)


def _describe(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the config's own terms."""
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not error["loc"]:
        return message
    section, keys = _section([str(key) for key in error["loc"]])
    name = ".".join(keys)
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(keys[-1], section.model_fields, n=1)
        return f"{name} is not a setting; did you mean {close[0]}?" if close else f"{name} is not a setting"
    if error["type"] == "missing":
        return f"{name} must be set"
    if error["type"] == "model_type":
        return f"{name} must hold `key: value` lines"
    if error["type"] == "too_short":
        return f"{name} must list at least one valid value"
    if name == "evaluation.priors":
        return f"{name} must be equal, observed, or a number above 0 for each class"
    return f"{name}: {error['input']!r} is not allowed; {message}"


def resolve(layers: Sequence[Layer], folder: Path) -> Settings:
    """Complete settings: the defaults, then the protocol's, then each layer. The default output is in `folder`."""
    default_output = layer_from_values({"output": Settings.model_fields["output"].default}, folder)
    try:
        return Settings.model_validate(merge_layers(default_output, *layers))
    except ValidationError as invalid:
        errors = invalid.errors()
        # A list also counts as too short when none of its values is allowed, which those values' errors explain.
        explained = {error["loc"][:-1] for error in errors}
        errors = [error for error in errors if error["type"] != "too_short" or error["loc"] not in explained]
        problems = dict.fromkeys(f"config: {_describe(error)}" for error in errors)
        raise InputError("\n".join(problems)) from None
