"""Draw the cohort's figures and write its page."""

from pathlib import Path

import pandas as pd

from neuroddx.evaluation.experiments import FULL
from neuroddx.io.files import atomic, load, read_json, remove, write_text
from neuroddx.io.images import write_image
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context
from neuroddx.pipeline.cohort.train import exported_values
from neuroddx.report.anatomy import Anatomy
from neuroddx.report.cohort import brain_figures
from neuroddx.report.cohort.page import Imaging, cohort_page, evaluation_figures
from neuroddx.report.figure import save_figures


def run(root: Path) -> None:
    context, study, results = Context(root), load(root / layout.STUDY), load(root / layout.SUMMARY)
    values, maps = exported_values(study, load(root / layout.split_file(FULL, "graded"))[0]), context.maps
    space = Anatomy(
        maps.t1, {"t1": maps.labels, "flair": maps.white}, {"t1": maps.regions.names, "flair": maps.parcels.names}
    )
    scans = pd.DataFrame(
        {
            "name": s.name,
            "label": s.row["label"],
            "status": s.status,
            "reason": s.reason,
            "margin": s.record["qc"].get("margin"),
            "overlay": s.files["overlay"] if s.files["overlay"].exists() and "margin" in s.record["qc"] else None,
        }
        for s in context.scans
    )
    importance = results.tables.get("region_importance")
    figures = evaluation_figures(study, results, values)
    figures += [brain_figures.segmentation_example(scans), *brain_figures.grading_maps(study, values, space)]
    figures += [] if importance is None else [brain_figures.importance_map(importance, space)]
    with atomic(root / "figures") as folder:
        pictures = save_figures(figures, folder, "Simulated data" * ("simulate" in context.settings))
        for modality, image in (
            {} if importance is None else brain_figures.importance_images(importance, space)
        ).items():
            write_image(folder / f"importance_{modality}.nii.gz", image, space="mni")
    imaging = Imaging(scans, read_json(root / "provenance" / "versions.json"))
    write_text(root / "report.html", cohort_page(study, results, context.settings, pictures, imaging))
    remove(root / layout.OUTDATED)
