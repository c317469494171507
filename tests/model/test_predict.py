from dataclasses import replace

import numpy as np
import pytest

from simulated_model import predictions, write_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "model"
    write_model(folder)
    return folder


def test_a_class_too_small_is_never_ruled_out(folder):
    plausible = np.array([one.plausible for one in predictions(folder)])
    assert plausible[:, 1].all() and not plausible.all()


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda c: replace(c, values=c.values * ([1] * 6 + [np.nan] * 3 + [1])), "no CSF: cross-validated"),
        (lambda c: replace(c, scanner=np.full(len(c), "new")), "scanner is not one"),
        (lambda c: replace(c, values=c.values * ([0.4] * 6 + [1] * 4)), "unlike the training cohort"),
    ],
)
def test_an_unusual_patient_is_predicted_with_a_warning(folder, change, warning):
    assert sum(warning in " ".join(one.warnings) for one in predictions(folder)) <= 1
    for one in predictions(folder, change):
        assert warning in " ".join(one.warnings) and one.probabilities.sum() == pytest.approx(1)
