"""The reference scans' voxels, which grade a new patient. They are most of a model, so one region is read at a time."""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Grams
from neuroddx.features.gram import inner_products
from neuroddx.model.storage.manifest import GRADING, refusing_damage


@dataclass(frozen=True)
class ReferenceRegion:
    voxels: Array  # flat indices into a scan's template-space image, in C order
    vectors: Array  # the bytes there, shaped (reference scans, voxels); zero for a scan that lacks the region
    gram: Array  # the inner products of those rows, each less its own mean


def write_reference(path: Path, regions: Iterable[ReferenceRegion]) -> None:
    """As `numpy.savez` would, but without all regions in memory at once."""
    with zipfile.ZipFile(path, "w") as archive:
        for position, region in enumerate(regions):
            for name, array in (("voxels", region.voxels), ("vectors", region.vectors), ("gram", region.gram)):
                with archive.open(f"{position}/{name}.npy", "w", force_zip64=True) as stream:
                    np.save(stream, array, allow_pickle=False)


@dataclass(frozen=True)
class StoredReference:
    folder: Path
    format_version: int

    @property
    def has_voxels(self) -> bool:
        """Formats 1 and 2 hold the values in each region, but not where its voxels are."""
        return self.format_version >= 3

    def _read(self, region: int, *names: str) -> list[Array]:
        if self.format_version >= 3:
            path, prefix = self.folder / GRADING, f"{region}/"
        else:
            path, prefix = self.folder / "grading" / f"{region}.npz", ""
        with refusing_damage(self.folder), path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            return [arrays[prefix + name] for name in names]

    def voxels(self, region: int) -> Array:
        return self._read(region, "voxels")[0]

    def vectors_and_gram(self, region: int) -> list[Array]:
        return self._read(region, "vectors", "gram")

    def grams_with(self, patients: list[Array]) -> Grams:
        """Gram matrices of the reference scans followed by the patients, whose vectors are given region by region."""

        def gram(region: int) -> Array:
            vectors, among_reference = self.vectors_and_gram(region)
            across = inner_products(patients[region], vectors)
            return np.block([[among_reference, across.T], [across, inner_products(patients[region])]])

        return gram
