"""Grading, RUSBoost and the ensemble: speed beside scikit-learn, accuracy on tables, and calibration."""

from shared import CACHE, DATA, run_parts, show, timed  # isort: skip

import resource
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from neuroddx.config.load import resolve
from neuroddx.core.folds import Fold
from neuroddx.core.parallel import chunks, thread_map
from neuroddx.estimators import ForestClassifier, RUSBoostClassifier
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.rusboost import boost
from neuroddx.evaluation import metrics
from neuroddx.evaluation.experiments import FULL, MODEL, SHAREABLE, expected_core_minutes
from neuroddx.evaluation.fold_features import grade, regress_scanner, scale_fold
from neuroddx.evaluation.results import results_of, run_split
from neuroddx.evaluation.study import Study
from neuroddx.features.elastic_net import elastic_net
from neuroddx.features.gram import inner_products
from neuroddx.io.tables import read_table
from neuroddx.model.plausible_sets import plausible, thresholds
from neuroddx.model.predict import predict
from neuroddx.model.train import train
from neuroddx.pipeline.direct.table_study import Columns, table_study
from neuroddx.simulation.vectors import TONG_COUNTS, vector_cohort

LAMPE_COUNTS = {
    "alzheimer": 72,
    "bvFTD": 146,
    "cbs": 26,
    "psp": 154,
    "lvPPA": 30,
    "svPPA": 46,
    "nfvPPA": 58,
    "parkinson": 203,
    "msa_c": 21,
    "msa_p": 60,
}


def config(protocol="quick", label="class", **evaluation):
    return resolve([{"protocol": protocol, "label": label, "evaluation": evaluation}], Path())


def simulated_study(simulated, protocol="quick", **evaluation):
    grams = [simulated.gram(k) for k in range(len(simulated.regions))]
    return Study(
        simulated.cohort, config(protocol, **evaluation).evaluation, simulated.regions, "VaD"
    ), grams.__getitem__


def cross_validate(study, grams=None):
    outcomes = dict(
        zip(study.splits, thread_map(lambda split: run_split(study, split, grams), study.splits), strict=True)
    )
    return results_of(study, outcomes, pd.DataFrame({"row": range(len(study.cohort))}))


def balanced(results):
    return (
        results.tables["metrics"]
        .query("metric == 'balanced_accuracy'")
        .set_index(["classifier", "features", "selection"])["mean"]
    )


def oasis():
    table = pd.read_csv(DATA / "tables" / "oasis1_aseg.csv").query("Age >= 60").dropna(subset="CDR")
    return table.filter(regex="VOLUME|^Age$|^ICV$").assign(**{"class": table["CDR"].clip(upper=1)})


def lampe_like():
    """Simulated: the published atrophy per syndrome, and the spread and correlation of real control volumes."""
    rng, loss = np.random.default_rng(0), pd.read_csv(DATA / "tables" / "lampe_atrophy_percent.csv", index_col=0) / 100
    controls = oasis().query("`class` == 0")
    real = np.log(
        controls.filter(regex="(Hippocampus|Putamen|Caudate|Cerebral-Cortex|Amygdala|Stem).*VOLUME").div(
            controls["ICV"], axis=0
        )
    )
    spread, shared = real.std().median(), np.median(real.corr().to_numpy()[np.triu_indices(real.shape[1], 1)])
    labels = np.repeat(["control", *LAMPE_COUNTS], [124, *LAMPE_COUNTS.values()])
    mean = np.array(
        [np.zeros(len(loss)) if name == "control" else loss[f"delta_{name}_n"] for name in labels]
    ) * rng.gamma(6, 1 / 6, (len(labels), 1))
    noise = spread * (
        np.sqrt(shared) * rng.normal(size=(len(labels), 1)) + np.sqrt(1 - shared) * rng.normal(size=mean.shape)
    )
    return pd.DataFrame((1 + mean) * np.exp(noise), columns=loss.index).assign(**{"class": labels})


def real_tables():
    tables = {
        name: pd.read_csv(DATA / "tables" / f"{name}.csv").rename(columns={"Class": "class"})
        for name in ("glass", "ecoli", "vehicle", "csf_panel")
    }
    return {name: t[t.groupby("class")["class"].transform("size") >= 9] for name, t in tables.items()} | {
        "oasis1_aseg": oasis()
    }


