"""Read settings, check them against the schema, and fill in the defaults."""

import copy
import difflib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml
lazy from jsonschema import Draft202012Validator

from neuroddx.atlases.choice import BUILTIN, DEFAULT
from neuroddx.bundle import ROOT
from neuroddx.errors import InputError

type Config = dict[str, Any]
SOURCES = ("subjects", "bids", "simulate")


@cache
def schema(name: str) -> Config:
    loaded: Config = yaml.safe_load((ROOT / "workflow" / "schemas" / f"{name}.schema.yaml").read_bytes())
    return loaded


class _Loader(yaml.BaseLoader):
    """Keeps every value as text for the schema to type, so that a class called `no` or `010` stays itself."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is set twice")
        return super().construct_mapping(node, deep)


def _typed(value: Any, rule: Config) -> Any:
    rule = rule["anyOf"][-1] if "anyOf" in rule and isinstance(value, Mapping) else rule
    if isinstance(value, Mapping):
        known, other = rule.get("properties", {}), rule.get("additionalProperties") or {}
        given = {
            str(key): item for key, item in value.items() if item not in (None, "", "null", "~") or key not in known
        }
        return {key: _typed(item, known.get(key, other)) for key, item in given.items()}
    if rule.get("type") == "array":
        items = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
        return [_typed(item, rule["items"]) for item in items] if isinstance(items, list | tuple) else items
    if rule.get("type") == "boolean":
        return {"true": True, "yes": True, "false": False, "no": False}.get(str(value).lower(), value)
    if rule.get("type") in ("integer", "number"):
        try:
            return int(number) if (number := float(value)) == int(number) else number
        except TypeError, ValueError, OverflowError:
            return str(value)
    return str(value) if isinstance(value, int | float | Path) else value


def _anchored(values: Config, folder: Path) -> Config:
    def anchor(section: Any, key: str) -> None:
        if isinstance(section, dict) and isinstance(section.get(key), str):
            section[key] = str((folder / Path(section[key]).expanduser()).resolve())

    for key in ("subjects", "bids", "output", "model"):
        anchor(values, key)
    if isinstance(values.get("atlas"), dict) and values["atlas"].get("library") not in (BUILTIN, DEFAULT):
        anchor(values["atlas"], "library")
    return values


def from_values(values: Mapping[str, Any], folder: Path) -> Config:
    """One layer of settings, its paths taken from `folder`."""
    return _anchored(_typed(values, schema("config")), folder)


def from_file(path: Path) -> Config:
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values or {}, dict):
        raise InputError(f"{path.name} must hold `key: value` lines")
    return from_values(values or {}, path.absolute().parent)


def merged(*layers: Config) -> Config:
    result: Config = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if both else copy.deepcopy(value)
    return result


def _defaults(rule: Config) -> Config:
    return {
        key: part["default"] if "default" in part else _defaults(part)
        for key, part in rule["properties"].items()
        if "default" in part or "properties" in part
    }


def _problems(values: Config) -> Iterator[str]:

    for error in Draft202012Validator(schema("config")).iter_errors(values):
        where = [str(part) for part in error.path if isinstance(part, str)]
        rule: Any = error.schema
        if error.validator == "additionalProperties":
            for key in sorted(set(error.instance) - set(rule["properties"])):
                close = difflib.get_close_matches(key, rule["properties"], 1)
                yield f"{'.'.join([*where, key])} is not a setting" + (f"; did you mean {close[0]}?" if close else "")
        elif error.validator in ("pattern", "anyOf"):
            yield f"{'.'.join(where)}: {error.instance!r} is not allowed. {rule['description']}"
        else:
            yield f"{'.'.join(where)}: {error.message}"


def resolve(layers: Sequence[Config], folder: Path) -> Config:
    """Complete settings: the defaults, then the protocol's, then each layer. The default output is in `folder`."""
    given, rules = merged(*layers), schema("config")
    if problems := list(_problems(given)):
        raise InputError("\n".join(f"config: {problem}" for problem in problems))
    if sum(source in given for source in SOURCES) > 1:
        raise InputError(f"config: set only one of {', '.join(SOURCES)}")
    defaults = _anchored(_defaults(rules), folder)
    if "simulate" not in given:
        del defaults["simulate"]
    return merged(defaults, {"evaluation": rules["x-protocols"][given.get("protocol", defaults["protocol"])]}, given)
