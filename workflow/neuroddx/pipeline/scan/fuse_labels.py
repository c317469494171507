"""Multi-atlas label fusion."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.prepared import load_prepared
from neuroddx.imaging.resampling import resample
from neuroddx.imaging.segmentation.multi_atlas import Library, segment
from neuroddx.io.images import write_image
from neuroddx.io.tables import write_table
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, brain_only, native_grid, read_alignment


def run(files: ScanFiles, job: Job, record: Record) -> None:
    library: Library = load_prepared(job["library"])
    found, regions = (
        segment(brain_only(files), read_alignment(files, record), common().template, library),
        library.regions,
    )
    native = resample(found.labels, native_grid(record))
    write_image(files["labels"], found.labels.like(regions.decode(found.labels.data)))
    write_image(files["dseg"], native.like(regions.decode(native.data)))
    write_table(files["dseg_table"], ["index", "name"], zip(regions.numbers, regions.names, strict=True))
    counts = np.bincount(native.data[native.data > 0], minlength=len(regions) + 1)[1:]
    record["volumes"] = dict(zip(regions.names, (counts * native.grid.voxel_ml).tolist(), strict=True))
    record["qc"] |= {
        "atlas_match": found.match,
        "label_agreement": found.agreement,
        "contrast": found.contrast,
        "noise": found.noise,
    }
