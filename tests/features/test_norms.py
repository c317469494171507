import numpy as np
import pytest

from neuroddx.features.norms import fit_norms
from neuroddx.simulation.vectors import vector_cohort


def test_new_controls_have_uniform_centiles():
    known, new = (vector_cohort({"SMC": n}, (20, 0), voxels=2, seed=n).cohort for n in (60, 500))
    centiles = fit_norms(known.values[:, :20], known).centiles(new.values[:, :20], new)
    assert np.mean(centiles < 5) == pytest.approx(0.05, abs=0.015)
    assert fit_norms(known.values[:10, :20], known.take(np.arange(10))) is None
