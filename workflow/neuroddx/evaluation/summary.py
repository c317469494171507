"""From every split's outcome to the tables of scores."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_curve

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.evaluation import metrics
from neuroddx.evaluation.evaluate import SplitResult
from neuroddx.evaluation.experiments import Experiment, headline, reference, repeat_and_fold
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of

type Scores = dict[str, Array]  # metric -> (repeats, 1 + bootstrap draws); the first column is the sample itself
KEY = list(Experiment._fields[:3])


def _named(experiment: Experiment) -> dict[str, str]:
    return dict(zip(KEY, experiment, strict=False))


def _sd(values: Array) -> Any:
    return values.std(axis=0, ddof=1) if len(values) > 1 else np.full(values.shape[1:], np.nan)


def _spread(values: Array, unseen: float = 0.0) -> dict[str, float]:
    """The mean and deviation over repeats, and a bootstrap interval of that mean.

    The interval allows for a share `unseen` of people who are all wrong, or all right.
    """
    mean, (low, high) = values[:, 0].mean(), np.nanpercentile(values[:, 1:].mean(axis=0), [2.5, 97.5])
    if unseen:
        low, high = min(low, mean * (1 - unseen)), max(high, mean + unseen * (1 - mean))
    return {"mean": mean, "sd": float(_sd(values[:, 0])), "ci_low": low, "ci_high": high}


@dataclass
class Summary:
    study: Study
    outcomes: Mapping[str, SplitResult]

    def __post_init__(self) -> None:
        cohort, settings = self.study.cohort, self.study.settings
        self.classes, self.main = cohort.classes, self.study.feature_sets[0]
        self.headline = headline(settings, self.study.feature_sets)
        self.folds = {name: one for name, one in self.outcomes.items() if name.startswith("r")}
        self.rows = np.unique(np.concatenate([one.test for one in self.folds.values()]))
        self.labels, self.once = cohort.labels[self.rows], cohort.person_weights(self.rows)
        drawn = metrics.bootstrap_weights(self.labels, cohort.person[self.rows], settings.bootstrap, settings.seed)
        self.weights = np.vstack([np.ones(len(self.rows)), drawn]) * self.once
        # Resampling cannot show an error that the cohort is too small to hold, and gives a perfect score no interval.
        people = np.bincount(self.labels, self.once)[np.unique(self.labels)]
        self.unseen = 1 - 0.025 ** (np.sum(1 / people) / len(people) ** 2)
        self.said: dict[Experiment, Array] = self._gather("probabilities")
        self.plain = [experiment for experiment in self.said if not experiment.without]

    def _gather(self, attribute: str) -> dict[Any, Array]:
        """Out-of-fold probabilities, shaped (repeats, rows, classes)."""
        shape = len(self.rows), len(self.classes)
        repeats: dict[Any, dict[int, Array]] = defaultdict(lambda: defaultdict(lambda: np.full(shape, 1 / shape[1])))
        for split, outcome in self.folds.items():
            for key, said in getattr(outcome, attribute).items():
                repeats[key][repeat_and_fold(split)[0]][self.rows.searchsorted(outcome.test)] = said
        return {key: np.stack(list(each.values())) for key, each in repeats.items()}

    def _score(self, said: Array) -> Scores:
        each = [metrics.scores(self.labels, one, self.weights) for one in said]
        return {name: np.stack([one[name] for one in each]) for name in metrics.METRICS}

    @cached_property
    def scores(self) -> dict[Experiment, Scores]:
        return {experiment: self._score(said) for experiment, said in self.said.items()}

    def _counts(self, experiment: Experiment) -> Array:
        return np.concatenate([metrics.confusion(self.labels, one, self.once[None]) for one in self.said[experiment]])

    def metrics(self) -> pd.DataFrame:
        return pd.DataFrame(
            _named(e) | {"metric": m} | _spread(v, self.unseen) for e in self.plain for m, v in self.scores[e].items()
        )

    def missing_inputs(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"features": e.features, "without": e.without or "nothing"}
            | _spread(self.scores[e]["balanced_accuracy"], self.unseen)
            for e in self.said
            if e._replace(without="") in self.study.models
        )

    def comparisons(self) -> pd.DataFrame:
        """The papers' Mann-Whitney tests over repeats, beside a paired bootstrap over people."""
        base = reference(self.study.settings, self.main)
        pairs = [("classifier", e, base) for e in self.plain if e.features == self.main]
        pairs += [("features", e, base) for e in self.plain if e._replace(features=self.main) == base]
        pairs += [("selection", e, e._replace(selection="none")) for e in self.plain if e.selection == "sparse"]
        pairs += [("headline", e, self.headline) for e in self.plain if e.features == self.main]
        rows = []
        for kind, one, other in pairs:
            for metric in metrics.METRICS if one != other and other in self.scores else ():
                a, b = self.scores[one][metric], self.scores[other][metric]
                a, b = a[: len(b)], b[: len(a)]
                spread = _spread(a - b)
                test = stats.mannwhitneyu(a[:, 0], b[:, 0]).pvalue if len(a) > 1 else np.nan
                against = {f"against_{key}": value for key, value in _named(other).items()}
                found = {
                    "difference": spread["mean"],
                    "ci_low": spread["ci_low"],
                    "ci_high": spread["ci_high"],
                    "mann_whitney_p": test,
                }
                rows.append({"comparison": kind} | _named(one) | against | {"metric": metric} | found)
        return pd.DataFrame(rows)

    def confusion(self) -> pd.DataFrame:
        rows = []
        for experiment in self.plain:
            counts = self._counts(experiment)
            shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1e-12)
            people, mean, sd = counts.mean(axis=0), shares.mean(axis=0), _sd(shares)
            for at in np.ndindex(people.shape):
                cell = {
                    "true": self.classes[at[0]],
                    "predicted": self.classes[at[1]],
                    "people": people[at],
                    "share": mean[at],
                    "share_sd": sd[at],
                }
                rows.append(_named(experiment) | cell)
        return pd.DataFrame(rows)

    def per_class(self) -> pd.DataFrame:
        """Precision counts as zero in a repeat that never calls the class."""
        return pd.DataFrame(
            _named(e) | {"class": name, "metric": metric, "mean": values[:, k].mean(), "sd": float(_sd(values[:, k]))}
            for e in self.plain
            for metric, raw in metrics.per_class(self._counts(e)).items()
            for values in [np.nan_to_num(raw)]
            for k, name in enumerate(self.classes)
        )

    def predictions(self, identities: pd.DataFrame) -> pd.DataFrame:
        """Every out-of-fold prediction. `identities` names the cohort's rows."""
        names, parts = np.array(self.classes, object), []
        for split, outcome in self.folds.items():
            repeat, fold = repeat_and_fold(split)
            wanted = [e for e in outcome.probabilities if not e.without]
            rows, said = np.tile(outcome.test, len(wanted)), np.vstack([outcome.probabilities[e] for e in wanted])
            columns = {key: np.repeat([e[k] for e in wanted], len(outcome.test)) for k, key in enumerate(KEY)}
            columns |= {"true": names[self.study.cohort.labels[rows]], "predicted": names[said.argmax(axis=1)]}
            columns |= {f"p_{name}": said[:, k] for k, name in enumerate(self.classes)}
            parts.append(identities.iloc[rows].assign(repeat=repeat + 1, fold=fold + 1, **columns))
        return pd.concat(parts)

    def roc(self) -> pd.DataFrame:
        """Over the rows of all repeats. Averaging a person's probabilities first would score a better model."""
        said, grid, rows = self.said[self.headline], np.linspace(0, 1, 101), []
        labels, once = (np.tile(part, len(said)) for part in (self.labels, self.once))
        for k in np.unique(labels):
            false, true, _ = roc_curve(labels == k, said[..., k].ravel(), sample_weight=once)
            curve = {"false_positive_rate": grid, "sensitivity": true[false.searchsorted(grid + 1e-9) - 1]}
            rows.append(pd.DataFrame({"class": self.classes[k], **curve, "auc": np.trapezoid(true, false)}))
        return pd.concat(rows)

    def calibration(self) -> pd.DataFrame:
        """The headline's reliability, with classes weighted to the priors that it assumes."""
        priors, said = self.study.settings.priors, self.said[self.headline]
        weight = self.once * (1 if priors == "observed" else class_weights(self.labels))
        if not isinstance(priors, str):
            weight *= np.array([priors[name] for name in self.classes])[self.labels]
        share, confidence, accuracy = metrics.reliability(
            np.tile(self.labels, len(said)), said.reshape(-1, said.shape[-1]), np.tile(weight, len(said))
        )
        return pd.DataFrame(
            {
                "bin_low": np.arange(metrics.BINS) / metrics.BINS,
                "share": share,
                "confidence": confidence,
                "accuracy": accuracy,
            }
        )

    def confounds(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"predictor": name} | _spread(self._score(said)["balanced_accuracy"], self.unseen)
            for name, said in self._gather("confounds").items()
        )

    def scanners(self) -> pd.DataFrame:
        """Leave-one-scanner-out scores of the headline, for each scanner and pooled."""
        cohort = self.study.cohort
        left = [
            (str(cohort.scanner[o.test[0]]), o.test, o.probabilities[self.headline])
            for n, o in self.outcomes.items()
            if n.startswith("scanner")
        ]
        if left:
            left.append(
                ("all left out", np.concatenate([rows for _, rows, _ in left]), np.vstack([said for *_, said in left]))
            )
        table = []
        for name, rows, said in left:
            found = metrics.scores(cohort.labels[rows], said, cohort.person_weights(rows)[None])
            size = {"scanner": name, "people": len(set(cohort.person[rows])), "classes": len(set(cohort.labels[rows]))}
            table.append(size | {metric: found[metric][0] for metric in ("accuracy", "balanced_accuracy")})
        return pd.DataFrame(table)

    def _describe(self, columns: Array) -> pd.DataFrame:
        described = [self.study.features[k] for k in columns]
        return pd.DataFrame(
            [(f.name, f.group, f.modality, f.region) for f in described],
            columns=["feature", "group", "modality", "region"],
        )

    def importance(self) -> pd.DataFrame:
        columns = columns_of(self.study.features, self.main)
        chosen = np.bincount(
            np.concatenate([one.selected for one in self.folds.values()]), minlength=len(self.study.features)
        )
        table = self._describe(columns).assign(selection_frequency=chosen[columns] / len(self.folds))
        return table.sort_values("selection_frequency", ascending=False, kind="stable")

    def region_importance(self) -> pd.DataFrame:
        table = (
            self.importance()
            .query("region != ''")
            .groupby(["modality", "region"], as_index=False)["selection_frequency"]
            .sum()
        )
        return table.sort_values("selection_frequency", ascending=False, kind="stable")

    def lime(self) -> pd.DataFrame:
        columns, parts = columns_of(self.study.features, self.main), []
        for name in next(iter(self.folds.values())).lime:
            total, count = (np.sum([one.lime[name][k] for one in self.folds.values()], axis=0) for k in range(2))
            for k in np.flatnonzero(count):
                found = {
                    "classifier": name,
                    "class": self.classes[k],
                    "weight": total[k, columns] / count[k],
                    "explained": count[k],
                }
                parts.append(
                    self._describe(columns).assign(**found).sort_values("weight", ascending=False, kind="stable")
                )
        return pd.concat(parts) if parts else pd.DataFrame()

    def loss_curves(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"split": split, "epoch": epoch + 1, "training_loss": train, "validation_loss": held}
            for split, one in self.folds.items()
            for epoch, (train, held) in enumerate(() if one.loss_curve is None else one.loss_curve)
        )

    def tuning(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"split": split} | _named(experiment) | {"setting": name, "value": value}
            for split, one in self.folds.items()
            for experiment, chosen in one.tuned.items()
            for name, value in chosen.items()
        )

    def tables(self, identities: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Those with any rows."""
        makers = (
            self.metrics, self.comparisons, self.confusion, self.per_class, self.roc, self.calibration, self.confounds,
            self.scanners, self.missing_inputs, self.importance, self.region_importance, self.lime,
            self.loss_curves, self.tuning,
        )  # fmt: skip
        tables = {make.__name__: make() for make in makers} | {"predictions": self.predictions(identities)}
        return {name: table for name, table in tables.items() if len(table)}
