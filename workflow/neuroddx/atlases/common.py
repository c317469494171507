"""What every library shares: the built-in template and stripping atlases, and the format of a label table."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neuroddx.atlases.choice import BUILTIN_FOLDER, COMMON_KEY, LABELS
from neuroddx.atlases.prepared import cached
from neuroddx.core.geometry import Grid, Image
from neuroddx.core.parallel import thread_map
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import signed_distance
from neuroddx.imaging.preprocess.anchors import anchor_tissues
from neuroddx.imaging.preprocess.bias import WHITE_PERCENTILE
from neuroddx.imaging.preprocess.conform import reorient
from neuroddx.imaging.preprocess.head_finding import FINDER_MM, Finder
from neuroddx.imaging.preprocess.stripping import STRIPPING_MM, HeadAtlas
from neuroddx.imaging.regions import CSF, MAX_REGIONS, TISSUES, Regions
from neuroddx.imaging.registration.resolution import at_resolution
from neuroddx.imaging.registration.template import TEMPLATE_MM, Template
from neuroddx.imaging.resampling import resample
from neuroddx.imaging.segmentation.filling import white_depth
from neuroddx.imaging.segmentation.fusion import CSF_THRESHOLD
from neuroddx.io.images import read_image, read_labels
from neuroddx.io.tables import is_missing, read_table
from neuroddx.io.values import parse_numbers

HEAD_NAMES = ("mni6", "colin27")  # the first is an average of many heads, so it is also the finder's reference
# The values in a built-in head's masks.
INTRACRANIAL = 1
BRAIN = 2
SURROUNDINGS_MM = 12  # the finder compares this far outside the inner skull
MIN_TISSUE_LEVEL = CSF_THRESHOLD + 0.05  # darker voxels of the anchored template lose their tissue label
MAX_LABEL_NUMBER = 2**16 - 1


@dataclass(frozen=True)
class Common:
    """The prepared atlases that do not depend on the choice of library."""

    template: Template
    heads: tuple[HeadAtlas, ...]
    finder: Finder
    intracranial_ml: float  # of the average head in template space
    grid: Grid  # the template's, at 1 mm


class TemplateBrain(NamedTuple):
    """The template at 1 mm."""

    t1: Image  # on the anchored scale
    mask: Image
    labels: Image  # region codes
    regions: Regions


class WholeHead(NamedTuple):
    t1: Image  # with white matter near one
    masks: Image  # INTRACRANIAL or BRAIN, and zero outside the skull


class _LabelRow(NamedTuple):
    """One row of a label table, not yet checked."""

    number: float
    name: str
    kind: str
    mirror: float


def _row_faults(
    row: _LabelRow, earlier_numbers: set[float], earlier_names: set[str], mirror_pairs: set[tuple[float, float]]
) -> list[str]:
    faults = []
    valid_number = 0 < row.number <= MAX_LABEL_NUMBER and row.number % 1 == 0
    if not valid_number or row.number in earlier_numbers:
        faults.append("the index must be a new whole number")
    if is_missing(row.name) or row.name in earlier_names:
        faults.append("the name must be new")
    if row.kind not in TISSUES:
        faults.append(f"the tissue must be one of {', '.join(TISSUES)}")
    if (row.mirror, row.number) not in mirror_pairs:
        faults.append("the mirror must be a row that mirrors it")
    return faults


def read_regions(path: Path) -> Regions:
    """Read a label table, as docs/atlases.md describes it. Raises `InputError` with every problem at once."""
    table = read_table(path)
    indices, index_problems = parse_numbers(table, table.require("index"))
    mirrors, mirror_problems = parse_numbers(table, table.require("mirror"))
    names = table.cells(table.require("name"))
    kinds = table.cells(table.require("tissue"))
    rows = []
    for index, name, kind, mirror in zip(indices, names, kinds, mirrors, strict=True):
        snake_case = "_".join(name.casefold().replace("-", " ").split())
        rows.append(_LabelRow(index, snake_case, kind.casefold(), index if np.isnan(mirror) else mirror))

    problems = index_problems + mirror_problems
    mirror_pairs = {(row.number, row.mirror) for row in rows}
    earlier_numbers: set[float] = set()
    earlier_names: set[str] = set()
    regions = []
    for row, line in zip(rows, table.lines, strict=True):
        if row.number != 0:  # which is the background
            regions.append(row)
            for fault in _row_faults(row, earlier_numbers, earlier_names, mirror_pairs):
                problems.append(f"{table.name}, row {line}: {fault}")
        earlier_numbers.add(row.number)
        earlier_names.add(row.name)
    if len(regions) > MAX_REGIONS:
        problems.append(f"{table.name} has {len(regions)} regions; the limit is {MAX_REGIONS}")
    if problems:
        raise InputError("\n".join(problems))
    return Regions(
        numbers=tuple(int(row.number) for row in regions),
        names=tuple(row.name for row in regions),
        kinds=tuple(row.kind for row in regions),
        mirror_numbers=tuple(int(row.mirror) for row in regions),
    )


def template_brain() -> TemplateBrain:
    """Read the template. Its labels as published spill over the sulci and cisterns, so those are cleared."""
    t1 = read_image(BUILTIN_FOLDER / "template_T1w.nii.gz")
    regions = read_regions(LABELS)
    codes = regions.encode(read_labels(BUILTIN_FOLDER / "template_dseg.nii.gz").data)
    anchored = anchor_tissues(t1, regions.tissue[codes]).image
    spilled = (anchored.data < MIN_TISSUE_LEVEL) & (regions.tissue[codes] != CSF)
    codes[(t1.data == 0) | spilled] = 0
    return TemplateBrain(anchored, t1.like(t1.data > 0), t1.like(codes), regions)


def whole_head(name: str) -> WholeHead:
    """Read one of `HEAD_NAMES`."""
    t1 = reorient(read_image(BUILTIN_FOLDER / f"{name}_T1w.nii.gz"))
    masks = reorient(read_labels(BUILTIN_FOLDER / f"{name}_masks.nii.gz"))
    white_level = np.percentile(t1.data[masks.data == BRAIN], WHITE_PERCENTILE)
    return WholeHead(t1.like(t1.data / white_level), masks)


def _head_atlas(name: str) -> HeadAtlas:
    t1, masks = whole_head(name)
    return HeadAtlas(
        t1=at_resolution(t1, STRIPPING_MM),
        to_intracranial=at_resolution(signed_distance(masks.like(masks.data >= INTRACRANIAL)), STRIPPING_MM),
        to_brain=at_resolution(signed_distance(masks.like(masks.data >= BRAIN)), STRIPPING_MM),
    )


def _template(brain: TemplateBrain) -> Template:
    t1 = at_resolution(brain.t1, TEMPLATE_MM)
    return Template(
        t1=t1,
        tissue=resample(brain.labels.like(brain.regions.tissue[brain.labels.data]), t1.grid),
        mask=resample(brain.mask, t1.grid),
        white_depth=at_resolution(white_depth(brain.labels, brain.regions), TEMPLATE_MM),
    )


def _finder(atlas: HeadAtlas) -> Finder:
    head = at_resolution(atlas.t1, FINDER_MM)
    brain = at_resolution(atlas.t1.like(atlas.t1.data * (atlas.to_brain.data < 0)), FINDER_MM)
    surroundings = at_resolution(atlas.to_intracranial, FINDER_MM).data < SURROUNDINGS_MM
    return Finder(head, brain, head.like(surroundings))


def _build() -> Common:
    brain = template_brain()
    heads = tuple(thread_map(_head_atlas, HEAD_NAMES))
    average = heads[0]
    intracranial = average.t1.like(average.to_intracranial.data < 0)
    return Common(_template(brain), heads, _finder(average), intracranial.volume_ml, brain.t1.grid)


@cache
def common() -> Common:
    """The shared atlases, from the cache. The first call on a machine prepares them."""
    return cached(COMMON_KEY, _build)
