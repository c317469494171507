from neuroddx.features.cohort import Feature
from neuroddx.report.names import feature_name


def test_features_of_a_new_block_are_named():
    regional = Feature("left_precuneus_mm", "cortical_thickness", "left_precuneus", "t1")
    assert feature_name(regional) == "Left precuneus: cortical thickness"
    assert feature_name(Feature("apoe_alleles", "genetics")) == "Apoe alleles"
