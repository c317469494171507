"""From a stripped brain to its regions, with a prepared library."""

from dataclasses import dataclass

from neuroddx.core.geometry import Image
from neuroddx.core.network import Layers
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.template import Alignment, Template, anchor_by_template, register_to_template
from neuroddx.imaging.segmentation.filling import fill_lesions
from neuroddx.imaging.segmentation.fusion import fuse
from neuroddx.imaging.segmentation.propagation import Atlas, propagate


@dataclass(frozen=True)
class Library:
    """A set of atlases, prepared for one resolution."""

    regions: Regions
    atlases: tuple[Atlas, ...]
    corrector: Layers  # empty if the library has too few atlases to train one
    count: int  # how many atlases or mirror images are registered to a scan


@dataclass(frozen=True)
class Segmentation:
    """Region codes on the brain's grid, and figures for QC."""

    labels: Image
    match: float  # the mean local correlation with the registered atlases
    agreement: float  # the mean share of atlases that give a voxel its final label
    contrast: float  # white minus grey matter, as a share of white
    noise: float  # the standard deviation in white matter, on the anchored scale


def segment(brain: Image, alignment: Alignment, template: Template, library: Library) -> Segmentation:
    """Label a bias-corrected T1 that is positive in the brain and zero outside it."""
    mask = brain.data > 0
    anchored = anchor_by_template(brain, alignment.subject_to_template, template)
    t1 = fill_lesions(anchored.image, template.white_depth, alignment.subject_to_template)
    if t1 is not anchored.image:  # there were lesions, which may have misled the first registration
        alignment = register_to_template(t1.like(t1.data * mask), alignment.template_to_subject.matrix, template)
    warped = propagate(t1, mask, alignment, template, library.atlases, library.regions, library.count)
    labels, agreement = fuse(t1, mask, warped, library.regions, library.corrector)
    return Segmentation(labels, warped.match, agreement, anchored.contrast, anchored.noise)
