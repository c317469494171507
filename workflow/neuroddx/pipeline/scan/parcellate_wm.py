"""White-matter subregions, and with FLAIR the lesions in them."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.maps import Maps
from neuroddx.atlases.prepared import load_prepared
from neuroddx.imaging.measure.lesions import find_lesions
from neuroddx.imaging.measure.parcels import parcellate
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import read_stored, write_image
from neuroddx.io.tables import write_table
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, brain_only, read_alignment


def run(files: ScanFiles, job: Job, record: Record) -> None:
    maps: Maps = load_prepared(job["maps"])
    labels, names = read_stored(files["labels"]), maps.parcels.names
    labels = labels.like(maps.regions.encode(labels.data))
    to_template = read_alignment(files, record).subject_to_template
    parcels = parcellate(maps.parcels, labels, maps.regions, to_template)
    write_image(files["parcels"], parcels)
    write_table(files["parcel_table"], ["index", "name"], enumerate(names, 1))
    if files["flair"].exists():
        depth_mm = resample(common().template.white_depth, labels.grid, to_template).data
        lesions = find_lesions(brain_only(files, "flair"), labels.data, maps.regions, depth_mm)
        write_image(files["lesions"], lesions)
        volumes = np.bincount(parcels.data[lesions.data], minlength=len(names) + 1)[1:] * labels.grid.voxel_ml
        record["lesions"] = {"total": lesions.volume_ml} | dict(zip(names, volumes.tolist(), strict=True))
