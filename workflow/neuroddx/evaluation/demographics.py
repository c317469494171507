"""The cohort table of both papers, with Lampe's tests. Each person counts once."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from neuroddx.features.cohort import Cohort


def people(cohort: Cohort) -> pd.DataFrame:
    """Each labelled person's first row: class, sex, scanner, and then the numbers."""
    rows = np.flatnonzero(cohort.labels >= 0)
    first = cohort.take(rows[np.sort(np.unique(cohort.person[rows], return_index=True)[1])])
    table = pd.DataFrame(
        {
            "class": np.array(cohort.classes)[first.labels],
            "female": first.sex,
            "scanner": first.scanner,
            "age": first.age,
        }
    )
    extra = {f.name: first.values[:, k] for k, f in enumerate(cohort.features) if f.group in ("csf", "cognitive")}
    return table.assign(**extra).dropna(axis=1, how="all")


def _numbers(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in ("class", "female", "scanner")]


def demographics(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.groupby("class", sort=True)
    columns = {"people": groups.size()} | ({"female": groups["female"].sum().astype(int)} if "female" in table else {})
    for name in _numbers(table):
        columns |= {f"{name}_mean": groups[name].mean(), f"{name}_sd": groups[name].std()}
    columns |= {
        f"scanner {name}": counts for name, counts in pd.crosstab(table["class"], table["scanner"]).items() if name
    }
    return pd.DataFrame(columns).reset_index()


def demographic_tests(table: pd.DataFrame) -> pd.DataFrame:
    """Overall tests, then pairs of classes with Bonferroni's correction."""
    rows = []
    for name in [*_numbers(table), *table.columns.intersection(["female"])]:
        known = table.dropna(subset=name)
        groups = {label: part[name].to_numpy() for label, part in known.groupby("class")}
        if len(groups) < 2 or known[name].nunique() < 2:
            continue
        pairs = list(combinations(groups, 2))
        if name == "female":
            counts = {label: [int(values.sum()), int((1 - values).sum())] for label, values in groups.items()}
            found = [("chi-square", "", "", stats.chi2_contingency(list(counts.values())))]
            found += [("fisher", a, b, stats.fisher_exact([counts[a], counts[b]])) for a, b in pairs]
        else:
            found = [("kruskal-wallis", "", "", stats.kruskal(*groups.values()))]
            found += [("wilcoxon", a, b, stats.mannwhitneyu(groups[a], groups[b])) for a, b in pairs]
        rows += [
            (name, test, a, b, r.statistic, r.pvalue, min(r.pvalue * (len(pairs) if a else 1), 1))
            for test, a, b, r in found
        ]
    return pd.DataFrame(rows, columns=["variable", "test", "class_a", "class_b", "statistic", "p", "p_bonferroni"])
