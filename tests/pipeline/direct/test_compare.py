import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from scipy.stats import binomtest

import support
from neuroddx import api
from neuroddx.errors import InputError
from neuroddx.io.tables import read_table
from neuroddx.pipeline.direct import compare
from neuroddx.pipeline.direct.table_study import LEAK, Columns, table_study


@pytest.fixture
def table(tmp_path):
    rng, ill = np.random.default_rng(0), np.arange(60) // 2 % 2
    columns = {"Measure:volume": [f"s{k // 2}" for k in range(60)], "dx": np.where(ill, "AD", "CN")}
    columns |= {"Left-Hippocampus": rng.normal(4 - ill, 0.3), "gaps": np.where(rng.random(60) < 0.3, np.nan, ill + 2)}
    columns |= {"hand": rng.choice(["L", "R", "both"], 60), "5th-Ventricle": 0, "empty": "", "grade_t1_x_AD": ill}
    pd.DataFrame(columns).to_csv(tmp_path / "aseg.tsv", sep="\t", index=False)
    return tmp_path / "aseg.tsv"


def study(path, label="dx", **columns):
    return table_study(read_table(path), support.settings(label=label), Columns(**columns))


def test_columns_are_encoded_or_left_out_with_a_reason(table):
    found = study(table)
    assert [f.name for f in found.study.features] == ["Left-Hippocampus", "gaps", "hand=L", "hand=R", "hand=both"]
    assert dict(found.left_out).keys() == {"Measure:volume", "5th-Ventricle", "empty", "grade_t1_x_AD"}
    assert len(set(found.study.cohort.person)) == 30


def test_with_no_id_column_each_row_is_a_person(table):
    pd.read_csv(table, sep="\t").iloc[:, 1:].to_csv(table, index=False)
    assert len(set(study(table).study.cohort.person)) == 60


def test_whole_cohort_gradings_are_left_out_even_when_asked_for(finished):
    found = study(finished.out / "features/features.tsv", "diagnosis", features=["grade_*", "age"])
    assert [feature.name for feature in found.study.features] == ["age"]
    assert sum(why == LEAK for _, why in found.left_out) > 400


def test_grades_with_a_plus_are_categories(table):
    pd.read_csv(table, sep="\t").assign(g=["1", "1+", "2", "2+", "3+"] * 12).to_csv(table, sep="\t", index=False)
    assert [f.name for f in study(table, features=["g"]).study.features] == ["g=1", "g=1+", "g=2", "g=2+", "g=3+"]


def test_a_typing_slip_in_a_number_column_is_not_taken_for_a_category(table):
    frame = pd.read_csv(table, sep="\t", dtype=str)
    frame.loc[3, "Left-Hippocampus"] = "3.1x"
    frame.head(6).to_csv(table, sep="\t", index=False)
    with pytest.raises(InputError, match="row 5, column Left-Hippocampus"):
        study(table)


@pytest.mark.parametrize(
    ("protocol", "classifiers", "tables"),
    [
        ("tong2017", {"rusboost", "svm", "rf", "smote", "mcknn"}, {"comparisons", "importance", "confusion"}),
        ("lampe2022", {"dnn", "svm", "rf", "gb"}, {"lime", "loss_curves", "tuning", "per_class", "demographics"}),
    ],
)
def test_each_papers_protocol_gives_its_tables(table, protocol, classifiers, tables):
    fewer = support.SMALL | {"repeats": 2, "search_steps": 2}
    out = table.parent / "out"
    api.compare(table, "dx", out, protocol=protocol, evaluation=fewer)
    scores = support.tsv(out / "evaluation/metrics.tsv").query("metric == 'balanced_accuracy'")
    assert set(scores["classifier"]) == classifiers and scores["mean"].min() > 0.75
    assert {path.stem for path in (out / "evaluation").iterdir()} >= tables
    assert (
        support.tsv(out / "evaluation/predictions.tsv").groupby(["repeat", "participant_id"])["fold"].nunique().max()
        == 1
    )


def test_a_perfect_score_in_ten_people_has_the_exact_binomial_interval(tmp_path):
    pd.DataFrame({"x": [0, 1, 2, 1, 0, 9, 8, 9, 7, 8], "dx": [*"aaaaabbbbb"]}).to_csv(tmp_path / "t.csv", index=False)
    scores = api.compare(
        tmp_path / "t.csv", "dx", tmp_path / "out", protocol="quick", evaluation={"classifiers": "svm"}
    )
    best = scores.tables["metrics"].query("metric == 'accuracy'").iloc[0]
    assert (best["mean"], best["ci_low"], best["ci_high"]) == pytest.approx((1, *binomtest(10, 10).proportion_ci()))


def test_a_killed_comparison_leaves_no_worker_holding_the_folder(table):
    out = table.parent / "out"
    options = "--label", "dx", "--out", out, "--cores", "2", "--classifiers", "svm", "--set", "repeats=200"
    with subprocess.Popen([*support.COMMAND, "compare", table, *options]) as child:
        while not any(out.glob("work/*/r1f1.pickle")):
            assert child.poll() is None
            time.sleep(0.1)
        child.kill()
    with FileLock(out / ".lock", timeout=20) as lock:
        assert lock.is_locked


def test_an_interrupted_comparison_keeps_its_finished_splits(table, monkeypatch):
    ran, real = [], compare.run_split

    def failing_once(study, split):
        ran.append(split)
        if ran == ["r1f1", "r1f2"]:
            raise KeyboardInterrupt
        return real(study, split)

    monkeypatch.setattr(compare, "run_split", failing_once)
    arguments, small = (table, "dx", table.parent / "out"), support.SMALL | {"classifiers": ["svm"]}
    with pytest.raises(KeyboardInterrupt):
        api.compare(*arguments, evaluation=small)
    api.compare(*arguments, evaluation=small)
    assert ran == ["r1f1", "r1f2", "r1f2"]
