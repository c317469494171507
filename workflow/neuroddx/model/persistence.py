"""A model as plain data: a JSON tree that points into named arrays. Nothing in it can run."""

from typing import Any

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.errors import InputError
from neuroddx.estimators.boosting import BoostingClassifier
from neuroddx.estimators.dnn import DNNClassifier
from neuroddx.estimators.ensemble import EnsembleClassifier
from neuroddx.estimators.forest import ForestClassifier
from neuroddx.estimators.linear import LinearClassifier
from neuroddx.estimators.rusboost import RUSBoostClassifier
from neuroddx.features.cohort import Cohort, Feature, GradedRegion
from neuroddx.features.grader import Grader
from neuroddx.features.norms import Norms
from neuroddx.features.scaling import Scaler
from neuroddx.features.scanner_regression import Adjustment, Nuisance
from neuroddx.model.model import Model

# These classes' names and attributes are the stored format: a change needs a new FORMAT_VERSION and a migration.
_PARTS = (BoostingClassifier, DNNClassifier, EnsembleClassifier, ForestClassifier, LinearClassifier, RUSBoostClassifier)
_KINDS = {
    kind.__name__: kind
    for kind in (Model, Cohort, Feature, GradedRegion, Grader, Norms, Scaler, Adjustment, Nuisance, *_PARTS)
}


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    """The tree of a value; its arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[f"a{len(arrays)}"] = value
        return {"array": f"a{len(arrays) - 1}"}
    if isinstance(value, list | tuple):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"items": {key: encode(item, arrays) for key, item in value.items()}}
    if type(value) in _KINDS.values():
        return {"kind": type(value).__name__} | encode(vars(value), arrays)
    return value.item() if isinstance(value, np.generic) else value


def decode(tree: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(tree, list):
        return tuple(decode(item, arrays) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    items = {key: decode(item, arrays) for key, item in tree["items"].items()}
    if "kind" not in tree:
        return items
    if tree["kind"] not in _KINDS:
        raise InputError(f"the model holds an unknown part, {tree['kind']!r}")
    value = object.__new__(_KINDS[tree["kind"]])
    vars(value).update(items)
    return value
