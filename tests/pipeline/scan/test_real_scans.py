"""Accuracy on real scans, with a small library at 2 mm. `benchmarks/` has the full-size figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neuroddx import api
from neuroddx.atlases.choice import LABELS
from neuroddx.atlases.common import read_regions
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of
from neuroddx.imaging.morphology import dice
from neuroddx.io.images import read_labels
from neuroddx.io.tables import write_table
from neuroddx.pipeline.cohort.measurements import cohort_of, features_of
from neuroddx.pipeline.cohort.region_vectors import cohort_voxels
from neuroddx.pipeline.cohort.study_folder import StudyFolder


@pytest.fixture(scope="module")
def segment(data, tmp_path_factory):
    folder, brains = tmp_path_factory.mktemp("real"), data / "neuromorphometrics30"
    names = ("1000", "1001", "1002", "1006", "1007")
    rows = [(name, f"{brains}/{name}_SS.nii.gz", f"{brains}/{name}_glm.nii.gz") for name in names]
    write_table(folder / "library" / "atlases.tsv", ["id", "t1", "labels"], rows)
    atlas = {"library": folder / "library", "white_matter": "eve", "lampe": True}
    settings = {"atlas": atlas, "imaging": {"resolution_mm": 2, "atlases": 8}}
    return lambda t1, **more: api.segment(t1, folder / "out", settings=settings, **more)


@pytest.mark.parametrize(("name", "least"), [("1003", 0.71), ("1128", 0.63)])
def test_labels_agree_with_the_manual_ones(data, segment, name, least):
    found = read_labels(segment(data / f"neuromorphometrics30/{name}_SS.nii.gz").files["dseg"]).data
    true = read_labels(data / f"neuromorphometrics30/{name}_glm.nii.gz").data
    found, true = (labels[(found > 0) | (true > 0)] for labels in (found, true))
    scored = set(read_regions(LABELS).numbers) - {42, 43, 63, 64}
    assert np.mean([dice(found == number, true == number) for number in scored]) > least


def test_heads_are_stripped_and_ventricles_measured(data, segment):
    for name in pd.read_csv(data / "ixi/people.tsv", sep="\t").query("split == 'tune'").iloc[::8, 0]:
        scan, reference = segment(data / f"ixi/{name}_T1w.nii.gz"), read_labels(data / f"ixi/{name}_dlmuse.nii.gz").data
        assert scan.status == "ok" and dice(read_labels(scan.files["icv_mask"]).data > 0, reference > 0) > 0.965
        assert dice(np.isin(read_labels(scan.files["dseg"]).data, (51, 52)), np.isin(reference, (51, 52))) > 0.75


def test_a_clinical_pair_has_the_papers_features(data, segment):
    t1, flair = (min(data.glob(f"flair/*{kind}*.nii.gz")) for kind in ("T1", "FLAIR"))
    scan = segment(t1, flair=flair)
    assert scan.record["qc"]["flair_match"] > 0.5
    assert scan.record["lesions"]["total"] > 1.6  # nobody has drawn these lesions; 1.84 ml are found at 2 mm
    folder = StudyFolder(scan.files.root)
    markers = {"age": 70, "abeta42": 500, "ttau": 300, "ptau": 60}
    scans = [replace(folder.scans[-1], row=folder.scans[-1].row.model_copy(update=markers))]
    cohort = cohort_of(scans, features_of(scans, folder.settings), ["AD", "DLB", "FTLD", "SMC", "VaD"], "scanner")
    study = Study(cohort, folder.settings.evaluation, tuple(cohort_voxels(folder)), "VaD")
    assert [sum(region.modality == kind for region in study.regions) for kind in ("t1", "flair")] == [138, 130]
    assert len(columns_of(study.features, "tong")) == 824


def test_lampes_structures_have_their_usual_sizes(data, segment):
    found = segment(data / "neuromorphometrics30/1003_SS.nii.gz").record["lampe"]
    assert len(found) >= len(pd.read_csv(data / "tables/lampe_atrophy_percent.csv")) + 2
    assert all(value > 0 for value in found.values())
    assert 400 < found["pons_plane_mm2"] < 700 and 400 < found["corpus_callosum_plane_mm2"] < 900
    assert found["midbrain_tegmentum_plane_mm2"] < found["midbrain_plane_mm2"] < found["pons_plane_mm2"]
