"""Cut the white matter into subregions and, with a FLAIR, find the lesions in them."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.maps import Maps
from neuroddx.atlases.prepared import load_prepared
from neuroddx.imaging.measure.lesions import find_lesions
from neuroddx.imaging.measure.parcels import parcellate
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import write_image
from neuroddx.io.records import ScanRecord
from neuroddx.io.tables import write_table
from neuroddx.pipeline.jobs import MapsJob
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import read_alignment, read_brain, read_region_codes


def run(files: ScanFiles, job: MapsJob, record: ScanRecord) -> None:
    maps: Maps = load_prepared(job.maps)
    names = maps.parcels.names
    labels = read_region_codes(files, maps.regions)
    subject_to_template = read_alignment(files, record).subject_to_template
    parcels = parcellate(maps.parcels, labels, maps.regions, subject_to_template)
    write_image(files["parcels"], parcels)
    write_table(files["parcel_table"], ["index", "name"], enumerate(names, 1))
    if not record.has_file("flair"):
        return

    depth_mm = resample(common().template.white_depth, labels.grid, subject_to_template).data
    lesions = find_lesions(read_brain(files, "flair"), labels.data, maps.regions, depth_mm)
    write_image(files["lesions"], lesions)
    volumes_ml = np.bincount(parcels.data[lesions.data], minlength=len(names) + 1)[1:] * labels.grid.voxel_ml
    record.lesions = {"total": lesions.volume_ml} | dict(zip(names, volumes_ml.tolist(), strict=True))
