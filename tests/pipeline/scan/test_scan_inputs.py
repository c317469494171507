"""Scans as clinics bring them, each made from one clean simulated head."""

import itertools
import os
import shutil
from functools import cache

import nibabel as nib
import numpy as np
import pytest

import support
from dicom_series import write_series
from neuroddx import api
from neuroddx.core.geometry import Image, Warp, scaling
from neuroddx.imaging.morphology import dice, dilate, erode
from neuroddx.imaging.regions import CSF
from neuroddx.imaging.resampling import blur, resample, rescale
from neuroddx.io.images import read_image, read_labels, write_image
from neuroddx.simulation.heads import flair_like, random_pose

RESOLUTION_MM = 1.6
_names = itertools.count()


def head():
    return support.head(RESOLUTION_MM, "FTLD", 20.0)


def t1():
    return head().t1.like(head().t1.data.astype(np.float32))


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]])


def nifti(data=None, affine=None):
    return nib.Nifti1Image(t1().data if data is None else data, t1().affine if affine is None else affine)


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")

    def path_of(scan, name):
        if not isinstance(scan, Image | nib.spatialimages.SpatialImage):
            return scan
        path = folder / f"{next(_names)} {name}"
        write_image(path, scan) if isinstance(scan, Image) else nib.save(scan, path)
        return path

    def run(scan, name="t1.nii", orientation=None, stripper=None, resolution_mm=2, **others):
        imaging = {"resolution_mm": resolution_mm, "orientation": orientation, "stripper": stripper}
        others = {key: path_of(value, f"{key}.nii") for key, value in others.items()}
        settings = {"atlas": {"library": "builtin"}, "imaging": imaging}
        return api.segment(path_of(scan, name), folder / str(next(_names)), settings=settings, **others)

    return run


@pytest.fixture(scope="module")
def clean(segment):
    return segment(t1(), flair=head().flair)


def assert_same(scan, clean):
    assert scan.status == "ok", scan.reason
    found, wanted = (np.array(list(one.record["volumes"].values())) for one in (scan, clean))
    assert found.sum() == pytest.approx(wanted.sum(), rel=0.01)
    assert np.median(np.abs(found - wanted) / np.maximum(wanted, 1e-9)) < 0.02
    # This head's left hippocampus is the smaller one.
    assert scan.record["volumes"]["left_hippocampus"] < 0.95 * scan.record["volumes"]["right_hippocampus"]


def test_the_clean_scan_is_segmented_on_its_own_grid(clean):
    labels, icv = read_labels(clean.files["dseg"]), read_labels(clean.files["icv_mask"])
    assert clean.status == "ok" and labels.grid.matches(t1().grid)
    true = support.anatomy().regions.decode(head().labels.data)
    assert np.mean(labels.data == true, where=true > 0) > 0.85
    assert dice(icv.data > 0, head().intracranial.data) > 0.96
    assert clean.record["volumes"]["left_hippocampus"] == pytest.approx(
        np.sum(labels.data == 48) * labels.grid.voxel_ml
    )


def test_lesions_are_found_and_white_matter_is_cut_up(clean):
    found = resample(read_labels(clean.files["lesions"]), t1().grid).data > 0
    assert dice(found, head().lesions.data) > 0.7
    assert len(np.unique(read_labels(clean.files["parcels"]).data)) > 90


def test_ants_brings_the_brain_to_mni_and_back(clean, ants_apply):
    files = clean.files
    moved, there = ants_apply(files["mni_t1"], files["brain_mask"], files["to_mni_field"], files["to_mni_affine"])
    _, back = ants_apply(files["brain_mask"], moved, files["from_mni_field"], files["from_mni_affine"])
    mni, mask = (read_image(files[name]).data for name in ("mni_t1", "brain_mask"))
    assert dice(there > 0.5, mni > 0.3) > 0.95 and dice(back > 0.5, mask > 0) > 0.98