def study_of(frame, settings, **columns):
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "table.tsv"), sep="\t", index=False)
        return table_study(read_table(path), settings, Columns(**columns)).study


def tables():
    """Every classifier with no search, 3 x 5 folds on the real tables and 1 x 5 on the simulated cohorts."""
    everything = {"classifiers": config("standard").evaluation.classifiers, "feature_sets": ["all"]}
    studies = {name: (study_of(t, config(repeats=3, **everything)), None) for name, t in real_tables().items()}
    studies["simulated Lampe"] = study_of(lampe_like(), config(**everything)), None
    studies["simulated Tong"] = simulated_study(vector_cohort(), **everything)
    rows = []
    for name, (study, grams) in studies.items():
        results = cross_validate(replace(study, models=(MODEL,)), grams)
        scores, tested = balanced(results).droplevel("features").sort_index(), results.out_of_fold[MODEL]
        singles, labels = scores.drop("ensemble"), study.cohort.labels[tested.rows]
        # Each half's thresholds are tried on the other half.
        half = pd.Series(labels).groupby(labels).cumcount().to_numpy() % 2 == 0
        covered, probabilities = np.zeros(len(labels)), tested.probabilities[""][0]
        for own in (half, ~half):
            covered[own] = plausible(probabilities[own], thresholds(labels[~own], probabilities[~own]))[
                np.arange(own.sum()), labels[own]
            ]
        coverage = pd.Series(covered).groupby(labels).mean()
        rows.append(
            {
                "data": name,
                "ensemble": scores["ensemble", "none"],
                "best other": singles.max(),
                "which": " ".join(singles.idxmax()),
            }
            | {
                "RUSBoost, selection": scores["rusboost", "sparse"],
                "coverage": coverage.mean(),
                "worst class": coverage.min(),
            }
        )
    show("Balanced accuracy, and coverage of the plausible sets", rows)


def _on_sklearn_trees(x, labels, rounds):
    rng, classes, smallest = np.random.default_rng(0), labels.max() + 1, np.bincount(labels).min()
    mislabel = (labels[:, None] != np.arange(classes)) / (len(x) * (classes - 1))
    for _ in range(rounds):
        rows = np.concatenate(
            [rng.choice(np.flatnonzero(labels == k), smallest, replace=False) for k in range(classes)]
        )
        tree = DecisionTreeClassifier(max_depth=4).fit(x[rows], labels[rows], mislabel.sum(axis=1)[rows])
        boost(mislabel, tree.predict_proba(x), labels)


def rusboost():
    study, grams = simulated_study(vector_cohort(), folds=10)
    fold = scale_fold(study, grade(study, grams, regress_scanner(study, [study.outer_fold("r1f1")]))[0])
    x, labels = fold.train, study.cohort.labels[fold.fold.train]
    RUSBoostClassifier(n_estimators=1).fit(x, labels)
    ours, theirs = (
        timed(lambda: RUSBoostClassifier().fit(x, labels))[1],
        timed(lambda: _on_sklearn_trees(x, labels, 500))[1],
    )
    row = {
        "size": f"{x.shape[0]} x {x.shape[1]}",
        "CPU s": ours,
        "on scikit-learn trees": theirs,
        "times ours": theirs / ours,
    }
    for name in ("glass", "ecoli"):
        table, folds = real_tables()[name], RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=1)
        row[name] = cross_val_score(
            RUSBoostClassifier(random_state=0),
            table.drop(columns="class"),
            table["class"],
            cv=folds,
            scoring="balanced_accuracy",
        ).mean()
    show("RUSBoost", [row])


