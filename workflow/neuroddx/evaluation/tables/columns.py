"""The columns with which several tables name an experiment or a feature."""

import pandas as pd

from neuroddx.core.geometry import Array
from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.study import Study


def experiment_columns(experiment: Experiment, prefix: str = "") -> dict[str, str]:
    return {
        f"{prefix}classifier": experiment.classifier,
        f"{prefix}features": experiment.features,
        f"{prefix}selection": experiment.selection,
    }


def feature_columns(study: Study, indices: Array) -> pd.DataFrame:
    """A row for each of these features of the study."""
    features = [study.features[k] for k in indices]
    rows = [(feature.name, feature.group, feature.modality, feature.region) for feature in features]
    return pd.DataFrame(rows, columns=["feature", "group", "modality", "region"])