def _borders():
    data = t1().data * 1e-4 - 3
    data[:2], data[:, -2:] = np.nan, np.inf
    return nifti(data)


def _scaled_integers():
    image = nifti(t1().data * 7e5)
    image.set_data_dtype(np.int16)
    return image


def _neck():
    below = round(100 / RESOLUTION_MM)
    data = np.pad(t1().data, [(0, 0), (0, 0), (below, 0)], mode="edge")
    return Image(data, t1().affine @ scaling(1, np.array([0, 0, -below])))


def _defaced():
    _, y, z = t1().grid.points()
    return t1().like(np.where((y - z > 75) & ~dilate(head().intracranial.data, 5), 0, t1().data))


SHEAR = np.eye(4) + 0.002 * np.eye(4, k=1)
SAME = {
    "other axes": lambda: nifti().as_reoriented([[2, -1], [0, -1], [1, 1]]),
    "oblique and far away": lambda: nifti(affine=scaling(1, 400) @ turned(20) @ t1().affine),
    "rounded and sheared": lambda: nifti(affine=(turned(11) @ SHEAR @ t1().affine).round(3)),
    "a fourth axis of one": lambda: nifti(t1().data[..., None]),
    "scaled integers": _scaled_integers,
    "defaced": _defaced,
}
# These shift the working grid by part of a voxel, which alone moves volumes by 2 % at 2 mm. They run at the default.
SHIFTED = {
    "NaN, Inf and negative": _borders,
    "neck": _neck,
    "finer voxels": lambda: rescale(t1(), t1().grid.with_spacing(0.8)),
}


@pytest.fixture(scope="module")
def clean_at_default(segment):
    return segment(t1(), resolution_mm=None)


@pytest.mark.parametrize("kind", SAME | SHIFTED)
def test_the_same_head_gives_the_same_volumes(segment, request, kind):
    scan = segment(SAME[kind]()) if kind in SAME else segment(SHIFTED[kind](), resolution_mm=None)
    assert_same(scan, request.getfixturevalue("clean" if kind in SAME else "clean_at_default"))
    assert all(np.isfinite(nib.load(path).get_fdata()).all() for path in scan.files["t1"].parent.glob("*.nii.gz"))


def test_a_tilted_head_gives_the_same_volumes(segment):
    """At the default 1 mm, since coarser voxels alone make small regions differ by more."""
    fine = rescale(t1(), t1().grid.with_spacing(0.8))
    grid = t1().grid.crop(tuple(slice(-m, n + m) for n, m in zip(t1().data.shape, (0, 8, 12), strict=True)))
    assert_same(*(segment(resample(fine, grid.with_spacing(1.0), Warp(turned(a))), resolution_mm=1) for a in (30, 0)))


@pytest.mark.slow
def test_very_fine_voxels_fit_in_memory(tmp_path, clean):
    write_image(tmp_path / "t1.nii", rescale(t1(), t1().grid.with_spacing(0.4)))
    options = "--library", "builtin", "--resolution-mm", 2, "--cores", 1, "--out", tmp_path / "out"
    support.neuroddx("segment", tmp_path / "t1.nii", *options, before=["prlimit", f"--data={4 * 2**30}"])
    total = support.tsv(tmp_path / "out/features/volumes.tsv").iloc[0, 2:].sum()
    assert total == pytest.approx(sum(clean.record["volumes"].values()), rel=0.01)


@pytest.mark.parametrize(
    ("kind", "name", "orientation"),
    [(nib.MGHImage, "t1.mgz", None), (nib.AnalyzeImage, "t1.hdr", "RAS"), (nib.Nifti1Image, "tête $(x).NII.GZ", None)],
)
def test_other_formats_give_the_same_volumes(segment, clean, kind, name, orientation):
    assert_same(segment(kind(t1().data, t1().affine), name, orientation), clean)