def forest():
    rows = []
    for name, table in (real_tables() | {"simulated Lampe": lampe_like()}).items():
        study, row = study_of(table, config()), {"data": name}
        views, labels = (
            [scale_fold(study, one) for one in regress_scanner(study, list(map(study.outer_fold, study.splits)))],
            study.cohort.labels,
        )
        ForestClassifier(n_estimators=1).fit(views[0].train, labels[views[0].fold.train]).predict(views[0].test)
        truth, seconds = np.concatenate([labels[v.fold.test] for v in views]), []
        for tool, model in (
            ("ours", ForestClassifier()),
            ("scikit-learn", RandomForestClassifier(500, class_weight="balanced")),
        ):
            model.set_params(random_state=0)
            predicted, took = timed(lambda: [model.fit(v.train, labels[v.fold.train]).predict(v.test) for v in views])
            row[tool] = np.average(np.concatenate(predicted) == truth, weights=class_weights(truth))
            seconds.append(took)
        rows.append(row | {"times faster": seconds[1] / seconds[0]})
    show("Balanced accuracy of 500 trees, over five folds", rows)


def grading():
    """On the real region vectors that `heads.py cohort` leaves. Sixty is all the heads there are."""
    ours = theirs = gap = 0.0
    for path in sorted((CACHE / "ixi" / "work" / "grams").glob("*.bytes"))[::7]:
        vectors = np.fromfile(path, np.uint8).reshape(60, -1).astype(float)
        vectors = vectors[vectors.any(axis=1)]
        vectors -= vectors.mean(axis=1, keepdims=True)
        vectors -= vectors.mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        gram, barred = vectors @ vectors.T, np.eye(len(vectors), dtype=bool)
        elastic_net(gram, gram, barred, 0.2, 0.3)
        weights, seconds = timed(lambda: elastic_net(gram, gram, barred, 0.2, 0.3))
        ours += seconds
        for row, others in enumerate(~barred):
            l1, x, small = (
                0.2 * gram[row, others].max(),
                np.asfortranarray(vectors[others].T),
                gram[np.ix_(others, others)],
            )
            penalty = {"l1_ratio": l1 / (l1 + 0.3), "alphas": [(l1 + 0.3) / len(x)], "positive": True, "tol": 1e-8}
            found, seconds = timed(
                lambda: enet_path(x, vectors[row], precompute=small, Xy=gram[row, others], **penalty)
            )
            theirs, gap = theirs + seconds, max(gap, np.abs(found[1][:, 0] - weights[row, others]).max())
    show("Grading", [{"times faster than scikit-learn": theirs / ours, "largest difference": f"{gap:.0e}"}], 0)


def _peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _paper_study(times=1):
    simulated = vector_cohort({name: count * times for name, count in TONG_COUNTS.items()})
    only = {"classifiers": ["rusboost"], "selection": ["sparse"], "feature_sets": ["tong"], "leave_scanner_out": False}
    return simulated, Study(
        simulated.cohort, config("tong2017", repeats=1, **only).evaluation, simulated.regions, "VaD"
    )


def paper_size():
    simulated, study = _paper_study()
    grams, start = [simulated.gram(k) for k in range(len(study.regions))], time.monotonic()
    score = balanced(cross_validate(study, grams.__getitem__)).iloc[0]
    row = {"wall s": time.monotonic() - start, "peak GB": _peak_gb(), "balanced accuracy": score}
    show("One 10-fold run, 500 simulated subjects", [row], 2)


def tenfold_size():
    """One fold of that run, with its Gram matrices. The first pass loads the kernels."""
    rows = []
    for times in (1, 1, 10):
        simulated, study = _paper_study(times)
        seconds = timed(lambda: run_split(study, "r1f1", simulated.gram))[1]
        rows.append({"subjects": 500 * times, "CPU s": seconds, "peak GB": _peak_gb()})
    show("One fold of grading, selection and RUSBoost, 268 regions", rows[1:], 1)


def _protocol(name, study, grams):
    """Every split and the summary, beside the cost that a run would announce."""
    results, seconds = timed(lambda: cross_validate(study, grams))
    size = len(study.cohort), len(study.cohort.classes), len(study.features), len(study.regions)
    row = {"splits": len(study.splits), "core-minutes": seconds / 60}
    row |= {"announced": expected_core_minutes(study.settings, *size), "peak GB": _peak_gb()}
    show(f"{name} on {len(study.cohort)} simulated subjects", [row], 1)
    show("Balanced accuracy", balanced(results).reset_index(), 2)


def standard():
    study, grams = simulated_study(vector_cohort(), "standard")
    _protocol("standard", replace(study, models=(MODEL, SHAREABLE)), grams)


