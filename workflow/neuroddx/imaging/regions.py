"""The regions of an atlas library."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array

CSF, GREY, WHITE = 0, 1, 2
TISSUES = {"csf": CSF, "gm": GREY, "cortex": GREY, "wm": WHITE}
MOST_REGIONS = 255


@dataclass(frozen=True)
class Regions:
    """Inside the pipeline a region's code is its position here plus one; code 0 is unlabelled."""

    numbers: tuple[int, ...]
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    mirror_numbers: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def tissue(self) -> Array:
        """Each code's tissue class; unlabelled space looks like CSF."""
        return np.array([CSF, *(TISSUES[kind] for kind in self.kinds)], np.uint8)

    @property
    def cortex(self) -> Array:
        return np.array([False, *(kind == "cortex" for kind in self.kinds)])

    @property
    def cerebral_white(self) -> Array:
        """By name where the library has such names, and otherwise all white matter."""
        named = self.named("cerebral_white")
        return named if named.any() else self.tissue == WHITE

    @property
    def mirror(self) -> Array:
        """Each code's counterpart on the other side."""
        return self.encode(np.array([0, *self.mirror_numbers]))

    def named(self, *parts: str) -> Array:
        """For each code, whether its name contains one of `parts`."""
        return np.array([False, *(any(part in name for part in parts) for name in self.names)])

    def encode(self, numbers: Array) -> Array:
        """Codes for label numbers; a number that is no region becomes unlabelled."""
        codes = np.zeros(max(int(numbers.max()), *self.numbers) + 1, np.uint8)
        codes[list(self.numbers)] = np.arange(1, len(self) + 1)
        return codes[numbers]

    def decode(self, codes: Array) -> Array:
        return np.array([0, *self.numbers], np.min_scalar_type(max(self.numbers)))[codes]
