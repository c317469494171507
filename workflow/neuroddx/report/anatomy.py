"""A brain with its regions, on which a value for each region can be painted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from matplotlib import colormaps

from neuroddx.core.geometry import Array, Image
from neuroddx.report.slices import T1_WHITE_LEVEL, Cut, blend, grey_panel, take_slices

COLOUR_MAP = "viridis"
COLOUR_MAP_STEPS = 256
VALUE_OPACITY = 0.8


def colour_table() -> Array:
    """The colour map from its lowest value to its highest, as RGB from 0 to 1, shaped (steps, 3)."""
    return colormaps[COLOUR_MAP](np.arange(COLOUR_MAP_STEPS))[:, :3]


@dataclass(frozen=True)
class Anatomy:
    """The template's brain or a patient's. Each modality, "t1" or "flair", has its own regions."""

    t1: Image
    labels: Mapping[str, Image]  # by modality; code 0 is the background
    names: Mapping[str, tuple[str, ...]]  # by modality, the names of codes 1, 2, ...
    template_to_subject: Array = field(default_factory=lambda: np.eye(4))

    def values_by_code(self, modality: str, values: Mapping[str, float]) -> Array:
        """Values by region name as an array indexed by code, with NaN for the background and regions without one."""
        region_values = [values.get(name, np.nan) for name in self.names[modality]]
        return np.array([np.nan, *region_values])

    def painted_panels(self, modality: str, values: Mapping[str, float], cuts: Sequence[Cut]) -> list[Array]:
        """A panel for each cut, with the regions' values, from 0 to 1, in colour. Other regions stay grey."""
        values_by_code = self.values_by_code(modality, values)
        colours = colour_table()
        t1_slices = take_slices(self.t1, self.template_to_subject, cuts)
        label_slices = take_slices(self.labels[modality], self.template_to_subject, cuts)
        panels = []
        for intensities, codes in zip(t1_slices, label_slices, strict=True):
            pixel_values = values_by_code[codes]
            steps = (np.nan_to_num(pixel_values).clip(0, 1) * (COLOUR_MAP_STEPS - 1)).astype(int)
            opacity = np.where(np.isfinite(pixel_values), VALUE_OPACITY, 0)
            panels.append(blend(grey_panel(intensities, T1_WHITE_LEVEL), colours[steps], opacity))
        return panels
