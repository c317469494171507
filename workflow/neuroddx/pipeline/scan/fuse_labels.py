"""Label the regions by multi-atlas fusion, and count their volumes on the input's own grid."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.atlases.prepared import load_prepared
from neuroddx.imaging.resampling import resample
from neuroddx.imaging.segmentation.multi_atlas import Library, segment
from neuroddx.io.images import write_image
from neuroddx.io.records import ScanRecord
from neuroddx.io.tables import write_table
from neuroddx.pipeline.jobs import LibraryJob
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import native_grid, read_alignment, read_brain


def run(files: ScanFiles, job: LibraryJob, record: ScanRecord) -> None:
    library: Library = load_prepared(job.library)
    regions = library.regions
    segmentation = segment(read_brain(files), read_alignment(files, record), common().template, library)
    working = segmentation.labels
    native = resample(working, native_grid(record))
    write_image(files["labels"], working.like(regions.decode(working.data)))
    write_image(files["dseg"], native.like(regions.decode(native.data)))
    write_table(files["dseg_table"], ["index", "name"], zip(regions.numbers, regions.names, strict=True))

    voxels = np.bincount(native.data[native.data > 0], minlength=len(regions) + 1)[1:]
    record.volumes = dict(zip(regions.names, (voxels * native.grid.voxel_ml).tolist(), strict=True))
    record.qc["atlas_match"] = segmentation.match
    record.qc["label_agreement"] = segmentation.agreement
    record.qc["contrast"] = segmentation.contrast
    record.qc["noise"] = segmentation.noise
