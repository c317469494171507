from dataclasses import replace

import numpy as np
import pytest

import support
from neuroddx.config.settings import SimulationSettings
from neuroddx.simulation.heads import simulate_head
from neuroddx.simulation.people import simulated_people

RECIPE = {"people": {"AD": 1}, "patients": [], "seed": 5}


def test_a_seed_gives_one_head():
    first, second = (
        simulate_head(simulated_people(SimulationSettings.model_validate(RECIPE))[0], support.anatomy(), 3.0)
        for _ in range(2)
    )
    assert np.array_equal(first.t1.data, second.t1.data) and np.array_equal(first.flair.data, second.flair.data)


def test_disease_shrinks_its_regions_and_not_the_skull():
    (person,), anatomy = simulated_people(SimulationSettings.model_validate(RECIPE)), support.anatomy()
    none = dict.fromkeys(person.severity, 0)
    well, ill = (simulate_head(replace(person, severity=none | {"AD": s}), anatomy, 2.0) for s in (0, 1.2))

    def kept(name):
        return anatomy.regions.named(name)[ill.labels.data].sum() / anatomy.regions.named(name)[well.labels.data].sum()

    assert 0.6 < kept("t_hippocampus") < 0.85 and kept("cerebellum_exterior") == pytest.approx(1, abs=0.02)
    assert ill.intracranial.volume_ml == pytest.approx(well.intracranial.volume_ml, rel=0.003)
