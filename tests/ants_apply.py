"""`ants_apply.py FIXED MOVING OUT TRANSFORM ...`: ANTs' own resampling. Runs in envs/ants.yaml, without neuroddx."""

import sys

import ants

fixed, moving, out, *transforms = sys.argv[1:]
ants.apply_transforms(ants.image_read(fixed), ants.image_read(moving), transforms).to_file(out)
