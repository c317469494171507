"""The settings of a run. Every default lives here; workflow/schemas/config.schema.yaml is generated from it."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PositiveFloat,
    model_validator,
)
from pydantic_core import core_schema

from neuroddx.config.classifiers import CLASSIFIERS
from neuroddx.config.feature_sets import FEATURE_SETS

BUILTIN_LIBRARY = "builtin"
DEFAULT_LIBRARY = "neuromorphometrics30"
NOT_SET = (None, "", "null", "~")  # as YAML spells it

type Disease = Literal["SMC", "AD", "FTLD", "DLB", "VaD"]

# What each protocol changes in the evaluation settings.
PROTOCOLS: dict[str, dict[str, Any]] = {
    "standard": {},
    "quick": {
        "repeats": 1,
        "classifiers": ["ensemble", "rusboost", "svm", "rf", "gb", "dnn"],
        "feature_sets": ["all", "volumes", "grading"],
        "search_steps": 0,
        "leave_scanner_out": False,
        "lime_per_fold": 0,
    },
    "tong2017": {
        "repeats": 100,
        "folds": 10,
        "classifiers": ["rusboost", "svm", "rf", "smote", "mcknn"],
        "feature_sets": ["tong", "imaging", "volumes", "grading", "csf", "cognitive", "all"],
        "search_steps": 0,
        "balance_classes": False,
        "volumes": "raw",
        "scanner_regression": "one_tesla",
        "lime_per_fold": 0,
    },
    "lampe2022": {
        "repeats": 10,
        "inner_folds": 5,
        "classifiers": ["dnn", "svm", "rf", "gb"],
        "selection": ["none"],
        "feature_sets": ["lampe"],
        "search_steps": 120,
        "balance_classes": False,
        "volumes": "proportional",
        "scanner_regression": "none",
        "lime_per_fold": 100_000,
    },
}


def _split_at_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value


def _without_repeats(items: tuple[str, ...]) -> tuple[str, ...]:
    for item in items:
        if items.count(item) > 1:
            raise ValueError(f"{item} is listed twice")
    return items


def _three_axes(code: str) -> str:
    if len(code) != 3 or not all(re.search(axis, code) for axis in ("[LR]", "[AP]", "[SI]")):
        raise ValueError("give one letter for each voxel axis, from L or R, A or P, and S or I, such as LAS")
    return code


def _one_of(choices: Collection[str]) -> GetPydanticSchema:
    """As `Literal`, for choices that a table holds."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(choices)))


