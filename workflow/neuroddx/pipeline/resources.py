"""What the rules ask of a cluster. The figures leave room over those measured in docs/benchmarks.md."""

from dataclasses import dataclass

from neuroddx.config.settings import BUILTIN_LIBRARY
from neuroddx.evaluation.experiments import expected_core_minutes
from neuroddx.pipeline.plan import Plan

RETRIES = 1
MOST_THREADS_FOR_A_SCAN = 8
LIBRARY_THREADS = 4

# With the default library and five classes.
FEATURES = 955
LAMPE_FEATURES = 64
GRADED_REGIONS = 268

SPARE_MINUTES = 2  # the scheduler's limit stays above our own, so that a time-out is recorded
LIBRARY_BASE_MB = 2000
LIBRARY_MB_PER_THREAD = 1500
COHORT_BASE_MB = 2500
COHORT_MB_PER_SCAN = 2
COHORT_BASE_MINUTES = 30
SCANS_PER_MINUTE = 50
SLOW_NODE_FACTOR = 5  # on the estimated time of a split


@dataclass(frozen=True)
class Resources:
    scan_step_minutes: int
    library_threads: int
    library_mb: int
    cohort_mb: int
    cohort_minutes: int
    cross_validation_core_minutes: float


def estimate_resources(plan: Plan) -> Resources:
    evaluation = plan.settings.evaluation
    labels = [row.label for row in plan.scans.values() if row.label]
    features = LAMPE_FEATURES if evaluation.feature_sets[0] == "lampe" else FEATURES
    core_minutes = expected_core_minutes(evaluation, len(labels), len(set(labels)), features, GRADED_REGIONS)
    split_minutes = core_minutes / (evaluation.repeats * evaluation.folds)
    library_threads = 1 if plan.atlases.library == BUILTIN_LIBRARY else LIBRARY_THREADS
    return Resources(
        scan_step_minutes=int(plan.settings.imaging.timeout_minutes) + SPARE_MINUTES,
        library_threads=library_threads,
        library_mb=LIBRARY_BASE_MB + LIBRARY_MB_PER_THREAD * library_threads,
        cohort_mb=COHORT_BASE_MB + COHORT_MB_PER_SCAN * len(plan.scans),
        cohort_minutes=int(COHORT_BASE_MINUTES + len(plan.scans) / SCANS_PER_MINUTE + SLOW_NODE_FACTOR * split_minutes),
        cross_validation_core_minutes=core_minutes,
    )
