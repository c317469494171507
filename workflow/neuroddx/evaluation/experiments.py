"""Which splits and which experiments a protocol runs, and at what cost. Planning uses it, so it imports no NumPy.

A split is one division into training and test rows, known by its name:

    r2f3        fold 3 of repeat 2 of cross-validation
    scanner1    the largest scanner is left out
    full        all labelled rows train the final model
"""

from collections.abc import Sequence
from typing import NamedTuple

from neuroddx.config.classifiers import CLASSIFIERS
from neuroddx.config.settings import EvaluationSettings

FULL = "full"
MOST_SCANNER_SPLITS = 12  # bounds the cost of a cohort with many sites; chosen by hand

# The simulated cohort on which the costs in CLASSIFIERS were timed.
TIMED_ROWS = 500
TIMED_COLUMNS = 955
TIMED_CLASSES = 5
# The rest of the cost model, set by hand to match the protocols' measured times. Seconds are CPU seconds in one split.
COLUMNS_EXPONENT = 0.7
CLASSES_EXPONENT = 0.5
MIN_RELATIVE_SIZE = 0.05  # however small the table, a fit costs this share of the timed one
SELECTED_FIT_COST = 0.6  # of the fits on selected features, relative to those on all features
FEATURE_SET_SECONDS = 0.4  # for the reference classifier on each feature set
GRADING_SECONDS = 0.006  # for one region in the outer fold; it grows with the square of the rows
INNER_GRADING_COST = 0.5  # of grading an inner fold, relative to the outer one
OVERHEAD_SECONDS = 0.5


class Experiment(NamedTuple):
    """One classifier on one feature set."""

    classifier: str
    features: str
    selection: str = "none"  # or sparse
    without: str = ""  # inputs hidden from the test rows: csf, flair or csf+flair


# The two models that a run saves.
MODEL = Experiment("ensemble", "all")
SHAREABLE = Experiment("ensemble", "shareable")


def split_names(settings: EvaluationSettings, scanners: int) -> list[str]:
    """The splits that give scores. `FULL`, which feeds only the final model, is not among them."""
    names = []
    for repeat in range(1, settings.repeats + 1):
        names += [f"r{repeat}f{fold}" for fold in range(1, settings.folds + 1)]
    if settings.leave_scanner_out and scanners > 1:
        names += [f"scanner{rank}" for rank in range(1, min(scanners, MOST_SCANNER_SPLITS) + 1)]
    return names


def is_cross_validation(split: str) -> bool:
    return split.startswith("r")


def is_scanner_split(split: str) -> bool:
    return split.startswith("scanner")


def repeat_and_fold(split: str) -> tuple[int, int]:
    """Of a cross-validation split, both counted from zero."""
    repeat, fold = split.removeprefix("r").split("f")
    return int(repeat) - 1, int(fold) - 1


def scanner_rank(split: str) -> int:
    """Of the scanner that a split leaves out, with zero for the largest."""
    return int(split.removeprefix("scanner")) - 1


def headline(settings: EvaluationSettings, feature_sets: Sequence[str]) -> Experiment:
    """The result to quote. It is fixed beforehand, because the best of many scores is too high."""
    if "ensemble" in settings.classifiers:
        return Experiment("ensemble", feature_sets[0])
    return reference(settings, feature_sets[0])


def reference(settings: EvaluationSettings, feature_set: str) -> Experiment:
    """What feature sets are compared with, and classifiers tested against: Tong's RUSBoost, if it runs."""
    classifier = "rusboost" if "rusboost" in settings.classifiers else settings.classifiers[0]
    if "sparse" in _selections(settings, classifier):
        return Experiment(classifier, feature_set, "sparse")
    return Experiment(classifier, feature_set)


def _selections(settings: EvaluationSettings, classifier: str) -> Sequence[str]:
    if classifier == "ensemble":  # it selects features for itself
        return ["none"]
    return settings.selection


def experiments(
    split: str, settings: EvaluationSettings, feature_sets: Sequence[str], models: Sequence[Experiment]
) -> list[Experiment]:
    """What a split runs: every classifier on the first feature set, and the reference classifier on each set.

    `models` will be saved, so the first repeat scores them whatever the protocol.
    """
    if split == FULL:
        return list(models)
    if is_scanner_split(split):
        return [headline(settings, feature_sets)]
    wanted = []
    for classifier in settings.classifiers:
        for selection in _selections(settings, classifier):
            wanted.append(Experiment(classifier, feature_sets[0], selection))
    wanted += [reference(settings, feature_set) for feature_set in feature_sets]
    repeat, _ = repeat_and_fold(split)
    if repeat == 0:
        wanted += models
    return list(dict.fromkeys(wanted))  # without duplicates, in order


def expected_core_minutes(settings: EvaluationSettings, rows: int, classes: int, columns: int, regions: int) -> float:
    """A rough cost of all cross-validation splits, for a table of `rows` by `columns` with `regions` to grade."""
    relative_rows = rows / TIMED_ROWS
    relative_columns = columns / TIMED_COLUMNS
    relative_classes = classes / TIMED_CLASSES
    relative_size = relative_rows * relative_columns**COLUMNS_EXPONENT * relative_classes**CLASSES_EXPONENT
    fitting_seconds = max(relative_size, MIN_RELATIVE_SIZE) * _fitting_seconds(settings)
    grading_seconds = regions * GRADING_SECONDS * relative_rows**2 * (1 + INNER_GRADING_COST * settings.inner_folds)
    split_seconds = OVERHEAD_SECONDS + fitting_seconds + grading_seconds
    return float(settings.repeats * settings.folds * split_seconds / 60)


def _fitting_seconds(settings: EvaluationSettings) -> float:
    """The CPU seconds of all fits in one split, at the timed cohort's size."""
    single_seconds = []
    ensemble_seconds = 0.0
    for name in settings.classifiers:
        choice = CLASSIFIERS[name]
        if name == "ensemble":  # fitted in every inner fold too, but for only one kind of selection
            ensemble_seconds = choice.fit_seconds * (1 + settings.inner_folds)
        else:
            search_seconds = choice.search_fit_seconds * settings.search_steps * settings.inner_folds
            single_seconds.append(choice.fit_seconds + search_seconds)
    selection_factor = 1 + SELECTED_FIT_COST * (len(settings.selection) - 1)
    feature_set_seconds = FEATURE_SET_SECONDS * len(settings.feature_sets)
    return sum(single_seconds) * selection_factor + (ensemble_seconds + feature_set_seconds)