def tong():
    _protocol("One repeat of tong2017", *simulated_study(vector_cohort(), "tong2017", repeats=1))


def lampe():
    _protocol("One repeat of lampe2022", study_of(lampe_like(), config("lampe2022", repeats=1)), None)


@patch("neuroddx.model.explanations.drivers", lambda *_: {})  # most of the time, and no part of the score
def calibration():
    known, fresh = vector_cohort(), vector_cohort({name: 10 * count for name, count in TONG_COUNTS.items()}, seed=1)
    only = {"classifiers": ["ensemble"], "feature_sets": ["all"], "selection": ["none"], "leave_scanner_out": False}
    study, grams = simulated_study(known, "standard", search_steps=0, lime_per_fold=0, **only)
    study = replace(study, models=(MODEL,))
    tested = cross_validate(study, grams).out_of_fold[MODEL]
    prepared = grade(study, grams, regress_scanner(study, study.with_inner(study.outer_fold(FULL), FULL)))
    model, predictions = train(study, MODEL, prepared, None, tested), []
    for part in chunks(len(fresh.cohort), 500):
        patients = fresh.cohort.take(np.arange(part.start, part.stop))
        patients = replace(patients, person=patients.person + 500)
        predictions += predict(
            model, patients, lambda k: inner_products(np.vstack([known.vectors[k], fresh.vectors[k][part]]))
        )
    predicted, labels = np.array([one.probabilities for one in predictions]), fresh.cohort.labels
    coverage = pd.Series([one.plausible[k] for one, k in zip(predictions, labels, strict=True)]).groupby(labels).mean()
    row = {"balanced accuracy": np.average(predicted.argmax(axis=1) == labels, weights=class_weights(labels))}
    row |= {
        "calibration error": metrics.calibration_error(labels, predicted, class_weights(labels)),
        "set size": np.mean([one.plausible.sum() for one in predictions]),
    }
    show(
        "5,000 fresh simulated subjects",
        [row | {f"covers {name}": coverage[k] for k, name in enumerate(model.classes)}],
    )


def _skill(train, test, y, fold):
    predicted = (
        LogisticRegression(C=0.05, class_weight="balanced", max_iter=500).fit(train, y[fold.train]).predict(test)
    )
    return np.average(predicted == y[fold.test], weights=class_weights(y[fold.test]))


def scanners():
    """A linear classifier's skill on held-out rows, before and after regression fitted on the training rows."""
    table = pd.read_csv(DATA / "tables" / "fcon1000.csv").drop(columns="sub_id")
    table = table[table.groupby("site")["site"].transform("size") >= 10]
    table["class"] = np.where(table["age"] > 30, "older", "younger")
    real = study_of(table, config(), scanner="site", exclude=["age", "sex"])
    simulated, rows = replace(simulated_study(vector_cohort())[0], regions=()), []
    for name, study in (("fcon1000", real), ("simulated volumes", simulated)):
        cohort = study.cohort
        site = cohort.scanner if study is real else cohort.scanner == "1 T"
        folds = [Fold(*parts) for parts in StratifiedKFold(5, shuffle=True, random_state=0).split(site, site)]
        kept = scale(np.column_stack([cohort.age, table["sex"] if study is real else cohort.sex]))
        row = {"data": name, "chance": 1 / len(set(site))}
        row["scanner from age and sex"] = np.mean([_skill(kept[f.train], kept[f.test], site, f) for f in folds])
        for when, regression in (("before", "none"), ("after", "scanner")):
            one = replace(study, settings=study.settings.model_copy(update={"scanner_regression": regression}))
            views = [scale_fold(one, prepared) for prepared in regress_scanner(one, folds)]
            for target, y in (("scanner", site), ("class", cohort.labels)):
                row[f"{target} {when}"] = np.mean([_skill(v.train, v.test, y, v.fold) for v in views])
        rows.append(row)
    show("Balanced accuracy at telling the scanner, and the class", rows, 2)


if __name__ == "__main__":
    run_parts(paper_size, rusboost, forest, grading, scanners, tables, calibration, standard, tong, lampe, tenfold_size)
