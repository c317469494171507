"""Bootstrap confidence intervals over people.

A draw is a weight for each row, so that all draws are scored at once and every experiment shares them, which pairs
the comparisons. `scipy.stats.bootstrap` resamples the data anew for each statistic.
"""

from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array

TAIL = 0.025  # the probability beyond each end of a 95 % interval
PERCENTILES = (2.5, 97.5)  # those ends


class Estimate(NamedTuple):
    """A score's mean and standard deviation over repeats, and the 95 % interval of that mean."""

    mean: float
    sd: float
    ci_low: float
    ci_high: float


def bootstrap_counts(labels: Array, person: Array, draws: int, seed: int) -> Array:
    """How often each row's person is drawn, shaped (draws, rows). People are resampled within their class."""
    rng = np.random.default_rng(seed)
    _, first_row, person_of_row = np.unique(person, return_index=True, return_inverse=True)
    person_labels = labels[first_row]
    counts = np.zeros((draws, len(first_row)))
    for label in np.unique(person_labels):
        people = np.flatnonzero(person_labels == label)
        counts[:, people] = rng.multinomial(len(people), np.full(len(people), 1 / len(people)), draws)
    return counts[:, person_of_row]


def undetectable_share(class_sizes: Array) -> float:
    """The largest share of the population that a cohort with these people in each class could plausibly miss.

    Resampling cannot show an error that the cohort is too small to hold, so a perfect score would get no interval.
    This is the exact binomial limit for no events, 1 - TAIL^(1/n), with n the effective size of a class-balanced mean.
    """
    inverse_effective_size = np.sum(1 / class_sizes) / len(class_sizes) ** 2
    return 1 - TAIL**inverse_effective_size


def estimate(scores: Array, undetectable: float = 0.0) -> Estimate:
    """Summarise `scores`, shaped (repeats, 1 + draws), whose first column is the cohort itself.

    The percentile interval is widened to allow for a share `undetectable` of people who are all wrong, or all right.
    """
    observed = scores[:, 0]
    mean = observed.mean()
    low, high = np.nanpercentile(scores[:, 1:].mean(axis=0), PERCENTILES)
    if undetectable:
        low = min(low, mean * (1 - undetectable))
        high = max(high, mean + undetectable * (1 - mean))
    return Estimate(mean, float(sd_over_repeats(observed)), low, high)


def sd_over_repeats(values: Array) -> Array:
    """The sample standard deviation along the first axis; NaN, with no warning, for a single repeat."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return values.std(axis=0, ddof=1)
