"""N4 bias field correction (Tustison 2010), through ANTs."""

import numpy as np

from neuroddx.geometry import Image
from neuroddx.imaging.resampling import blur, resample, rescale


def correct_bias(image: Image, brain: Image) -> Image:
    """The image divided by a field fitted inside `brain`, which may lie on any grid."""
    import ants  # takes seconds, so only this step pays for it

    # The field is smooth, so a few thousand samples fit it. Averaging would blur the histogram that N4 sharpens.
    grid = image.grid.with_spacing(4 + 2 * image.grid.voxel_mm)
    coarse = blur(image, 1.0, grid).data
    inside = resample(brain, grid).data > 0
    inside &= coarse > 0.4 * np.median(coarse[inside & (coarse > 0)])
    spacing = tuple(grid.spacing_mm)
    field = ants.n4_bias_field_correction(
        ants.from_numpy(np.maximum(coarse, 1e-3), spacing=spacing),
        ants.from_numpy(inside.astype(np.float32), spacing=spacing),
        shrink_factor=1,
        convergence={"iters": [25, 20, 15], "tol": 1e-4},
        return_bias_field=True,
    ).numpy()
    field = np.clip(field / np.median(field[inside]), 0.3, 3)
    scale = np.percentile((coarse / field)[inside], 80)
    return image.like(image.data / rescale(Image(field * scale, grid.affine), image.grid, sharp=False).data)
