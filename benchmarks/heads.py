"""Whole heads from other scanners: stripping, volumes, QC, and the time and memory of one scan."""

from shared import CACHE, COMMAND, DATA, REGIONS, peer, people, run_parts, show, timed  # isort: skip

import os
import shutil
import subprocess
import time

import numpy as np
import pandas as pd

import altered
from neuroddx import api
from neuroddx.atlases.common import common, whole_head
from neuroddx.imaging.morphology import dice
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.preprocess.conform import conform, reorient
from neuroddx.imaging.preprocess.stripping import strip_skull
from neuroddx.imaging.registration.template import template_mask_on
from neuroddx.imaging.resampling import resample, rescale
from neuroddx.io.files import read_json, remove, write_json
from neuroddx.io.images import read_image, read_labels, write_image
from registration import prepared_pair

SCORE = people("ixi", "score")
SLOW_HEADS = 5  # ANTs is slow and far behind, so it gets only the first few


def head(name):
    return reorient(read_image(DATA / "ixi" / f"{name}_T1w.nii.gz")), reorient(
        read_labels(DATA / "ixi" / f"{name}_dlmuse.nii.gz")
    )


def intracranial(t1):
    """The first three steps, at the default 1 mm."""
    found = conform(t1, common().finder, 1)
    corrected = correct_bias(found.t1, template_mask_on(found.t1.grid, found.template_to_subject, common().template))
    return resample(strip_skull(corrected, found.template_to_subject, common().heads).intracranial, t1.grid)


def stripping():
    rows, (template, masks) = [], whole_head("mni6")
    coarse = template.grid.with_spacing(2.0)
    for name in SCORE:
        (t1, reference), folder = head(name), CACHE / "stripping" / name
        for kind, image in (
            ("fixed", t1),
            ("moving", resample(template, coarse)),
            ("labels", resample(masks.like(masks.data > 0), coarse)),
        ):
            write_image(folder / f"{kind}.nii", image)
        peers = ("deepbet", "ants_template")[: 1 + (name in SCORE[:SLOW_HEADS])]
        found = {"neuroddx": timed(lambda: intracranial(t1))} | {tool: peer(tool, folder) for tool in peers}
        for tool, (mask, seconds) in found.items():
            rows.append((tool, dice(mask.data > 0, reference.data > 0), mask.volume_ml, reference.volume_ml, seconds))
    groups = pd.DataFrame(rows, columns=["tool", "dice", "ml", "true", "s"]).groupby("tool", sort=False)
    table = [(tool, len(g), g.dice.mean(), g.dice.min(), g.ml.corr(g.true), g.s.mean()) for tool, g in groups]
    show("Intracranial masks", pd.DataFrame(table, columns=["tool", "heads", "Dice", "worst", "volume r", "CPU s"]))


def atrophied_skulls():
    rows = []
    for name in SCORE[:4]:
        t1, reference = head(name)
        white = (reference.data >= 81) & (reference.data <= 95)
        labels, before = t1.like(REGIONS.encode(np.where(white, 45, reference.data))), intracranial(t1).volume_ml
        cases = {"wide ventricles": altered.wide_ventricles(REGIONS), "wide sulci": altered.wide_sulci(REGIONS)}
        after = {
            case: intracranial(altered.deformed(t1, labels, REGIONS, factors, reference.data > 0)[0])
            for case, factors in cases.items()
        }
        rows.append({"head": name} | {f"{case} %": 100 * (mask.volume_ml / before - 1) for case, mask in after.items()})
    show("Change in intracranial volume under simulated atrophy", rows, 2)


def _run(name, table, protocol="standard"):
    config = {
        "subjects": str(table),
        "output": name,
        "protocol": protocol,
        "label": "age_group",
        "classes": {"control": "young"},
        "imaging": {"resolution_mm": 2},
    }
    write_json(CACHE / f"{name}.yaml", config)
    subprocess.run([*COMMAND, "run", CACHE / f"{name}.yaml", "--cores", os.environ["NEURODDX_THREADS"]], check=True)
    return CACHE / name


def _show_scores(out):
    scores = pd.read_csv(out / "evaluation" / "metrics.tsv", sep="\t").query("metric == 'balanced_accuracy'")
    show("Balanced accuracy for the age group", scores.drop(columns="metric"), 2)


def cohort():
    """All 60 at 2 mm with the default library and protocol; the label is the age group."""
    out = _run("ixi", DATA / "ixi" / "participants.tsv")
    volumes, rows = pd.read_csv(out / "features" / "volumes.tsv", sep="\t", index_col=0).loc[SCORE], []
    for region, numbers in (("lateral_ventricle", (51, 52)), ("hippocampus", (47, 48))):
        reference = [np.isin(head(name)[1].data, numbers).sum() for name in SCORE]
        rows.append(
            {
                "region": region,
                "r": np.corrcoef(volumes[f"left_{region}_ml"] + volumes[f"right_{region}_ml"], reference)[0, 1],
            }
        )
    show("Volumes of 40 heads against the automatic reference", rows)
    show("QC", pd.read_csv(out / "qc" / "subjects.tsv", sep="\t")["status"].value_counts().reset_index())
    _show_scores(out)


