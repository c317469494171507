"""The built-in template and stripping atlases, which every library shares."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from neuroddx.atlases.choice import BUILTIN_FOLDER, COMMON_KEY, LABELS
from neuroddx.atlases.prepared import cached
from neuroddx.core.geometry import Grid, Image
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import signed_distance
from neuroddx.imaging.preprocess.anchors import anchor_tissues
from neuroddx.imaging.preprocess.conform import reorient
from neuroddx.imaging.preprocess.head_finding import Finder
from neuroddx.imaging.preprocess.stripping import HeadAtlas
from neuroddx.imaging.regions import CSF, MAX_REGIONS, TISSUES, Regions
from neuroddx.imaging.registration.optimise import at_resolution
from neuroddx.imaging.registration.template import Template
from neuroddx.imaging.resampling import resample
from neuroddx.imaging.segmentation.filling import white_depth
from neuroddx.imaging.segmentation.fusion import CSF_THRESHOLD
from neuroddx.io.images import read_image, read_labels
from neuroddx.io.tables import is_missing, read_table
from neuroddx.io.values import numbers


@dataclass(frozen=True)
class Common:
    template: Template
    heads: tuple[HeadAtlas, ...]
    finder: Finder
    intracranial_ml: float  # the template's
    grid: Grid  # the template's, at 1 mm


def read_regions(path: Path) -> Regions:
    table = read_table(path)
    (indices, problems), (mirrors, more) = (numbers(table, table.require(name)) for name in ("index", "mirror"))
    names = ["_".join(name.casefold().replace("-", " ").split()) for name in table.cells(table.require("name"))]
    kinds = [kind.casefold() for kind in table.cells(table.require("tissue"))]
    rows = [k for k, index in enumerate(indices) if index != 0]
    mirrors = [index if np.isnan(mirror) else mirror for index, mirror in zip(indices, mirrors, strict=True)]
    problems, pairs = problems + more, set(zip(indices, mirrors, strict=True))
    for k in rows:
        faults = {
            "the index must be a new whole number": not 0 < indices[k] < 2**16
            or indices[k] % 1
            or indices[k] in indices[:k],
            "the name must be new": is_missing(names[k]) or names[k] in names[:k],
            f"the tissue must be one of {', '.join(TISSUES)}": kinds[k] not in TISSUES,
            "the mirror must be a row that mirrors it": (mirrors[k], indices[k]) not in pairs,
        }
        problems += [f"{table.name}, row {table.lines[k]}: {text}" for text, wrong in faults.items() if wrong]
    if len(rows) > MAX_REGIONS:
        problems.append(f"{table.name} has {len(rows)} regions; the limit is {MAX_REGIONS}")
    if problems:
        raise InputError("\n".join(problems))
    whole = (tuple(int(values[k]) for k in rows) for values in (indices, mirrors))
    return Regions(next(whole), tuple(names[k] for k in rows), tuple(kinds[k] for k in rows), next(whole))


def template_brain() -> tuple[Image, Image, Image, Regions]:
    """At 1 mm: the anchored template, its mask, and its labels with their regions.

    The labels as published spill over the sulci and cisterns, so dark voxels lose their tissue label.
    """
    t1, regions = read_image(BUILTIN_FOLDER / "template_T1w.nii.gz"), read_regions(LABELS)
    codes = regions.encode(read_labels(BUILTIN_FOLDER / "template_dseg.nii.gz").data)
    image = anchor_tissues(t1, regions.tissue[codes]).image
    codes[(t1.data == 0) | ((image.data < CSF_THRESHOLD + 0.05) & (regions.tissue[codes] != CSF))] = 0
    return image, t1.like(t1.data > 0), t1.like(codes), regions


def whole_head(name: str) -> tuple[Image, Image]:
    """A built-in head with its white matter near one, and its masks: 1 intracranial, 2 brain."""
    head = reorient(read_image(BUILTIN_FOLDER / f"{name}_T1w.nii.gz"))
    masks = reorient(read_labels(BUILTIN_FOLDER / f"{name}_masks.nii.gz"))
    return head.like(head.data / np.percentile(head.data[masks.data == 2], 80)), masks


def _head_atlas(name: str) -> HeadAtlas:
    head, masks = whole_head(name)
    distances = (at_resolution(signed_distance(masks.like(masks.data >= level)), 2) for level in (1, 2))
    return HeadAtlas(at_resolution(head, 2), *distances)


def _build() -> Common:
    image, mask, labels, regions = template_brain()
    t1 = at_resolution(image, 2)
    template = Template(
        t1,
        resample(labels.like(regions.tissue[labels.data]), t1.grid),
        resample(mask, t1.grid),
        at_resolution(white_depth(labels, regions), 2),
    )
    heads = tuple(thread_map(_head_atlas, ("mni6", "colin27")))
    mean = heads[0]
    head, near = at_resolution(mean.t1, 4), at_resolution(mean.to_intracranial, 4).data < 12
    finder = Finder(head, at_resolution(mean.t1.like(mean.t1.data * (mean.to_brain.data < 0)), 4), head.like(near))
    return Common(template, heads, finder, mean.t1.like(mean.to_intracranial.data < 0).volume_ml, image.grid)


@cache
def common() -> Common:
    return cached(COMMON_KEY, _build)
