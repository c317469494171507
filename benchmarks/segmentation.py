"""Accuracy on manually labelled brains: 15 people are the library, and the other 15 are scored."""

from functools import cache

import numpy as np

import altered
from neuroddx import api
from neuroddx.atlases.choice import AtlasChoice, library_hash
from neuroddx.atlases.common import common
from neuroddx.atlases.library import align_labelled, library
from neuroddx.imaging.morphology import dice
from neuroddx.imaging.preprocess.conform import reorient
from neuroddx.imaging.regions import GREY
from neuroddx.imaging.registration.similarity import BRIGHTEST, to_bytes
from neuroddx.imaging.resampling import blur, resample
from neuroddx.imaging.segmentation.fusion import fuse
from neuroddx.imaging.segmentation.propagation import WarpedAtlases, propagate
from neuroddx.io.images import read_image, read_labels, write_image
from neuroddx.io.records import ScanRecord
from neuroddx.io.tables import write_table
from neuroddx.pipeline.scan.stored import read_alignment
from neuroddx.simulation.heads import acquire, flair_like
from shared import (
    CACHE,
    DATA,
    REGIONS,
    SCORED,
    brain_files,
    dices,
    labelled_brain,
    peer,
    people,
    run_parts,
    show,
    timed,
)  # isort: skip

TEST = people("neuromorphometrics30", "test")
HIPPOCAMPI = np.flatnonzero(REGIONS.named("t_hippocampus"))
VENTRICLES = REGIONS.named("t_lateral_ventricle")


@cache
def training_library():
    rows = [(name, *map(str, brain_files(name))) for name in people("neuromorphometrics30", "train")]
    write_table(CACHE / "train15" / "atlases.tsv", ["id", "t1", "labels"], rows)
    return str(CACHE / "train15")


def segment(name, t1=None, library=None, flair=None):
    """Through the same call as `neuroddx segment`. Gives the scan and its codes."""
    out, inputs = CACHE / "segmented" / (library or "train15"), {"t1": brain_files(name)[0], "flair": None}
    for kind, image in (("t1", t1), ("flair", flair)):
        if image:
            inputs[kind] = CACHE / f"input_{name}_{kind}.nii"
            write_image(inputs[kind], image)
    scan = api.segment(
        inputs["t1"],
        out,
        flair=inputs["flair"],
        participant_id=name,
        settings={"atlas": {"library": library or training_library()}},
    )
    assert scan.status != "failed", scan.reason
    return scan, REGIONS.encode(reorient(read_labels(scan.files["dseg"])).data)


@cache
def plain(name):
    return segment(name)


def _dice_table(title, found):
    each = np.array([dices(labelled_brain(name)[1].data, found(name)[1]) for name in TEST])
    means = each[:, SCORED].mean(axis=1)
    show(title, [{"mean Dice": means.mean(), "worst person": means.min(), "hippocampus": each[:, HIPPOCAMPI].mean()}])


def labels():
    _dice_table("15 atlases, 15 test people, 134 labels", plain)


def builtin():
    _dice_table("The built-in library", lambda name: segment(name, library="builtin"))


def rescans():
    rows = []
    for pair in (("1003", "1023"), ("1018", "1038")):
        for who, maps in (
            ("neuroddx", [plain(n)[1] for n in pair]),
            ("manual labels", [labelled_brain(n)[1].data for n in pair]),
        ):
            a, b = (np.bincount(codes.ravel(), minlength=len(REGIONS) + 1) for codes in maps)
            change = 200 * np.abs(a - b) / np.maximum(a + b, 1)
            rows.append(
                {
                    "person": pair[0],
                    "by": who,
                    "worse hippocampus %": change[HIPPOCAMPI].max(),
                    "median region %": np.median(change[SCORED]),
                }
            )
    show("Scan and rescan", rows, 1)


def sensitivity():
    changes = []
    for k, name in enumerate(TEST[::3]):
        t1, truth = labelled_brain(name)
        shrunk, new_truth = altered.deformed(
            t1, truth, REGIONS, altered.shrinking(REGIONS, np.roll([0.17, 0.23, 0.3, 0.36, 0.42], k))
        )
        pairs = ((truth.data, new_truth.data), (plain(name)[1], segment(f"{name}s", shrunk)[1]))
        changes.append(
            [
                [1 - REGIONS.named(*p)[after].sum() / REGIONS.named(*p)[before].sum() for p in altered.SHRUNK.values()]
                for before, after in pairs
            ]
        )
    true, found = np.array(changes).transpose(1, 0, 2)
    table = {
        "region": list(altered.SHRUNK),
        "least loss %": 100 * true.min(axis=0),
        "most loss %": 100 * true.max(axis=0),
    }
    show(
        "Simulated shrinkage of five test brains",
        table | {"recovered %": 100 * found.sum(axis=0) / true.sum(axis=0)},
        0,
    )


@cache
def lesion_shapes():
    return sorted(
        (read_labels(path) for path in (DATA / "lesions").glob("*_mask.nii.gz")), key=lambda mask: mask.volume_ml
    )


def _lesions_in(name, shape, volume_ml=0):
    scan = plain(name)[0]
    return altered.placed(
        shape,
        labelled_brain(name)[1],
        REGIONS,
        read_alignment(scan.files, ScanRecord(**scan.record)).subject_to_template,
        volume_ml,
    )


