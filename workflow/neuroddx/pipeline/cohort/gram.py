"""Each region's intensity vectors and their Gram matrix, for all usable scans. No label is involved."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks, thread_map
from neuroddx.features.gram import inner_products
from neuroddx.io.files import atomic
from neuroddx.pipeline.cohort.region_vectors import SCANS_AT_ONCE, cohort_voxels, region_vectors
from neuroddx.pipeline.cohort.study_folder import StudyFolder
from neuroddx.pipeline.layout import GRAMS


@dataclass(frozen=True)
class CohortGrams:
    """The folder that this rule fills. A region is known by its position."""

    folder: Path

    def voxels(self, region: int) -> Array:
        return np.load(self.folder / f"{region}.voxels.npy")

    def vectors(self, region: int, scans: int) -> Array:
        return np.fromfile(self.folder / f"{region}.bytes", np.uint8).reshape(scans, -1)

    def gram(self, region: int) -> Array:
        return np.load(self.folder / f"{region}.npy")


def run(root: Path) -> None:
    study = StudyFolder(root)
    scans, voxels = study.usable, cohort_voxels(study)
    with atomic(root / GRAMS) as folder:
        folder.mkdir()
        for region, indices in enumerate(voxels.values()):
            np.save(folder / f"{region}.voxels.npy", indices)
        for batch in chunks(len(scans), SCANS_AT_ONCE):
            for region, vectors in enumerate(region_vectors(voxels, scans[batch])):
                with (folder / f"{region}.bytes").open("ab") as stream:
                    stream.write(vectors.tobytes())

        def write_gram(region: int) -> None:
            np.save(folder / f"{region}.npy", inner_products(CohortGrams(folder).vectors(region, len(scans))))

        thread_map(write_gram, range(len(voxels)))
