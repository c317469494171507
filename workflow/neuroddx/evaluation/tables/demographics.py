"""The cohort table of both papers, with Lampe's tests. Each person counts once."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort


class _Test(NamedTuple):
    """One test's result. The classes are empty for a test over all of them."""

    test: str
    class_a: str
    class_b: str
    statistic: float
    p: float


def people(cohort: Cohort) -> pd.DataFrame:
    """Each labelled person's first row: class, female, scanner, age, and any CSF and cognitive values.

    A column that nobody has is left out.
    """
    labelled = np.flatnonzero(cohort.labels >= 0)
    _, first_rows = np.unique(cohort.person[labelled], return_index=True)
    first = cohort.take(labelled[np.sort(first_rows)])
    columns = {
        "class": np.array(cohort.classes)[first.labels],
        "female": first.sex,
        "scanner": first.scanner,
        "age": first.age,
    }
    for k, feature in enumerate(cohort.features):
        if feature.group in ("csf", "cognitive"):
            columns[feature.name] = first.values[:, k]
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def demographics(table: pd.DataFrame) -> pd.DataFrame:
    """For each class in a table of `people`: its size, its women, each variable's mean and SD, and its scanners."""
    by_class = table.groupby("class", sort=True)
    columns = {"people": by_class.size()}
    if "female" in table:
        columns["female"] = by_class["female"].sum().astype(int)
    for name in _continuous_variables(table):
        columns[f"{name}_mean"] = by_class[name].mean()
        columns[f"{name}_sd"] = by_class[name].std()
    for scanner, counts in pd.crosstab(table["class"], table["scanner"]).items():
        if scanner:
            columns[f"scanner {scanner}"] = counts
    return pd.DataFrame(columns).reset_index()


def demographic_tests(table: pd.DataFrame) -> pd.DataFrame:
    """For each variable in a table of `people`: a test over all classes, then pairs with Bonferroni's correction."""
    variables = _continuous_variables(table)
    if "female" in table:
        variables.append("female")
    rows = []
    for variable in variables:
        known = table.dropna(subset=variable)
        groups = {name: group[variable].to_numpy() for name, group in known.groupby("class")}
        if len(groups) < 2 or known[variable].nunique() < 2:
            continue
        run_tests = _count_tests if variable == "female" else _rank_tests
        overall, *pairwise = run_tests(groups)
        rows.append((variable, *overall, min(overall.p, 1)))
        for test in pairwise:
            rows.append((variable, *test, min(test.p * len(pairwise), 1)))
    return pd.DataFrame(rows, columns=["variable", *_Test._fields, "p_bonferroni"])


def _continuous_variables(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in ("class", "female", "scanner")]


def _count_tests(groups: dict[str, Array]) -> list[_Test]:
    """For a variable of zeros and ones: the overall test, then each pair's."""
    counts = {name: [int(values.sum()), int((1 - values).sum())] for name, values in groups.items()}
    result = stats.chi2_contingency(list(counts.values()))
    tests = [_Test("chi-square", "", "", result.statistic, result.pvalue)]
    for a, b in combinations(groups, 2):
        result = stats.fisher_exact([counts[a], counts[b]])
        tests.append(_Test("fisher", a, b, result.statistic, result.pvalue))
    return tests


def _rank_tests(groups: dict[str, Array]) -> list[_Test]:
    """For a continuous variable: the overall test, then each pair's."""
    result = stats.kruskal(*groups.values())
    tests = [_Test("kruskal-wallis", "", "", result.statistic, result.pvalue)]
    for a, b in combinations(groups, 2):
        result = stats.mannwhitneyu(groups[a], groups[b])
        tests.append(_Test("wilcoxon", a, b, result.statistic, result.pvalue))
    return tests