@pytest.mark.skipif(not shutil.which("dcm2niix"), reason="needs dcm2niix")
def test_a_dicom_folder_gives_the_same_volumes(segment, clean, tmp_path):
    assert_same(segment(write_series(tmp_path / "a 'series'; x", head().t1)), clean)


@pytest.mark.skipif(not shutil.which("runROBEX.sh"), reason="needs ROBEX")
def test_robex_strips(segment):
    mask = read_labels(segment(t1(), stripper="robex").files["brain_mask"])
    assert dice(mask.data > 0, head().labels.data > 0) > 0.85


def test_another_strippers_mask_is_used(segment, tmp_path, monkeypatch):
    """A stand-in for BET, which answers with the true mask."""
    write_image(tmp_path / "mask.nii.gz", head().intracranial)
    script = f"#!/bin/sh\ncp {tmp_path}/mask.nii.gz brain_mask.nii.gz\ncp t1.nii.gz brain.nii.gz\n"
    (tmp_path / "bet").write_text(script)
    (tmp_path / "bet").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert (
        dice(read_labels(segment(t1(), stripper="bet").files["brain_mask"]).data > 0, head().intracranial.data) > 0.98
    )


@pytest.mark.parametrize(
    ("kept", "lost"), [(slice(0, -24), "left_superior_frontal_gyrus"), (slice(32, None), "left_cerebellum_exterior")]
)
@pytest.mark.parametrize("padded", [False, True])
def test_cut_regions_are_missing_and_not_atrophied(segment, clean, kept, lost, padded):
    start, stop, _ = kept.indices(t1().data.shape[2])
    cut = t1().crop((*(slice(0, n) for n in t1().data.shape[:2]), slice(start, stop)))
    scan = segment(resample(cut, t1().grid) if padded else cut)
    assert scan.status == "flagged" and "field of view" in scan.reason
    volumes, whole = scan.record["volumes"], clean.record["volumes"]
    assert volumes[lost] is None and scan.record["icv_ml"] is None and volumes["left_putamen"]
    assert min(ml / whole[name] for name, ml in volumes.items() if ml is not None and whole[name] > 3) > 0.8


def test_a_stripped_brain_is_not_stripped_again(segment, clean):
    mask = read_labels(clean.files["brain_mask"]).data > 0
    scan = segment(t1().like(t1().data * mask))
    assert_same(scan, clean)
    assert scan.record["icv_ml"] is None and dice(read_labels(scan.files["brain_mask"]).data > 0, mask) > 0.99


def test_a_corrected_mask_is_used_as_given(segment):
    mask = erode(head().intracranial.data, 2)
    scan = segment(t1(), brain_mask=Image(mask, scaling(1, 0.004) @ t1().affine))
    assert np.array_equal(read_labels(scan.files["brain_mask"]).data, mask)


def test_thick_csf_over_the_cortex_is_not_tissue(segment, clean):
    inside, regions = head().intracranial.data, support.anatomy().regions
    smaller, fluid = Warp(scaling(1.12, np.array([0, 2, 0]))), np.median(t1().data[inside & (head().labels.data == 0)])
    brain = resample(t1().like(np.where(erode(inside, 1), t1().data, fluid)), t1().grid, smaller, extend=True)
    scan, true = (
        segment(t1().like(np.where(inside, brain.data, t1().data))),
        resample(head().labels, t1().grid, smaller),
    )
    tissue = regions.tissue[regions.encode(read_labels(scan.files["dseg"]).data)] != CSF
    assert np.mean(tissue[inside & ~dilate(true.data > 0, 1)]) < 0.02
    assert scan.record["icv_ml"] == pytest.approx(clean.record["icv_ml"], rel=0.02)


