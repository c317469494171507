"""A brain with its regions, on which a value for each region can be painted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from matplotlib import colormaps

from neuroddx.core.geometry import Array, Image
from neuroddx.report.qc.overlay import Cut, value_panels

RAMP = "viridis"


def ramp() -> Array:

    return colormaps[RAMP](np.arange(256))[:, :3]


@dataclass(frozen=True)
class Anatomy:
    """The template's or a patient's. `labels` and `names` give each modality's region codes and names."""

    t1: Image
    labels: Mapping[str, Image]
    names: Mapping[str, tuple[str, ...]]
    template_to_subject: Array = field(default_factory=lambda: np.eye(4))

    def by_code(self, modality: str, values: Mapping[str, float]) -> Array:
        return np.array([np.nan, *(values.get(name, np.nan) for name in self.names[modality])])

    def panels(self, modality: str, values: Mapping[str, float], cuts: Sequence[Cut]) -> list[Array]:
        by_code = self.by_code(modality, values)
        return value_panels(self.t1, self.labels[modality], by_code, self.template_to_subject, cuts, ramp())
