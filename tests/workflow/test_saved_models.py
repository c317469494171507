"""A saved model stands alone, and is checked before any scan is read."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import support
from neuroddx.errors import InputError
from neuroddx.io.files import read_json, write_json
from neuroddx.model.storage.folder import open_model
from neuroddx.model.storage.manifest import card_checksum
from neuroddx.pipeline.cohort.region_vectors import model_voxels
from neuroddx.pipeline.cohort.study_folder import StudyFolder


@pytest.fixture
def model(finished, tmp_path):
    return shutil.copytree(finished.out / "model", tmp_path / "model")


def refusal(finished, model):
    out = model.with_name("out")
    printed = support.neuroddx(
        "predict", model, "--subjects", finished.folder / "participants.tsv", "--out", out, ok=False
    )
    assert not out.exists() and "Traceback" not in printed
    return printed


def test_predict_refuses_damaged_reference_scans(finished, model):
    os.truncate(model / "grading.npz", 10_000)
    assert "the checksum of grading.npz is wrong" in refusal(finished, model)


def test_plain_snakemake_refuses_them_before_it_reads_a_scan(finished, model, tmp_path):
    os.truncate(model / "grading.npz", 10_000)
    write_json(tmp_path / "config.yaml", {"model": "model", "subjects": str(finished.folder / "participants.tsv")})
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--configfile", tmp_path / "config.yaml"]
    done = subprocess.run(command, cwd=support.ROOT, capture_output=True, text=True)
    assert done.returncode and "the checksum of grading.npz is wrong" in done.stderr
    assert not (tmp_path / "results/provenance/records").exists()


def test_predict_refuses_a_model_whose_scans_were_measured_another_way(finished, model):
    card = read_json(model / "model.json")
    card["imaging_versions"]["bias_correct"] -= 1
    write_json(model / "model.json", card | {"id": card_checksum(card)})
    assert "measured scans another way (bias_correct); train it again" in refusal(finished, model)


def with_other_regions(root):
    """As on another processor, where a region has other voxels."""
    folder = StudyFolder(root)
    graded = folder.maps.graded["t1"]
    graded["left_hippocampus"] = graded["left_hippocampus"][1:]
    return folder


def test_the_regions_come_from_the_model_and_not_from_this_machine(finished, model):
    trained_with = StudyFolder(finished.out).maps.graded
    voxels = model_voxels(open_model(model), with_other_regions(finished.out))
    assert len(voxels) == sum(map(len, trained_with.values()))
    assert all(np.array_equal(found, trained_with[region.modality][region.name]) for region, found in voxels.items())


def test_a_format_2_model_takes_this_machines_regions_only_if_they_fit(finished, model):
    stored = open_model(model)
    (model / "grading").mkdir()
    for region in range(len(stored.model.regions)):
        vectors, gram = stored.reference.vectors_and_gram(region)
        np.savez(model / f"grading/{region}.npz", vectors=vectors, gram=gram)
    old = replace(stored, reference=replace(stored.reference, format_version=2))
    assert len(model_voxels(old, StudyFolder(finished.out))) == len(stored.model.regions)
    with pytest.raises(InputError, match=r"1 of its \d+ regions are of another size.*NEURODDX_CACHE"):
        model_voxels(old, with_other_regions(finished.out))


@pytest.mark.slow
def test_the_same_imaging_gives_the_same_probabilities_on_an_older_processor_with_its_own_cache(project, tmp_path):
    before = support.tsv(project.out / "predictions.tsv")
    (project.out / "predictions.tsv").unlink()
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NUMBA_CPU_NAME": "generic", "NEURODDX_CACHE": str(tmp_path / "cache")}
    jobs = support.job_counts(project.run("--printshellcmds", env=os.environ | older))
    assert "predict" in jobs and "train" not in jobs
    assert list(support.tsv(project.out / "predictions.tsv")["p_AD"]) == pytest.approx(list(before["p_AD"]), abs=1e-5)
