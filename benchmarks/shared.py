"""What the benchmarks share: the data, cached peers, Dice, and printing a table. Import it before NumPy."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

from neuroddx.atlases.cache import settle_cache
from neuroddx.core.parallel import limit_threads

limit_threads(int(os.environ.get("NEURODDX_THREADS", "1")))
settle_cache()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

from neuroddx.atlases.choice import LABELS  # noqa: E402
from neuroddx.atlases.common import read_regions  # noqa: E402
from neuroddx.atlases.library import read_pair  # noqa: E402
from neuroddx.io.images import read_labels  # noqa: E402

HERE = Path(__file__).resolve().parent
DATA, CACHE = Path(os.environ["NEURODDX_MIRROR"]).resolve(), HERE / ".cache"
COMMAND = [sys.executable, "-m", "neuroddx"]
ANTS_PEERS = ("syn", "ants_template", "jlf")
REGIONS = read_regions(LABELS)
SCORED = np.array([code for code, number in enumerate(REGIONS.numbers, 1) if number not in (42, 43, 63, 64)])


def people(folder, split):
    with (DATA / folder / "people.tsv").open() as stream:
        return [next(iter(row.values())) for row in csv.DictReader(stream, delimiter="\t") if row["split"] == split]


def brain_files(name):
    folder = DATA / ("rescans" if (DATA / "rescans" / f"{name}_SS.nii.gz").exists() else "neuromorphometrics30")
    return folder / f"{name}_SS.nii.gz", folder / f"{name}_glm.nii.gz"


def labelled_brain(name):
    t1, labels = read_pair(*brain_files(name))
    return t1, labels.like(REGIONS.encode(labels.data))


def dices(truth, found):
    """One for each code."""
    size = len(REGIONS) + 1
    counts = np.bincount(truth.ravel().astype(np.int32) * size + found.ravel(), minlength=size**2).reshape(size, size)
    return 2 * counts.diagonal() / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1)


def timed(work):
    """The result and the CPU seconds."""
    start = time.process_time()
    return work(), time.process_time() - start


def peer(tool, folder):
    """A peer's labels and CPU seconds, kept from the first run. Each runs in a Python of its own."""
    note = folder / f"{tool}.seconds"
    if not note.exists():
        variable = "NEURODDX_ANTS_PYTHON" if tool in ANTS_PEERS else "PEERS_PYTHON"
        if variable not in os.environ:
            sys.exit(f"Set {variable} to a Python that has the peer {tool}; see docs/benchmarks.md.")
        python = os.environ[variable]
        said = subprocess.run(
            [python, HERE / "peers.py", tool, folder], stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        note.write_text(said.rpartition("seconds ")[2].split()[0])
    return read_labels(folder / f"{tool}.nii.gz"), float(note.read_text())


def show(title, table, digits=3):
    frame = pd.DataFrame(table)
    rows = [list(frame.columns), ["---"] * frame.shape[1]]
    rows += [
        [f"{cell:.{digits}f}" if isinstance(cell, float) else cell for cell in row]
        for row in frame.astype(object).itertuples(index=False)
    ]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n", flush=True)


def run_parts(*parts):
    """Those named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
