import json

import pytest

from neuroddx.config.load import layer_from_values, resolve
from neuroddx.errors import InputError
from neuroddx.pipeline.plan import make_plan

ROWS = [f"p{k},{k}.nii,{'AD' if k % 2 else 'SMC'}" for k in range(10)]


def plan_of(folder, **values):
    return make_plan(resolve([layer_from_values({"atlas": {"library": "builtin"}} | values, folder)], folder))


def plan(tmp_path, rows=ROWS, header="participant_id,t1,diagnosis"):
    (tmp_path / "table.csv").write_text("\n".join([header, *rows]))
    return plan_of(tmp_path, subjects="table.csv")


def test_headings_and_values_are_read_as_typed(tmp_path):
    rows = ["a;a.nii;ad;F;1.0T;<200", "b;b.nii;AD ;female;1,0;n/a", "c;c.nii;AD;M;1;", "d;d.nii;x;;3;7", "e;e.nii;x;;;"]
    found = plan(tmp_path, rows, "Participant ID; T1 ;DIAGNOSIS;Sex;Field strength;Abeta42").rows[:3]
    assert [(row.label, row.sex, row.field_strength, row.abeta42) for row in found] == [
        ("AD", 1, 1, 200),
        ("AD", 1, 1, None),
        ("AD", 0, 1, None),
    ]


def test_ids_stay_text_and_apart_and_give_safe_folders(tmp_path):
    ids = ["0506", "506", "NA", "1e3", "sub-7", "../x", "$(y)", "{z}", "<b>", "李"]
    rows = plan(tmp_path, [name + row[2:] for name, row in zip(ids, ROWS, strict=True)]).rows
    assert [row.participant_id for row in rows] == ids
    assert len({row.key for row in rows}) == 10 and all(row.key[4:].isalnum() for row in rows)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("p0,new.nii,AD", "rows 2 and 12: p0 is listed more than once"),
        ("sub-p0,new.nii,AD", "rows 2 and 12: different IDs or sessions would share the folder"),
        ("new,./0.nii,AD", "rows 2 and 12: one scan is given more than once"),
        ("new,,AD", "row 12: t1 is empty"),
        ("new,new.nii,DLB", "class DLB has only 1 person"),
    ],
)
def test_clashes_name_their_rows(tmp_path, extra, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, [*ROWS, extra])


def test_a_small_class_lowers_the_folds_and_says_so(tmp_path):
    found = plan(tmp_path, ROWS[:7])
    assert found.settings.evaluation.folds == 3 and "class AD has only 3" in found.remarks[0]


def test_one_class_is_an_error(tmp_path):
    with pytest.raises(InputError, match="only the class SMC"):
        plan(tmp_path, ROWS[::2])


@pytest.fixture
def bids(tmp_path):
    names = [f"sub-{k}/ses-{s}/anat/sub-{k}_ses-{s}_T1w.nii.gz" for k in range(4) for s in "ab"]
    for name in [*names, "sub-0/ses-a/anat/sub-0_ses-a_FLAIR.nii", "derivatives/neuroddx/sub-9/anat/sub-9_T1w.nii.gz"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub-0/ses-a/anat/sub-0_ses-a_T1w.json").write_text(json.dumps({"MagneticFieldStrength": 3}))
    (tmp_path / "participants.tsv").write_text("participant_id\tdiagnosis\nsub-0\tA\nsub-1\tA\n2\tB\nsub-3\tB\n")
    return tmp_path


def test_bids_gives_a_row_a_session_and_takes_no_outputs(bids):
    rows = plan_of(bids, bids=".", output="derivatives/neuroddx").rows
    assert [row.key for row in rows] == [f"sub-{k}_ses-{s}" for k in range(4) for s in "ab"]
    assert "".join(row.label for row in rows) == "AAAABBBB"
    assert rows[0].field_strength == 3 and rows[0].flair and not rows[1].flair


def test_bids_metadata_is_inherited_from_the_nearest_sidecar(bids):
    for name, tesla in {"T1w": 1.5, "acq-fast_T1w": 7, "sub-1/sub-1_ses-b_T1w": 1}.items():
        (bids / f"{name}.json").write_text(json.dumps({"MagneticFieldStrength": tesla}))
    (bids / "sub-0/ses-b/anat/sub-0_ses-b_T1w.json").write_text("{}")
    rows = plan_of(bids, bids=".", output="derivatives/neuroddx").rows
    assert [row.field_strength for row in rows[:4]] == [3, 1.5, 1.5, 1]


def test_a_capped_bids_age_counts_as_its_limit(bids):
    (bids / "participants.tsv").write_text("participant_id\tdiagnosis\tage\n0\tA\t89+\n1\tA\t70\n2\tB\t\n3\tB\t60\n")
    assert plan_of(bids, bids=".", output="derivatives/neuroddx").rows[0].age == 89


def test_an_ambiguous_bids_run_is_named(bids):
    (bids / "sub-1/ses-b/anat/sub-1_ses-b_run-2_T1w.nii.gz").touch()
    with pytest.raises(InputError, match=r"sub-1 has several T1w scans.*run-2"):
        plan_of(bids, bids=".", output="derivatives/neuroddx")
