import numpy as np
import pytest

import support
from neuroddx import api
from neuroddx.atlases.audit import audit_library
from neuroddx.atlases.choice import library_hash
from neuroddx.errors import InputError
from neuroddx.io.images import read_labels, write_image

LABELS = "index;name;tissue;mirror\n10;Fluid;csf;\n300;Grey;cortex;\n20;White;wm;\n"


def coarse_labels(head):
    tissue = support.anatomy().regions.tissue[head.labels.data]
    return head.labels.like(np.array([10, 300, 20], np.uint16)[tissue] * (head.labels.data > 0))


@pytest.fixture
def library(tmp_path):
    write_image(tmp_path / "t1.nii.gz", support.head().t1)
    write_image(tmp_path / "labels.nii.gz", coarse_labels(support.head()))
    (tmp_path / "atlases.tsv").write_text("id\tt1\tlabels\na\tt1.nii.gz\tlabels.nii.gz\n")
    (tmp_path / "labels.tsv").write_text(LABELS)
    return tmp_path


def test_a_folder_with_its_own_numbers_labels_a_scan(library):
    other = support.head(2.0, "AD")
    write_image(library / "other.nii", other.t1)
    settings = {"atlas": {"library": library}, "imaging": {"resolution_mm": 2}}
    scan, true = api.segment(library / "other.nii", library / "out", settings=settings), coarse_labels(other).data
    assert list(scan.record["volumes"]) == ["fluid", "grey", "white"]
    assert np.mean(read_labels(scan.files["dseg"]).data == true, where=true > 0) > 0.88


def test_the_hash_follows_content(library):
    before = library_hash(str(library))
    (library / "t1.nii.gz").touch()
    assert f"1 atlases with 3 regions, hash {before}" in audit_library(library)
    (library / "labels.tsv").write_text(LABELS.replace("cortex", "gm"))
    assert library_hash(str(library)) != before


def test_faults_in_a_library_are_named(library):
    (library / "labels.tsv").write_text(LABELS.replace("wm", "fat"))
    with pytest.raises(InputError, match="row 4: the tissue must be"):
        audit_library(library)
    (library / "labels.tsv").write_text(LABELS.replace("csf;", "csf;20"))
    with pytest.raises(InputError, match="row 2: the mirror must be"):
        audit_library(library)
    (library / "labels.tsv").unlink()
    with pytest.raises(InputError, match="label numbers that are not listed"):
        audit_library(library)
