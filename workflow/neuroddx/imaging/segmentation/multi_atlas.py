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
    regions: Regions
    atlases: tuple[Atlas, ...]
    corrector: Layers
    count: int  # how many atlases or mirror images are registered to a scan


@dataclass(frozen=True)
class Segmentation:
    labels: Image
    match: float
    agreement: float
    contrast: float
    noise: float


def segment(brain: Image, alignment: Alignment, template: Template, library: Library) -> Segmentation:
    scaled = anchor_by_template(brain, alignment.subject_to_template, template)
    t1, mask = fill_lesions(scaled.image, template.white_depth, alignment.subject_to_template), brain.data > 0
    alignment = (
        alignment
        if t1 is scaled.image
        else register_to_template(t1.like(t1.data * mask), alignment.template_to_subject.matrix, template)
    )
    warped = propagate(t1, mask, alignment, template, library.atlases, library.regions, library.count)
    labels, agreement = fuse(t1, mask, warped, library.regions, library.corrector)
    return Segmentation(labels, warped.match, agreement, scaled.contrast, scaled.noise)
