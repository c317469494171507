"""The commands that users call, on small and large simulated inputs."""

from shared import CACHE, COMMAND, run_parts, show  # isort: skip

import os
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from learning import simulated_study
from neuroddx.atlases.choice import choose_atlases
from neuroddx.atlases.maps import maps
from neuroddx.config.load import layer_from_file, resolve
from neuroddx.core.bundle import ROOT
from neuroddx.core.geometry import Image
from neuroddx.evaluation.experiments import FULL, MODEL
from neuroddx.evaluation.fold_features import grade, regress_scanner
from neuroddx.evaluation.results import OutOfFold
from neuroddx.features.gram import inner_products
from neuroddx.io.files import remove, write_json
from neuroddx.io.images import write_image
from neuroddx.io.tables import write_table
from neuroddx.model.predict import predict
from neuroddx.model.storage.card import ModelCard
from neuroddx.model.storage.folder import check_model, save_model
from neuroddx.model.storage.reference import ReferenceRegion
from neuroddx.model.train import train
from neuroddx.simulation.vectors import vector_cohort

CORES = "--cores", os.environ["NEURODDX_THREADS"]


def wall(*arguments, **environment):
    start = time.monotonic()
    subprocess.run(
        [*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL, env=os.environ | environment
    )
    return time.monotonic() - start


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*")) / 2**20


def until_first_job(config):
    start, command = time.monotonic(), [*COMMAND, "run", config, *CORES, "--keep-going"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as child:
        next(line for line in child.stderr if line.startswith("Execute "))
        os.killpg(child.pid, signal.SIGKILL)
        return time.monotonic() - start


def planning():
    folder, rows = CACHE / "planning", [{"what": "--help", "wall s": min(wall("--help") for _ in range(3))}]
    for count in (500, 5000):
        remove(folder)
        for k in range(count):
            write_image(folder / f"{k}.nii.gz", Image(np.zeros((8, 8, 8), np.uint8), np.eye(4)))
        write_table(
            folder / "t.tsv", ["participant_id", "t1", "diagnosis"], ((k, f"{k}.nii.gz", k % 5) for k in range(count))
        )
        write_json(folder / "config.yaml", {"subjects": "t.tsv"})
        rows.append({"what": f"check, {count} scans", "wall s": wall("check", folder / "config.yaml")})
        seconds = wall("run", folder / "config.yaml", "--dry-run", "--quiet", "all")
        rows.append({"what": f"dry run, {count} scans", "wall s": seconds})
        rows.append({"what": f"check and plan, {count} scans", "wall s": until_first_job(folder / "config.yaml")})
    show("Start-up", rows, 2)


def demo():
    """With nothing compiled or prepared."""
    remove(CACHE / "demo")
    cold = {name: str(CACHE / "demo" / "cache") for name in ("NEURODDX_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    runs = [{"run": run, "wall s": wall("demo", CACHE / "demo" / "out", *CORES, **cold)} for run in ("first", "second")]
    show("The demo", runs, 0)


def warm_process():
    """Four simulated heads through imaging, with it and without. It is started by a hook, which a flag turns off."""
    config = layer_from_file(ROOT / "config" / "demo.yaml") | {"output": "warm", "classes": {}}
    write_json(CACHE / "warm.yaml", config | {"simulate": {"people": {"SMC": 2, "AD": 2}}})
    rows = []
    for name, flags in (("loads the kernels", []), ("warm", []), ("cold", ["--no-hooks"])):
        remove(CACHE / "warm")
        seconds = wall("run", CACHE / "warm.yaml", *CORES, *flags, "--quiet", "all", "--until", "measure")
        rows.append({"jobs start": name, "wall s": seconds})
    show("The warm process", rows[1:], 1)


def two_hundred():
    people = {"SMC": 60, "AD": 60, "FTLD": 40, "DLB": 20, "VaD": 20}
    config = layer_from_file(ROOT / "config" / "demo.yaml") | {"output": "two_hundred"}
    write_json(CACHE / "two_hundred.yaml", config | {"simulate": config["simulate"] | {"people": people}})
    seconds, out = wall("run", CACHE / "two_hundred.yaml", *CORES), CACHE / "two_hundred"
    scores = pd.read_csv(out / "evaluation" / "metrics.tsv", sep="\t").query("metric == 'balanced_accuracy'")
    status = pd.read_csv(out / "qc" / "subjects.tsv", sep="\t")["status"].value_counts().to_dict()
    show("200 simulated people at the demo's settings", [{"wall s": seconds, "MB": megabytes(out)} | status], 0)
    show("Their balanced accuracy", scores.drop(columns=["metric", "sd"]), 2)


def large_tables():
    rng, rows = np.random.default_rng(0), []
    for count, columns, classes in ((5000, 60, 11), (200, 5000, 3)):
        labels, x = np.arange(count) % classes, rng.normal(size=(count, columns))
        x[:, :20] += rng.normal(0, 0.5, (classes, 20))[labels]
        pd.DataFrame(x).add_prefix("x").assign(dx=[f"class {k}" for k in labels]).to_csv(
            CACHE / "large.csv", index=False
        )
        out = CACHE / f"table_{count}"
        seconds = wall("compare", CACHE / "large.csv", "--label", "dx", "--protocol", "quick", "--out", out, *CORES)
        rows.append({"rows": count, "columns": columns, "classes": classes, "wall s": seconds})
    show("compare --protocol quick", rows, 0)


def prediction():
    """A model of 500 simulated people, their vectors repeated up to the default library's sizes at 1 mm."""
    graded = maps(choose_atlases(resolve([], CACHE))).graded
    sizes = [len(voxels) for regions in graded.values() for voxels in regions.values()]
    known, new, folder = vector_cohort(), vector_cohort(seed=1), CACHE / "model500"
    study, grams = simulated_study(known, classifiers=["ensemble"])
    prepared = grade(study, grams, regress_scanner(study, study.with_inner(study.outer_fold(FULL), FULL)))
    untested = OutOfFold(np.arange(500), {"": np.zeros((1, 500, 5))}, {})
    model = train(study, MODEL, prepared, "SMC", untested)

    def widened(vectors, region):
        return vectors[:, np.arange(sizes[region]) % vectors.shape[1]]

    def reference():
        for region, vectors in enumerate(known.vectors):
            wide = widened(vectors, region)
            yield ReferenceRegion(np.arange(sizes[region], dtype=np.int32), wide, inner_products(wide))

    save_model(folder, model, ModelCard.model_construct(), "", reference())
    patient, start = replace(new.cohort.take(np.arange(1)), person=np.array([-1])), time.monotonic()
    stored = check_model(folder)
    predict(stored.model, patient, stored.reference.grams_with([widened(v[:1], k) for k, v in enumerate(new.vectors)]))
    show(
        "Checking a model and predicting one patient",
        [{"wall s": time.monotonic() - start, "model MB": megabytes(folder)}],
        1,
    )
    remove(folder)


if __name__ == "__main__":
    run_parts(planning, demo, warm_process, two_hundred, large_tables, prediction)