type ClassifierName = Annotated[str, _one_of(CLASSIFIERS)]
type FeatureSetName = Annotated[str, _one_of(FEATURE_SETS)]
type Listed[Item] = Annotated[tuple[Item, ...], BeforeValidator(_split_at_commas)]
type Distinct[Item] = Annotated[tuple[Item, ...], BeforeValidator(_split_at_commas), AfterValidator(_without_repeats)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _leave_empty_keys_at_their_defaults(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return {key: value for key, value in values.items() if value not in NOT_SET or key not in cls.model_fields}


class ClassRoles(Section):
    control: str | None = Field(default=None, description="The class that gives the centiles.")
    vascular: str | None = Field(
        default=None, description="The class that is graded on FLAIR; the others are then graded on T1 alone."
    )


class AtlasSettings(Section):
    library: str = Field(default=DEFAULT_LIBRARY, description="`neuromorphometrics30`, `builtin` or a folder.")
    white_matter: Literal["auto", "eve", "derived"] = Field(
        default="auto", description="The FLAIR subregions. `auto` is `eve` with the default library."
    )
    lampe: bool = Field(default=False, description="Measure Lampe's structures. The feature set `lampe` turns this on.")


class ImagingSettings(Section):
    resolution_mm: float = Field(default=1.0, ge=1, le=3, description="The working voxel size.")
    atlases: int = Field(
        default=20, ge=1, le=60, description="How many atlases or mirror images are registered to a scan."
    )
    stripper: Literal["atlas", "bet", "robex"] = Field(default="atlas", description="What makes the brain mask.")
    orientation: Annotated[str, AfterValidator(_three_axes)] | None = Field(
        default=None,
        description="Where the three voxel axes point, such as `LAS`, in files that record no orientation.",
    )
    timeout_minutes: float = Field(default=20.0, gt=0, description="The longest that one step of one scan may take.")


class FeatureSettings(Section):
    age: bool = Field(default=True, description="Whether age is a feature.")
    cognitive: Distinct[str] = Field(default=(), description="Columns that only the feature set `cognitive` uses.")


class EvaluationSettings(Section):
    repeats: int = Field(default=3, ge=1, le=1000, description="Runs of cross-validation.")
    folds: int = Field(default=5, ge=2, description="Folds in a run; lowered to the size of the smallest class.")
    inner_folds: int = Field(default=3, ge=2, description="Folds inside a training set, for search and calibration.")
    classifiers: Distinct[ClassifierName] = Field(
        default=("ensemble", "rusboost", "svm", "rf", "gb", "dnn", "smote", "mcknn"),
        min_length=1,
        description="The classifiers to compare.",
    )
    selection: Distinct[Literal["none", "sparse"]] = Field(
        default=("none", "sparse"), min_length=1, description="Without sparse selection, with it, or both."
    )
    feature_sets: Distinct[FeatureSetName] = Field(
        default=("all", "tong", "imaging", "volumes", "grading", "lesions", "csf", "cognitive"),
        min_length=1,
        description="Every classifier runs on the first, and RUSBoost on the others.",
    )
    search_steps: int = Field(default=10, ge=0, description="Steps of Bayesian search for `svm`, `rf` and `gb`.")
    balance_classes: bool = Field(default=True, description="Weight classes equally in `svm`, `rf`, `gb` and `dnn`.")
    priors: Literal["equal", "observed"] | dict[str, PositiveFloat] = Field(
        default="equal", description="The ensemble's class priors: `equal`, `observed`, or a number for each class."
    )
    volumes: Literal["adjusted", "proportional", "raw"] = Field(
        default="adjusted", description="Regress out head size and scanner, scale to head size, or leave as measured."
    )
    scanner_regression: Literal["scanner", "one_tesla", "none"] = Field(
        default="scanner", description="Correct for each scanner, for 1.0 T against the rest, or not at all."
    )
    leave_scanner_out: bool = Field(
        default=True, description="Also test on each of the 12 largest scanners with a model that never saw it."
    )
    lime_per_fold: int = Field(default=20, ge=0, description="The most test subjects that LIME explains in a fold.")
    bootstrap: int = Field(default=500, ge=20, description="Bootstrap draws of people.")
    svm_kernel: Literal["linear", "rbf", "poly", "sigmoid"] = Field(
        default="linear", description="The kernel of `svm`."
    )
    forest_trees: int = Field(default=500, ge=1, description="Trees in `rf`.")
    rusboost_rounds: int = Field(default=500, ge=1, description="Rounds of `rusboost`.")
    rusboost_depth: int = Field(default=4, ge=1, le=10, description="The depth of its trees.")
    selection_strength: float = Field(default=1.0, gt=0, description="Higher keeps fewer features.")
    grading_l1: float = Field(
        default=0.2, ge=0, lt=1, description="Grading's l1 penalty, as a share of the best single correlation."
    )
    grading_l2: float = Field(default=0.3, ge=0.01, description="Grading's l2 penalty.")
    seed: int = Field(default=0, ge=0, le=1_000_000_000, description="Seeds the folds and every classifier.")


class SimulationSettings(Section):
    people: dict[Disease, Annotated[int, Field(ge=0)]] = Field(
        description="Simulate a cohort in place of a subject table: how many of each of SMC, AD, FTLD, DLB and VaD."
    )
    patients: Listed[Disease] = Field(
        default=(), description="The diseases of further simulated people, who get no label."
    )
    seed: int = Field(default=1, description="Seeds the simulation.")


class Settings(Section):
    """The settings of a neuroddx run. A protocol changes some defaults of `evaluation`."""

    subjects: Path | None = Field(default=None, description="The subject table.")
    bids: Path | None = Field(default=None, description="A BIDS folder, in place of a subject table.")
    output: Path = Field(default=Path("results"), description="The output folder.")
    label: str = Field(default="diagnosis", description="The column to predict.")
    classes: ClassRoles = Field(default_factory=ClassRoles)
    protocol: Literal["quick", "standard", "tong2017", "lampe2022"] = Field(
        default="standard", description="A named set of evaluation settings."
    )
    max_failed_share: float = Field(
        default=0.2, ge=0, le=1, description="The run fails when it loses more of its scans than this."
    )
    model: Path | None = Field(
        default=None, description="A saved model. With it, the subjects are predicted and nothing is trained."
    )
    atlas: AtlasSettings = Field(default_factory=AtlasSettings)
    imaging: ImagingSettings = Field(default_factory=ImagingSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    simulate: SimulationSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _apply_protocol(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        given = values.get("evaluation")
        if given in NOT_SET:
            given = {}
        if not isinstance(given, Mapping):
            return values
        protocol = PROTOCOLS.get(str(values.get("protocol")), {})
        overrides = {key: value for key, value in given.items() if value not in NOT_SET or key not in protocol}
        return {**values, "evaluation": protocol | overrides}

    @model_validator(mode="after")
    def _one_source(self) -> Settings:
        if sum(source is not None for source in (self.subjects, self.bids, self.simulate)) > 1:
            raise ValueError("set only one of subjects, bids, simulate")
        return self
