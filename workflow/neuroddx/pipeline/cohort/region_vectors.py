"""The regions that are graded, where their voxels are in template space, and the scans' intensities there."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.features.cohort import GradedRegion
from neuroddx.io.images import read_stored
from neuroddx.pipeline.cohort.study_folder import Scan, StudyFolder
lazy from neuroddx.model.storage.folder import StoredModel

SCANS_AT_ONCE = 64  # bounds the memory: at 1 mm, a scan's regions take 4 MB

type RegionVoxels = dict[GradedRegion, Array]  # flat indices into an image in template space


def cohort_voxels(folder: StudyFolder) -> RegionVoxels:
    """The library's regions on T1 and, if any usable scan has a FLAIR, its white-matter subregions on that."""
    voxels = {}
    for modality in ("t1", "flair"):
        if any(scan.record.has_file(f"mni_{modality}") for scan in folder.usable):
            for name, indices in folder.maps.graded[modality].items():
                voxels[GradedRegion(name, modality)] = indices
    return voxels


def model_voxels(stored: StoredModel, folder: StudyFolder) -> RegionVoxels:
    """The regions exactly as the model was trained with them. They come out differently on other processors."""
    regions, reference = stored.model.regions, stored.reference
    if reference.has_voxels:
        return {region: reference.voxels(position) for position, region in enumerate(regions)}
    voxels = {}
    for position, region in enumerate(regions):
        indices = folder.maps.graded[region.modality].get(region.name, ())
        if len(indices) == reference.vectors_and_gram(position)[0].shape[1]:
            voxels[region] = np.asarray(indices)
    if len(voxels) < len(regions):
        raise InputError(
            f"the model has format {reference.format_version}, which does not say where its regions' voxels are, and "
            f"{len(regions) - len(voxels)} of its {len(regions)} regions are of another size on this machine. "
            "Set NEURODDX_CACHE to the cache that it was trained with, or a copy of it. "
            "Or run its study again with this release, which redoes no imaging and saves a model that stands alone"
        )
    return voxels


def region_vectors(voxels: RegionVoxels, scans: Sequence[Scan]) -> list[Array]:
    """For each region, the normalised intensities as bytes, shaped (scans, voxels); zero for a scan that lacks it."""

    def of_one_scan(scan: Scan) -> list[Array]:
        images = {}
        for modality in {region.modality for region in voxels}:
            if scan.record.has_file(f"mni_{modality}"):
                images[modality] = read_stored(scan.files[f"mni_{modality}"]).data.ravel()
        vectors = []
        for region, indices in voxels.items():
            if region.modality in images and region.name not in scan.record.absent[region.modality]:
                vectors.append(images[region.modality][indices])
            else:
                vectors.append(np.zeros(len(indices), np.uint8))
        return vectors

    return [np.stack(rows) for rows in zip(*thread_map(of_one_scan, scans), strict=True)]
