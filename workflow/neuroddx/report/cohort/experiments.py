"""Which experiments the figures show, what they are called, and where their rows are in a table of results."""

import pandas as pd

from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.report.names import classifier_title

EXPERIMENT_COLUMNS = ["classifier", "features", "selection"]  # together, they name a row's experiment


def experiment_rows(table: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    return table[
        (table["classifier"] == experiment.classifier)
        & (table["features"] == experiment.features)
        & (table["selection"] == experiment.selection)
    ]


def experiment_title(experiment: Experiment) -> str:
    title = classifier_title(experiment.classifier)
    if experiment.selection == "sparse":
        title += " with selection"
    return title


def one_experiment_per_classifier(study: Study, results: Results) -> list[Experiment]:
    """The headline experiment, and then each other classifier on the main feature set."""
    experiments = [results.headline]
    for classifier in dict.fromkeys(study.settings.classifiers):
        if classifier != results.headline.classifier:
            # An ensemble is always the headline, so these all ran with the first kind of selection.
            experiments.append(Experiment(classifier, study.feature_sets[0], study.settings.selection[0]))
    return experiments
