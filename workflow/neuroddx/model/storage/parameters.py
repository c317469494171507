"""The schema of `parameters.json`. Where it holds an array, the file has the name of one in `parameters.npz`."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from neuroddx.model.storage.card import Stored


def _look_up(value: Any, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, np.ndarray):
        return value
    arrays: dict[str, NDArray[Any]] = info.context or {}
    return arrays[value]


type StoredArray = Annotated[
    NDArray[Any],
    PlainValidator(_look_up),
    WithJsonSchema({"type": "string", "description": "The name of an array in parameters.npz."}),
]


class Constants(Stored, frozen=True):
    standard_score_limit: float = Field(description="Standard scores are clipped to plus and minus this.")
    probability_floor: float = Field(description="Added to each member's probabilities before their logarithm.")
    noise_inflation: float = Field(description="Scales the noise when protected effects on voxels are shrunk.")


class FeatureEntry(Stored, frozen=True):
    name: str
    block: str = Field(description="Such as volumes, lesions, csf or grading.")
    region: str
    modality: str
    graded_class: str


class ScannerRegression(Stored, frozen=True):
    scanners: StoredArray = Field(description="(scanners): those that are corrected.")
    scanner_shares: StoredArray = Field(description="(scanners): each one's share of the training scans.")
    mean_head_ml: float
    coefficients: StoredArray = Field(
        description="(scanners + 1, measurements); the last row is for 10 x (head / mean head - 1)."
    )
    proportional: StoredArray = Field(description="(measurements): whether each is scaled to the mean head instead.")


class Standardisation(Stored, frozen=True):
    mean: StoredArray = Field(description="(features)")
    inverse_sd: StoredArray = Field(description="(features); zero for one that was constant.")


class Member(Stored, frozen=True):
    classes: StoredArray = Field(description="The position, among the ensemble's classes, of each that it knows.")
    selected_only: bool = Field(description="Whether it sees only the ensemble's selected inputs.")


class LogisticMember(Member, frozen=True):
    type: Literal["logistic"] = "logistic"
    coefficients: StoredArray = Field(description="(classes, inputs)")
    intercepts: StoredArray = Field(description="(classes)")


class BoostedTreesMember(Member, frozen=True):
    """RUSBoost. Node k has the children 2k + 1, for values up to the threshold, and 2k + 2."""

    type: Literal["boosted_trees"] = "boosted_trees"
    split_inputs: StoredArray = Field(description="(trees, nodes); -1 at a leaf.")
    thresholds: StoredArray = Field(description="(trees, nodes)")
    votes: StoredArray = Field(description="(trees, nodes, classes)")


class ForestMember(Member, frozen=True):
    """Trees laid end to end. The right child follows the left one."""

    type: Literal["forest"] = "forest"
    roots: StoredArray = Field(description="(trees): the first node of each.")
    split_inputs: StoredArray = Field(description="(nodes); -1 at a leaf.")
    thresholds: StoredArray = Field(description="(nodes)")
    left_children: StoredArray = Field(description="(nodes), counted from the tree's root.")
    votes: StoredArray = Field(description="(nodes, classes)")


class LightGBMMember(Member, frozen=True):
    type: Literal["lightgbm"] = "lightgbm"
    text: str = Field(description="The model in LightGBM's own text format.")


class NetworkMember(Member, frozen=True):
    type: Literal["network"] = "network"
    layers: list[StoredArray] = Field(description="Weights (inputs, outputs) and biases (outputs) in turn.")


type AnyMember = LogisticMember | BoostedTreesMember | ForestMember | LightGBMMember | NetworkMember


class Ensemble(Stored, frozen=True):
    inputs: StoredArray = Field(description="(inputs): the position of each among the features.")
    selected: StoredArray = Field(description="(inputs): whether sparse selection kept each.")
    classes: StoredArray = Field(description="The position, among the model's classes, of each that it knows.")
    members: list[Annotated[AnyMember, Field(discriminator="type")]]
    weights: StoredArray = Field(description="(classes, members), of the members' centred log probabilities.")
    offsets: StoredArray = Field(description="(classes), with the log priors.")


class CentileRegression(Stored, frozen=True):
    """Of log(measurement + 0.05) on age, sex and log head size, in the controls."""

    covariates_used: StoredArray = Field(description="(3): whether each of those is used.")
    covariate_means: StoredArray = Field(description="(used)")
    coefficients: StoredArray = Field(description="(1 + used, measurements)")
    residual_sd: StoredArray = Field(description="(measurements); NaN for one with no centile.")
    inverse_design_gram: StoredArray = Field(description="(1 + used, 1 + used)")
    controls: int


class RegionEntry(Stored, frozen=True):
    name: str
    modality: str


class ReferenceScans(Stored, frozen=True):
    """One entry for each training scan, in the order of the rows in grading.npz."""

    classes: StoredArray
    people: StoredArray = Field(description="Scans of one person share a number.")
    scanners: StoredArray
    ages: StoredArray
    sexes: StoredArray = Field(description="1 for female, 0 for male, NaN if unknown.")


class Grading(Stored, frozen=True):
    l1_share: float
    l2: float
    vascular_class: str | None
    regions: list[RegionEntry] = Field(description="Empty in a model without gradings.")
    reference: ReferenceScans | None


class Parameters(Stored, frozen=True):
    classes: list[str]
    people: list[int] = Field(description="In each class.")
    features: list[FeatureEntry] = Field(description="The measurements, and then the gradings.")
    constants: Constants
    scanner_regression: ScannerRegression
    grading: Grading
    standardisation: Standardisation
    ensemble: Ensemble
    plausible_from: dict[str, list[float]] = Field(
        description="The least probability at which each class is plausible, by the inputs that a patient lacks."
    )
    balanced_accuracy: dict[str, float] = Field(description="Cross-validated, by the inputs that a patient lacks.")
    outlier_limit: float
    centiles: CentileRegression | None
