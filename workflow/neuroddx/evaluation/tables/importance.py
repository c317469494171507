"""Which features of the main feature set matter: by how often they are selected (Tong), and by LIME (Lampe)."""

import numpy as np
import pandas as pd

from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.evaluation.tables.columns import feature_columns
from neuroddx.features.cohort import columns_of


def importance(cv: CrossValidation) -> pd.DataFrame:
    """The share of the folds in which sparse selection kept each feature, highest first."""
    columns = columns_of(cv.study.features, cv.main_features)
    selected = np.concatenate([result.selected for result in cv.folds.values()])
    times_selected = np.bincount(selected, minlength=len(cv.study.features))
    table = feature_columns(cv.study, columns).assign(selection_frequency=times_selected[columns] / len(cv.folds))
    return _highest_first(table, "selection_frequency")


def region_importance(cv: CrossValidation) -> pd.DataFrame:
    """The sum of those shares over each region's features, in each modality."""
    regional = importance(cv).query("region != ''")
    table = regional.groupby(["modality", "region"], as_index=False)["selection_frequency"].sum()
    return _highest_first(table, "selection_frequency")


def lime(cv: CrossValidation) -> pd.DataFrame:
    """For each classifier and class, each feature's mean LIME weight over the rows that were explained."""
    columns = columns_of(cv.study.features, cv.main_features)
    results = list(cv.folds.values())
    tables = []
    for classifier in results[0].lime:
        weights = np.sum([result.lime[classifier].weights for result in results], axis=0)
        explained = np.sum([result.lime[classifier].explained for result in results], axis=0)
        for k in np.flatnonzero(explained):
            values = {
                "classifier": classifier,
                "class": cv.classes[k],
                "weight": weights[k, columns] / explained[k],
                "explained": explained[k],
            }
            tables.append(_highest_first(feature_columns(cv.study, columns).assign(**values), "weight"))
    if not tables:
        return pd.DataFrame()
    return pd.concat(tables)


def _highest_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, ascending=False, kind="stable")
