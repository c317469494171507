"""The regions of an atlas library."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array

# Tissue classes, in their order of brightness on T1.
CSF = 0
GREY = 1
WHITE = 2
TISSUES = {"csf": CSF, "gm": GREY, "cortex": GREY, "wm": WHITE}  # the class of each kind of region
MAX_REGIONS = 255  # a code is one byte, and 0 is taken


@dataclass(frozen=True)
class Regions:
    """A library's label table, with one entry a region in each field.

    Files hold label *numbers*. Inside the pipeline a region has a *code*: its position here plus one, with 0 for
    unlabelled. The properties are lookup tables by code, so `regions.cortex[labels]` is a mask of the cortex.
    """

    numbers: tuple[int, ...]
    names: tuple[str, ...]
    kinds: tuple[str, ...]  # keys of TISSUES
    mirror_numbers: tuple[int, ...]  # the same region on the other side; its own number if it spans the midline

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def tissue(self) -> Array:
        """Each code's tissue class; unlabelled space looks like CSF."""
        return np.array([CSF, *(TISSUES[kind] for kind in self.kinds)], np.uint8)

    @property
    def cortex(self) -> Array:
        """Whether each code is cerebral cortex."""
        return np.array([False, *(kind == "cortex" for kind in self.kinds)])

    @property
    def cerebral_white(self) -> Array:
        """Whether each code is cerebral white matter. In a library that names none so, all white matter is."""
        named = self.named("cerebral_white")
        if named.any():
            return named
        return self.tissue == WHITE

    @property
    def mirror(self) -> Array:
        """Each code's counterpart on the other side."""
        return self.encode(np.array([0, *self.mirror_numbers]))

    def named(self, *parts: str) -> Array:
        """For each code, whether its name contains one of `parts`."""
        matches = [any(part in name for part in parts) for name in self.names]
        return np.array([False, *matches])

    def encode(self, numbers: Array) -> Array:
        """Codes for label numbers; a number that is no region becomes unlabelled."""
        codes = np.zeros(max(int(numbers.max()), *self.numbers) + 1, np.uint8)
        codes[list(self.numbers)] = np.arange(1, len(self) + 1)
        return codes[numbers]

    def decode(self, codes: Array) -> Array:
        """Label numbers for codes, in the smallest integer type that holds them."""
        return np.array([0, *self.numbers], np.min_scalar_type(max(self.numbers)))[codes]