@cache
def _flairs():
    flair = head().flair.like(head().flair.data.astype(np.float32))
    nx, ny, nz = flair.data.shape
    return {
        "thick coronal slices": blur(flair, 1, flair.grid.with_spacing(np.array([RESOLUTION_MM, 6.5, 3]))),
        "moved": Image(flair.data, random_pose(np.random.default_rng(1), 8, 25) @ flair.affine),
        "slab": flair.crop((slice(0, nx), slice(0, ny), slice(nz // 2 - 6, nz // 2 + 14))),
    }


@pytest.mark.parametrize("kind", ["thick coronal slices", "moved", "slab"])
def test_flair_is_aligned(segment, kind):
    scan = segment(t1(), flair=_flairs()[kind])
    found = resample(read_labels(scan.files["lesions"]), t1().grid).data > 0
    assert scan.status == "ok" and scan.record["qc"]["flair_match"] > 0.5
    assert np.mean(dilate(head().lesions.data, 1)[found]) > 0.95 and dice(found, head().lesions.data) > 0.55
    assert bool(scan.record["absent"]["flair"]) == (kind == "slab")


def test_an_unreadable_flair_costs_only_its_own_features(segment, tmp_path):
    scan = segment(t1(), flair=tmp_path / "gone.nii")
    assert scan.status == "flagged" and "FLAIR not used" in scan.reason and "lesions" not in scan.record


SPOILED = {
    "the brain mask cuts off tissue": lambda x, _: {"brain_mask": t1().like(head().intracranial.data & (x < 45))},
    "head_match": lambda _, z: {"scan": t1().like(np.where(z > 15, np.roll(t1().data, 16, 0), t1().data))},
    "template_match": lambda x, _: {"scan": t1().like(t1().data * np.random.default_rng(0).gamma(1.5, 0.67, x.shape))},
    "FLAIR": lambda *_: {"flair": head().flair.like(head().flair.data[:, ::-1, ::-1])},
}


@pytest.mark.parametrize("doubt", SPOILED)
def test_qc_notices_a_spoiled_scan(segment, doubt):
    scan = segment(**{"scan": t1()} | SPOILED[doubt](*t1().grid.points()[::2]))
    assert scan.status != "ok" and doubt in scan.reason, scan.record["qc"]


def _contrast(inside):
    white = np.percentile(t1().data[head().intracranial.data], 85)
    return t1().like(np.where(head().intracranial.data, white * inside(t1().data / white), t1().data))


def _mp2rage():
    air = ~dilate(head().intracranial.data, 9) & (t1().data < 0.15 * t1().data.max())
    return t1().like(np.where(air, np.random.default_rng(0).uniform(0, t1().data.max(), air.shape), t1().data))


WRONG = {
    "T2": (lambda: _contrast(lambda x: 1.5 - x), "T1-weighted"),
    "FLAIR": (lambda: _contrast(flair_like), "T1-weighted"),
    "CT": (lambda: t1().like(np.where(dilate(head().intracranial.data, 6), 30.0, -1000) + t1().data / 50), "CT"),
    "MP2RAGE": (_mp2rage, "MP2RAGE"),
    "zeros": (lambda: t1().like(0 * t1().data), "empty"),
    "a ball": (lambda: t1().like(1.0 * (np.linalg.norm(t1().grid.points(), axis=0) < 70)), "T1-weighted"),
}


@pytest.mark.parametrize("kind", WRONG)
def test_what_is_no_t1_fails_with_the_cause(segment, kind):
    scan = segment(WRONG[kind][0]())
    assert scan.status == "failed" and WRONG[kind][1] in scan.reason


def test_damaged_and_missing_files_fail_with_the_cause(segment, tmp_path):
    write_image(tmp_path / "t1.nii.gz", t1())
    os.truncate(tmp_path / "t1.nii.gz", 100_000)
    assert "cut short" in segment(tmp_path / "t1.nii.gz").reason
    assert "no such file" in segment(tmp_path / "gone.nii").reason


def test_tables_do_not_depend_on_threads(segment, clean, monkeypatch):
    monkeypatch.setenv("NEURODDX_THREADS", "2")
    again = segment(t1(), flair=head().flair)
    assert all(again.record[part] == clean.record[part] for part in ("volumes", "lesions", "qc"))
