"""Read models of formats 1 and 2 as format 3. Their files are never changed.

Those formats stored Python objects as a tree of their class and attribute names. The names and numbers here describe
those files for good, and must not follow the code. Format 1 differs only in having no forest, and one weight for each
member where format 2 has one for each class and member.
"""

from collections.abc import Mapping
from typing import Any

lazy import numpy as np

IMAGING_VERSIONS = {
    "prepare_atlases": 1,
    "conform": 1,
    "bias_correct": 1,
    "skull_strip": 1,
    "register": 1,
    "normalise": 1,
    "fuse_labels": 1,
    "parcellate_wm": 1,
    "measure": 1,
}
CONSTANTS = {"standard_score_limit": 6.0, "probability_floor": 0.003, "noise_inflation": 1.3}

# Each gives, for a field of format 3, the old attribute that held it.
FEATURE = {"name": "name", "block": "group", "region": "region", "modality": "modality", "graded_class": "graded_class"}
NUISANCE = {"scanners": "scanners", "scanner_shares": "shares", "mean_head_ml": "head_ml"}
REFERENCE = {"classes": "labels", "people": "person", "scanners": "scanner", "ages": "age", "sexes": "sex"}
CENTILES = {
    "covariates_used": "used",
    "covariate_means": "centre",
    "coefficients": "coefficients",
    "residual_sd": "sd",
    "inverse_design_gram": "inverse",
    "controls": "controls",
}
TREES = {"split_inputs": "feature_", "thresholds": "threshold_", "votes": "shares_"}
MEMBERS = {
    "LinearClassifier": ("logistic", {"coefficients": "coef_", "intercepts": "intercept_"}),
    "RUSBoostClassifier": ("boosted_trees", TREES),
    "ForestClassifier": ("forest", TREES | {"roots": "roots_", "left_children": "left_"}),
    "BoostingClassifier": ("lightgbm", {"text": "model_"}),
    "DNNClassifier": ("network", {"layers": "layers_"}),
}

type Tree = dict[str, Any]


def upgrade_card(card: Tree, format_version: int) -> Tree:
    if format_version >= 3:
        return card
    return card | {"imaging_versions": IMAGING_VERSIONS}


def _unpack(tree: Any, arrays: Mapping[str, Any]) -> Any:
    """Objects and mappings become plain mappings, with an object's class under `kind`; arrays are looked up."""
    if isinstance(tree, list):
        return [_unpack(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    items = {key: _unpack(item, arrays) for key, item in tree["items"].items()}
    if "kind" in tree:
        items["kind"] = tree["kind"]
    return items


def _renamed(old: Tree, fields: Mapping[str, str]) -> Tree:
    return {field: old[attribute] for field, attribute in fields.items()}


def _ensemble(old: Tree, columns: Any) -> Tree:
    members = []
    for name, part in old["parts_"].items():
        member_type, fields = MEMBERS[part["kind"]]
        shared = {"type": member_type, "classes": part["classes_"], "selected_only": name.startswith("sparse")}
        members.append(shared | _renamed(part, fields))
    return {
        "inputs": columns,
        "selected": old["selected_"],
        "classes": old["classes_"],
        "members": members,
        "weights": np.broadcast_to(old["weights_"], (len(old["classes_"]), len(members))),
        "offsets": old["offset_"],
    }


def upgrade_parameters(tree: Tree, arrays: Mapping[str, Any]) -> Tree:
    """Format 3's parameters, with the arrays themselves in place of their names."""
    old = _unpack(tree, arrays)
    adjustment, grader = old["adjustment"], old["grader"]
    return {
        "classes": old["classes"],
        "people": old["people"].tolist(),
        "features": [_renamed(feature, FEATURE) for feature in old["features"]],
        "constants": CONSTANTS,
        "scanner_regression": {
            **_renamed(adjustment["nuisance"], NUISANCE),
            "coefficients": adjustment["coefficients"],
            "proportional": adjustment["proportional"],
        },
        "grading": {
            "l1_share": grader["l1_share"],
            "l2": grader["l2"],
            "vascular_class": grader["vascular"],
            "regions": old["regions"],
            "reference": _renamed(old["reference"], REFERENCE) if old["reference"] else None,
        },
        "standardisation": old["scaler"],
        "ensemble": _ensemble(old["ensemble"], old["columns"]),
        "plausible_from": {withheld: least.tolist() for withheld, least in old["thresholds"].items()},
        "balanced_accuracy": old["accuracy"],
        "outlier_limit": old["usual_oddness"],
        "centiles": _renamed(old["norms"], CENTILES) if old["norms"] else None,
    }