def hard():
    rows = []
    for name in (TEST[0], TEST[7]):
        t1, truth = labelled_brain(name)
        lesions = _lesions_in(name, lesion_shapes()[-1], 45)
        cases = {
            "wide ventricles": altered.deformed(t1, truth, REGIONS, altered.wide_ventricles(REGIONS)),
            "wide sulci": altered.deformed(t1, truth, REGIONS, altered.wide_sulci(REGIONS)),
            f"{lesions.volume_ml:.0f} ml of lesions": (altered.darkened(t1, truth, REGIONS, lesions), truth),
        }
        before = np.mean(REGIONS.tissue[plain(name)[1]] == GREY) / np.mean(REGIONS.tissue[truth.data] == GREY)
        for case, (image, new_truth) in cases.items():
            found, true = segment(f"{name}h", image)[1], new_truth.data
            grey = REGIONS.tissue[found] == GREY
            rows.append(
                {
                    "person": name,
                    "case": case,
                    "ventricles, times": VENTRICLES[true].sum() / VENTRICLES[truth.data].sum(),
                }
                | {
                    "ventricle Dice": dice(VENTRICLES[true], VENTRICLES[found]),
                    "mean Dice": dices(true, found)[SCORED].mean(),
                }
                | {"grey error %": 100 * (grey.mean() / np.mean(REGIONS.tissue[true] == GREY) / before - 1)}
                | {"lesions called grey %": 100 * grey[lesions.data].mean() if "lesions" in case else "-"}
            )
    show("Simulated hard brains", rows, 2)


def lesions():
    rows = []
    for k, shape in enumerate([None, None, *lesion_shapes()[9::4]]):
        name, rng = TEST[(2 * k + 1) % len(TEST)], np.random.default_rng(k)
        t1, truth = labelled_brain(name)
        true = _lesions_in(name, shape) if shape else t1.like(np.zeros(t1.data.shape, bool))
        flair = flair_like(np.interp(blur(t1, 0.7).data, altered.levels(t1, truth, REGIONS), [0.25, 0.62, 1])) * (
            t1.data > 0
        )
        flair = t1.like(flair + rng.uniform(0.4, 0.6) * blur(true, 0.7).data)
        flair = acquire(blur(flair, 0.9, t1.grid.with_spacing(np.array([1, 1, 3.0]))), 0.04, rng)
        scan = segment(f"{name}l", altered.darkened(t1, truth, REGIONS, true, 0.6), flair=flair)[0]
        found = resample(read_labels(scan.files["lesions"]), t1.grid)
        rows.append(
            {
                "true ml": true.volume_ml,
                "found ml": found.volume_ml,
                "Dice": dice(true.data, found.data > 0) if shape else "-",
            }
        )
    show("Real lesion shapes in simulated FLAIR", rows, 2)


def fusion():
    """On a coronal slab through the hippocampus. The peer's result is kept with the warps that it was given."""
    prepared, rows = (
        library(AtlasChoice(training_library(), library_hash(training_library()), 1.0, 20, "derived", False)),
        [],
    )
    for name in (TEST[0], TEST[-1]):
        folder = CACHE / "fusion" / name
        if not (folder / "truth.nii").exists():
            scan, truth = labelled_brain(name)
            t1, mask, alignment = align_labelled(scan, truth, 1)
            warped = propagate(t1, mask.data, alignment, common().template, prepared.atlases, REGIONS, prepared.count)
            truth = resample(truth, t1.grid)
            middle = round(np.nonzero(np.isin(truth.data, HIPPOCAMPI))[1].mean())
            slab = (slice(0, t1.grid.shape[0]), slice(middle - 10, middle + 10), slice(0, t1.grid.shape[2]))
            images = {f"t1_{k:02}": t1.like(one * np.float32(BRIGHTEST / 255)) for k, one in enumerate(warped.t1)}
            images |= {f"labels_{k:02}": t1.like(one) for k, one in enumerate(warped.labels)} | {
                "fixed": t1,
                "mask": mask,
                "truth": truth,
            }
            for kind, image in images.items():
                write_image(folder / f"{kind}.nii", image.crop(slab))
        t1, mask, truth = (
            read_image(folder / "fixed.nii"),
            read_labels(folder / "mask.nii").data > 0,
            read_labels(folder / "truth.nii").data,
        )
        images, maps = (
            np.stack([read_image(path).data for path in sorted(folder.glob(f"{kind}_*"))]) for kind in ("t1", "labels")
        )
        warped = WarpedAtlases(to_bytes(images), maps.astype(np.uint8), 0)
        for _ in range(2):  # the first loads the kernels
            (ours, _), seconds = timed(lambda: fuse(t1, mask, warped, REGIONS, prepared.corrector))
        theirs, their_seconds = peer("jlf", folder)
        inner = np.s_[:, 4:-4]
        used = [code for code in SCORED if np.count_nonzero(truth[inner] == code) >= 100]
        for tool, found, cost in (
            ("neuroddx", ours.data, seconds),
            ("ANTs JLF", theirs.data * (theirs.data <= len(REGIONS)), their_seconds),
        ):
            rows.append(
                {
                    "person": name,
                    "tool": tool,
                    "Dice": dices(truth[inner], found[inner])[used].mean(),
                    "CPU s": cost,
                    "times ours": cost / seconds,
                }
            )
    show("Fusion alone", rows)


if __name__ == "__main__":
    run_parts(labels, builtin, rescans, sensitivity, hard, lesions, fusion)
