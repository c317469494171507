"""Between a model in memory and its stored parameters. Only this module knows both, so either side can be renamed."""

from typing import Any

import numpy as np

from neuroddx.estimators import (
    BoostingClassifier,
    DNNClassifier,
    EnsembleClassifier,
    ForestClassifier,
    LinearClassifier,
    RUSBoostClassifier,
)
from neuroddx.features.cohort import Cohort, Feature, GradedRegion
from neuroddx.features.grading import Grader
from neuroddx.features.norms import Norms
from neuroddx.features.scaling import Scaler
from neuroddx.features.scanner_regression import Adjustment, Nuisance
from neuroddx.model.model import Model
from neuroddx.model.storage import parameters as stored

SELECTED_ONLY = "sparse"  # starts the name of an ensemble's part that sees only the selected features

# Each stored type of member: its estimator, and the fitted attribute behind each of its fields.
MEMBERS: dict[str, tuple[Any, dict[str, str]]] = {
    "logistic": (LinearClassifier, {"coefficients": "coef_", "intercepts": "intercept_"}),
    "boosted_trees": (RUSBoostClassifier, {"split_inputs": "feature_", "thresholds": "threshold_", "votes": "shares_"}),
    "forest": (
        ForestClassifier,
        {
            "roots": "roots_",
            "split_inputs": "feature_",
            "thresholds": "threshold_",
            "left_children": "left_",
            "votes": "shares_",
        },
    ),
    "lightgbm": (BoostingClassifier, {"text": "model_"}),
    "network": (DNNClassifier, {"layers": "layers_"}),
}


def _store_ensemble(model: Model) -> stored.Ensemble:
    ensemble = model.ensemble
    members = []
    for name, part in ensemble.parts_.items():
        (kind,) = (kind for kind, (estimator, _) in MEMBERS.items() if isinstance(part, estimator))
        fields = {field: getattr(part, attribute) for field, attribute in MEMBERS[kind][1].items()}
        members.append(
            {"type": kind, "classes": part.classes_, "selected_only": name.startswith(SELECTED_ONLY), **fields}
        )
    return stored.Ensemble(
        inputs=model.columns,
        selected=ensemble.selected_,
        classes=ensemble.classes_,
        members=members,  # type: ignore[arg-type]
        weights=np.broadcast_to(ensemble.weights_, (len(ensemble.classes_), len(members))),
        offsets=ensemble.offset_,
    )


def _restore_ensemble(parameters: stored.Ensemble, floor: float) -> EnsembleClassifier:
    ensemble = EnsembleClassifier()
    ensemble.classes_ = parameters.classes
    ensemble.n_features_in_ = len(parameters.inputs)
    ensemble.selected_ = parameters.selected
    ensemble.weights_ = parameters.weights
    ensemble.offset_ = parameters.offsets
    ensemble.floor_ = floor
    ensemble.parts_ = {}
    for position, member in enumerate(parameters.members):
        estimator, attributes = MEMBERS[member.type]
        part = estimator()
        part.classes_ = member.classes
        for field, attribute in attributes.items():
            setattr(part, attribute, getattr(member, field))
        prefix = SELECTED_ONLY if member.selected_only else "all"
        ensemble.parts_[f"{prefix}_{position}"] = part
    return ensemble


def _store_grading(model: Model) -> stored.Grading:
    reference = None
    if model.reference is not None:
        scans = model.reference
        reference = stored.ReferenceScans(
            classes=scans.labels, people=scans.person, scanners=scans.scanner, ages=scans.age, sexes=scans.sex
        )
    return stored.Grading(
        l1_share=model.grader.l1_share,
        l2=model.grader.l2,
        vascular_class=model.grader.vascular,
        regions=[stored.RegionEntry(name=region.name, modality=region.modality) for region in model.regions],
        reference=reference,
    )


def _restore_reference(scans: stored.ReferenceScans | None, classes: tuple[str, ...]) -> Cohort | None:
    if scans is None:
        return None
    count = len(scans.classes)
    return Cohort(
        values=np.zeros((count, 0)),
        features=(),
        labels=scans.classes,
        classes=classes,
        person=scans.people,
        scanner=scans.scanners,
        age=scans.ages,
        sex=scans.sexes,
        head_ml=np.full(count, np.nan),
    )


def _store_norms(norms: Norms | None) -> stored.CentileRegression | None:
    if norms is None:
        return None
    return stored.CentileRegression(
        covariates_used=norms.used,
        covariate_means=norms.centre,
        coefficients=norms.coefficients,
        residual_sd=norms.sd,
        inverse_design_gram=norms.inverse,
        controls=norms.controls,
    )


def _restore_norms(centiles: stored.CentileRegression | None) -> Norms | None:
    if centiles is None:
        return None
    return Norms(
        used=centiles.covariates_used,
        centre=centiles.covariate_means,
        coefficients=centiles.coefficients,
        sd=centiles.residual_sd,
        inverse=centiles.inverse_design_gram,
        controls=centiles.controls,
    )


def to_parameters(model: Model) -> stored.Parameters:
    nuisance = model.adjustment.nuisance
    return stored.Parameters(
        classes=list(model.classes),
        people=model.people.tolist(),
        features=[
            stored.FeatureEntry(
                name=feature.name,
                block=feature.group,
                region=feature.region,
                modality=feature.modality,
                graded_class=feature.graded_class,
            )
            for feature in model.features
        ],
        constants=stored.Constants(
            standard_score_limit=model.scaler.limit,
            probability_floor=model.ensemble.floor_,
            noise_inflation=model.grader.noise_inflation,
        ),
        scanner_regression=stored.ScannerRegression(
            scanners=nuisance.scanners,
            scanner_shares=nuisance.shares,
            mean_head_ml=nuisance.head_ml,
            coefficients=model.adjustment.coefficients,
            proportional=model.adjustment.proportional,
        ),
        grading=_store_grading(model),
        standardisation=stored.Standardisation(mean=model.scaler.mean, inverse_sd=model.scaler.inverse_sd),
        ensemble=_store_ensemble(model),
        plausible_from={withheld: least.tolist() for withheld, least in model.thresholds.items()},
        balanced_accuracy=model.balanced_accuracy,
        outlier_limit=model.outlier_limit,
        centiles=_store_norms(model.norms),
    )


def from_parameters(parameters: stored.Parameters) -> Model:
    classes = tuple(parameters.classes)
    constants = parameters.constants
    regression = parameters.scanner_regression
    grading = parameters.grading
    nuisance = Nuisance(regression.scanners, regression.scanner_shares, regression.mean_head_ml)
    return Model(
        classes=classes,
        people=np.array(parameters.people),
        features=tuple(
            Feature(entry.name, entry.block, entry.region, entry.modality, entry.graded_class)
            for entry in parameters.features
        ),
        columns=parameters.ensemble.inputs,
        adjustment=Adjustment(nuisance, regression.coefficients, regression.proportional),
        scaler=Scaler(
            parameters.standardisation.mean, parameters.standardisation.inverse_sd, constants.standard_score_limit
        ),
        ensemble=_restore_ensemble(parameters.ensemble, constants.probability_floor),
        thresholds={withheld: np.array(least) for withheld, least in parameters.plausible_from.items()},
        balanced_accuracy=parameters.balanced_accuracy,
        outlier_limit=parameters.outlier_limit,
        norms=_restore_norms(parameters.centiles),
        grader=Grader(grading.l1_share, grading.l2, grading.vascular_class, constants.noise_inflation),
        regions=tuple(GradedRegion(region.name, region.modality) for region in grading.regions),
        reference=_restore_reference(grading.reference, classes),
    )
