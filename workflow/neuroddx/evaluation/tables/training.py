"""What happened in training: the DNN's losses, and the hyperparameters that search chose."""

import pandas as pd

from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.evaluation.tables.columns import experiment_columns


def loss_curves(cv: CrossValidation) -> pd.DataFrame:
    """A row for each split and epoch of the DNN."""
    rows = []
    for split, result in cv.folds.items():
        if result.loss_curve is None:
            continue
        for epoch, (training, validation) in enumerate(result.loss_curve, start=1):
            rows.append({"split": split, "epoch": epoch, "training_loss": training, "validation_loss": validation})
    return pd.DataFrame(rows)


def tuning(cv: CrossValidation) -> pd.DataFrame:
    """A row for each split, experiment and searched hyperparameter."""
    rows = []
    for split, result in cv.folds.items():
        for experiment, hyperparameters in result.tuned.items():
            for name, value in hyperparameters.items():
                rows.append({"split": split, **experiment_columns(experiment), "setting": name, "value": value})
    return pd.DataFrame(rows)
