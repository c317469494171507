"""Check a user's own library without preparing it."""

from pathlib import Path

import numpy as np

from neuroddx.atlases.choice import atlas_files, label_table, library_hash
from neuroddx.atlases.common import read_regions
from neuroddx.atlases.library import read_pair
from neuroddx.errors import InputError

MAX_UNLISTED_SHARE = 0.05  # of an atlas's labelled voxels; more suggests that the label table is not its own


def audit_library(folder: Path) -> str:
    """A one-line summary of a sound library. For any other, raises `InputError` with every atlas's problem."""
    library = str(folder.absolute())
    files = atlas_files(library)
    regions = read_regions(label_table(library))
    problems = []
    unlisted_numbers: set[int] = set()
    for name, t1_path, labels_path in files:
        try:
            _, labels = read_pair(t1_path, labels_path)
        except InputError as error:
            problems.append(f"atlas {name}: {error}")
            continue
        numbers = labels.data
        unlisted = (numbers > 0) & (regions.encode(numbers) == 0)
        unlisted_numbers.update(np.unique(numbers[unlisted]).tolist())
        if unlisted.sum() > MAX_UNLISTED_SHARE * np.count_nonzero(numbers):
            problems.append(
                f"atlas {name}: much of it has label numbers that are not listed; describe them in labels.tsv"
            )
    if problems:
        raise InputError("\n".join(problems))
    summary = f"{len(files)} atlases with {len(regions)} regions, hash {library_hash(library)}."
    if unlisted_numbers:
        summary += f" Unlisted labels are ignored: {', '.join(map(str, sorted(unlisted_numbers)))}."
    return summary
