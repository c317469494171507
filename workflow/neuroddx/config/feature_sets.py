"""Features come in blocks, such as volumes or CSF values. A feature set is a named choice of blocks."""

IMAGING_BLOCKS = ("volumes", "lampe", "lesions", "grading")
ALL_BLOCKS = (*IMAGING_BLOCKS, "csf", "age", "table")  # `table` holds the columns that `compare` reads

# Those that `evaluation.feature_sets` can name.
FEATURE_SETS = {
    "all": ALL_BLOCKS,
    "tong": ("volumes", "grading", "csf", "age"),
    "imaging": IMAGING_BLOCKS,
    "volumes": ("volumes",),
    "grading": ("grading",),
    "lesions": ("lesions",),
    "csf": ("csf",),
    "lampe": ("lampe",),
    "cognitive": (*ALL_BLOCKS, "cognitive"),
}
# Grading a new scan needs the training scans, so the model that is meant for sharing goes without.
SHAREABLE_BLOCKS = tuple(block for block in ALL_BLOCKS if block != "grading")


def blocks_of(feature_set: str) -> tuple[str, ...]:
    return SHAREABLE_BLOCKS if feature_set == "shareable" else FEATURE_SETS[feature_set]
