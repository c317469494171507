import gzip

import nibabel as nib
import numpy as np
import pytest

import support
from neuroddx.core.geometry import scaling
from neuroddx.errors import InputError
from neuroddx.io.images import read_header, read_image, read_labels, write_image

CUBE = np.arange(1000, dtype=np.float32).reshape(10, 10, 10)


def saved(tmp_path, image, name="scan.nii"):
    nib.save(image, tmp_path / name)
    return tmp_path / name


def with_forms(sform, qform):
    image = nib.Nifti1Image(CUBE, None)
    image.set_sform(sform, int(sform is not None))
    image.set_qform(qform, int(qform is not None))
    return image


@pytest.mark.parametrize(
    ("sform", "qform", "used", "note"),
    [
        (scaling(1, 5), scaling(1, 9), 5, "differ; the sform was used"),
        (None, scaling(1, 9), 9, "only the qform"),
        (scaling(1, 5), None, 5, "only the sform"),
    ],
)
def test_the_sform_wins_and_the_choice_is_noted(tmp_path, sform, qform, used, note):
    header = read_header(saved(tmp_path, with_forms(sform, qform)))
    assert header.grid.affine[0, 3] == used and note in header.note


def test_opposite_handedness_is_refused(tmp_path):
    with pytest.raises(InputError, match="opposite handedness"):
        read_image(saved(tmp_path, with_forms(np.eye(4), np.diag([-1.0, 1, 1, 1]))))


def test_analyze_needs_a_declared_orientation(tmp_path):
    path = saved(tmp_path, nib.AnalyzeImage(CUBE, np.eye(4)), "scan.hdr")
    with pytest.raises(InputError, match=r"imaging\.orientation"):
        read_image(path)
    assert nib.aff2axcodes(read_image(path, "LPS").affine) == ("L", "P", "S")


def test_a_series_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"scan\.nii is a 4D series"):
        read_image(saved(tmp_path, nib.Nifti1Image(np.stack([CUBE] * 3, -1), np.eye(4))))


def test_a_huge_header_is_refused_under_a_memory_cap(tmp_path):
    header = nib.Nifti1Image(CUBE, np.eye(4)).header
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "huge.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    arguments = "segment", tmp_path / "huge.nii.gz", "--library", "builtin", "--resolution-mm", 2, "--cores", 1
    said = support.neuroddx(*arguments, "--out", tmp_path / "out", ok=False, before=["prlimit", f"--data={2 * 2**30}"])
    assert "the limit is 400 million" in said


def test_scaled_labels_are_rounded_and_written_as_plain_integers(tmp_path):
    labels = read_labels(saved(tmp_path, nib.Nifti1Image(np.full((10, 10, 10), 2.0235, np.float32), np.eye(4))))
    write_image(tmp_path / "out.nii", labels)
    stored = nib.load(tmp_path / "out.nii")
    assert stored.get_data_dtype().kind == "u" and stored.dataobj.slope == 1 and (stored.get_fdata() == 2).all()


def test_a_10_mm_cube_is_one_millilitre(tmp_path):
    path = saved(tmp_path, nib.Nifti1Image(np.pad(np.ones((20, 10, 5), np.uint8), 3), scaling(np.array([0.5, 1, 2]))))
    assert read_labels(path).volume_ml == pytest.approx(1, abs=1e-9)
