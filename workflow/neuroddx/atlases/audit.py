"""Check a user's own library without preparing it."""

from pathlib import Path

import numpy as np

from neuroddx.atlases.choice import atlas_files, label_table, library_hash
from neuroddx.atlases.common import read_regions
from neuroddx.atlases.library import read_pair
from neuroddx.errors import InputError


def audit_library(folder: Path) -> str:
    """A summary of a sound library. Raises with every problem of any other."""
    library = str(folder.absolute())
    files, regions, problems, strays = atlas_files(library), read_regions(label_table(library)), [], set()
    for name, *paths in files:
        try:
            numbers = read_pair(*paths)[1].data
        except InputError as error:
            problems.append(f"atlas {name}: {error}")
            continue
        unknown = (numbers > 0) & (regions.encode(numbers) == 0)
        strays |= set(np.unique(numbers[unknown]).tolist())
        if unknown.sum() > 0.05 * np.count_nonzero(numbers):
            problems.append(
                f"atlas {name}: much of it has label numbers that are not listed; describe them in labels.tsv"
            )
    if problems:
        raise InputError("\n".join(problems))
    ignored = f" Unlisted labels are ignored: {', '.join(map(str, sorted(strays)))}." * bool(strays)
    return f"{len(files)} atlases with {len(regions)} regions, hash {library_hash(library)}.{ignored}"
