"""Each region's intensity vectors and their Gram matrix, for all usable scans."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks, thread_map
from neuroddx.features.cohort import GradedRegion
from neuroddx.features.gram import inner_products
from neuroddx.io.files import atomic, read_json
from neuroddx.io.images import read_stored
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context
from neuroddx.pipeline.layout import ScanFiles
lazy from neuroddx.atlases.maps import Maps


def graded_regions(maps: Maps, scans: Sequence[ScanFiles]) -> tuple[GradedRegion, ...]:
    modalities = ["t1", *["flair"] * any(files["mni_flair"].exists() for files in scans)]
    return tuple(GradedRegion(name, modality) for modality in modalities for name in maps.graded[modality])


def region_vectors(maps: Maps, regions: Sequence[GradedRegion], scans: Sequence[ScanFiles]) -> Iterator[list[Array]]:
    """For a batch of scans at a time, each region's bytes with one row a scan; zero where the scan lacks it."""

    def one(files: ScanFiles) -> list[Array]:
        absent = read_json(files.record("measure"))["absent"]
        images = {m: read_stored(files[f"mni_{m}"]).data.ravel() for m in maps.graded if files[f"mni_{m}"].exists()}
        voxels = [maps.graded[r.modality][r.name] for r in regions]
        return [
            np.zeros(len(v), np.uint8) if r.name in absent[r.modality] else images[r.modality][v]
            for r, v in zip(regions, voxels, strict=True)
        ]

    for batch in chunks(len(scans), 64):
        yield [np.stack(rows) for rows in zip(*thread_map(one, scans[batch]), strict=True)]


def stored_vectors(folder: Path, region: int, rows: int) -> Array:
    return np.fromfile(folder / f"{region}.bytes", np.uint8).reshape(rows, -1)


def stored_gram(folder: Path, region: int) -> Array:
    return np.load(folder / f"{region}.npy")


def run(root: Path) -> None:
    context = Context(root)
    scans = [scan.files for scan in context.usable]
    regions = graded_regions(context.maps, scans) if scans else ()
    with atomic(root / layout.GRAMS) as folder:
        folder.mkdir()
        for batch in region_vectors(context.maps, regions, scans):
            for k, vectors in enumerate(batch):
                with (folder / f"{k}.bytes").open("ab") as stream:
                    stream.write(vectors.tobytes())
        thread_map(
            lambda k: np.save(folder / f"{k}.npy", inner_products(stored_vectors(folder, k, len(scans)))),
            range(len(regions)),
        )