def unseen():
    """Hold out every fourth head, in order of group, train on the rest, and predict. Run `cohort` first."""
    table = pd.read_csv(DATA / "ixi" / "participants.tsv", sep="\t")
    table["t1"] = [str(DATA / "ixi" / name) for name in table["t1"]]
    held = table.index.isin(table.sort_values("age_group", kind="stable").index[3::4])
    table[~held].to_csv(CACHE / "ixi45.tsv", sep="\t", index=False)
    table[held].drop(columns="age_group").to_csv(CACHE / "ixi15.tsv", sep="\t", index=False)
    if not (CACHE / "ixi45").exists():  # so that no scan is imaged again
        shutil.copytree(CACHE / "ixi", CACHE / "ixi45")
    model = _run("ixi45", CACHE / "ixi45.tsv", "quick") / "model"
    subprocess.run(
        [*COMMAND, "predict", model, "--subjects", CACHE / "ixi15.tsv", "--out", CACHE / "ixi15"], check=True
    )
    said = pd.read_csv(CACHE / "ixi15" / "predictions.tsv", sep="\t").merge(table)
    covered = sum(row.age_group in row.plausible.split("; ") for row in said.itertuples())
    show(
        "Unseen heads",
        [
            {
                "heads": len(said),
                "right": (said["predicted"] == said["age_group"]).sum(),
                "in the plausible set": covered,
            }
        ],
    )


def _paper(protocol):
    """The whole protocol on the 60 heads, through Snakemake. Run `cohort` first."""
    if not (CACHE / protocol).exists():
        shutil.copytree(CACHE / "ixi", CACHE / protocol)
    start = time.monotonic()
    out = _run(protocol, DATA / "ixi" / "participants.tsv", protocol)
    show(protocol, [{"wall minutes": (time.monotonic() - start) / 60}], 0)
    _show_scores(out)


def tong():
    _paper("tong2017")


def lampe():
    _paper("lampe2022")


def whole_scan():
    rows, tables, out = [], [], CACHE / "head1mm"
    for cores in (2, 2, 1):  # the first prepares the library, if need be
        remove(out)
        start = time.monotonic()
        child = subprocess.Popen(
            [*COMMAND, "segment", DATA / "head1mm" / "head_T1w.nii.gz", "--out", out, "--cores", str(cores)]
        )
        _, status, used = os.wait4(child.pid, 0)
        assert status == 0
        cpu, disk = used.ru_utime + used.ru_stime, sum(path.stat().st_size for path in out.rglob("*"))
        rows.append(
            {
                "cores": cores,
                "wall s": time.monotonic() - start,
                "CPU s": cpu,
                "peak GB": used.ru_maxrss / 2**20,
                "disk MB": disk / 2**20,
            }
        )
        tables.append((out / "features" / "volumes.tsv").read_bytes())
    costs = read_json(next(out.glob("provenance/records/*/measure.json")))["cost"]
    show("Each step on one core; the peak is that so far", [{"step": step} | cost for step, cost in costs.items()], 1)
    syn = peer("syn", prepared_pair("1003", "1000"))[1]
    show(
        f"One 0.88 mm head; tables identical: {len(set(tables)) == 1}",
        [row | {"CPU in SyN registrations": row["CPU s"] / syn} for row in rows[1:]],
        1,
    )


def start_up():
    """The command, which pays for Python, imports and kernels, beside a second call from one Python process."""
    scan, out = DATA / "head1mm" / "head_T1w.nii.gz", CACHE / "head1mm"
    fine = read_image(scan)
    write_image(CACHE / "fine.nii.gz", rescale(fine, fine.grid.with_spacing(0.5)))
    cores = os.environ["NEURODDX_THREADS"]
    ways = {
        "Python": lambda: api.segment(scan, out),
        "command": lambda: subprocess.run([*COMMAND, "segment", scan, "--out", out, "--cores", cores], check=True),
    }
    rows = []
    for name, way in [*ways.items()] * 3 + [("Python, at 0.5 mm", lambda: api.segment(CACHE / "fine.nii.gz", out))]:
        remove(out)
        start = time.monotonic()
        way()
        rows.append({"way": name, "wall s": time.monotonic() - start})
    show("One head, least of the runs", pd.DataFrame(rows).groupby("way", as_index=False).min(), 1)


if __name__ == "__main__":
    run_parts(stripping, atrophied_skulls, cohort, unseen, tong, lampe, whole_scan, start_up)
