"""Which splits and which classifiers a protocol runs. Planning uses it, so it imports no NumPy."""

from collections.abc import Sequence
from typing import NamedTuple

from neuroddx.config.settings import EvaluationSettings

FULL = "full"
MOST_SCANNER_SPLITS = 12


class Experiment(NamedTuple):
    classifier: str
    features: str
    selection: str = "none"
    without: str = ""  # inputs hidden from the test rows: csf, flair or csf+flair


MODEL = Experiment("ensemble", "all")
SHAREABLE = Experiment("ensemble", "shareable")


def split_names(settings: EvaluationSettings, scanners: int) -> list[str]:
    """The splits that give scores. `FULL`, which feeds only the final model, is not among them."""
    names = [f"r{r + 1}f{f + 1}" for r in range(settings.repeats) for f in range(settings.folds)]
    left_out = min(scanners, MOST_SCANNER_SPLITS) if settings.leave_scanner_out and scanners > 1 else 0
    return names + [f"scanner{k + 1}" for k in range(left_out)]


def repeat_and_fold(split: str) -> tuple[int, int]:
    repeat, fold = split[1:].split("f")
    return int(repeat) - 1, int(fold) - 1


def headline(settings: EvaluationSettings, feature_sets: Sequence[str]) -> Experiment:
    """The result to quote. It is fixed beforehand, because the best of many scores is too high."""
    if "ensemble" in settings.classifiers:
        return Experiment("ensemble", feature_sets[0])
    return reference(settings, feature_sets[0])


def reference(settings: EvaluationSettings, feature_set: str) -> Experiment:
    """What feature sets are compared with, and classifiers tested against: Tong's RUSBoost, if it runs."""
    name = "rusboost" if "rusboost" in settings.classifiers else settings.classifiers[0]
    return Experiment(name, feature_set, "sparse" if "sparse" in settings.selection and name != "ensemble" else "none")


def experiments(
    split: str, settings: EvaluationSettings, feature_sets: Sequence[str], models: Sequence[Experiment]
) -> list[Experiment]:
    """`models` will be saved, so the first repeat scores them whatever the protocol."""
    if split == FULL:
        return list(models)
    if split.startswith("scanner"):
        return [headline(settings, feature_sets)]
    wanted = [
        Experiment(name, feature_sets[0], selection)
        for name in settings.classifiers
        for selection in (["none"] if name == "ensemble" else settings.selection)  # it selects for itself
    ]
    wanted += [reference(settings, name) for name in feature_sets]
    return list(dict.fromkeys([*wanted, *(models if repeat_and_fold(split)[0] == 0 else ())]))


def expected_core_minutes(settings: EvaluationSettings, rows: int, classes: int, columns: int, regions: int) -> float:
    """A rough cost of all scoring splits, scaled from timings at 500 x 955 in five classes."""
    size, inner = max(rows / 500 * (columns / 955) ** 0.7 * (classes / 5) ** 0.5, 0.05), settings.inner_folds
    once = {"rusboost": 1.0, "svm": 0.05, "rf": 0.5, "gb": 0.6, "dnn": 0.6, "smote": 0.1, "mcknn": 0.02}
    search = {"svm": 0.03, "rf": 0.04, "gb": 0.25}
    seconds = sum(once.get(n, 0) + search.get(n, 0) * settings.search_steps * inner for n in settings.classifiers)
    seconds *= 1 + 0.6 * (len(settings.selection) - 1)
    seconds += 1.6 * (1 + inner) * ("ensemble" in settings.classifiers) + 0.4 * len(settings.feature_sets)
    grading = regions * 0.006 * (rows / 500) ** 2 * (1 + 0.5 * inner)
    return float(settings.repeats * settings.folds * (0.5 + size * seconds + grading) / 60)
