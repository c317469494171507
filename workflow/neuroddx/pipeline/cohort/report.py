"""Draw the cohort's figures and write its page."""

from pathlib import Path

import pandas as pd

from neuroddx.evaluation.experiments import FULL
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.io.files import atomic, load_pickle, read_json, remove, write_text
from neuroddx.io.images import write_image
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.study_folder import StudyFolder
from neuroddx.pipeline.cohort.train import exported_values
from neuroddx.report.anatomy import Anatomy
from neuroddx.report.cohort.figures import brain
from neuroddx.report.cohort.page import Imaging, cohort_page, evaluation_figures
from neuroddx.report.figure import save_figures


def _scan_table(folder: StudyFolder) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "name": scan.row.name,
            "label": scan.row.label,
            "status": scan.status,
            "reason": scan.reason,
            "margin": scan.record.qc.get("margin"),
            "overlay": scan.overlay,
        }
        for scan in folder.scans
    )


def run(root: Path) -> None:
    folder = StudyFolder(root)
    settings, maps = folder.settings, folder.maps
    study: Study = load_pickle(root / layout.STUDY)
    results: Results = load_pickle(root / layout.SUMMARY)
    values = exported_values(study, load_pickle(root / layout.split_file(FULL, "graded"))[0])
    template = Anatomy(
        t1=maps.t1,
        labels={"t1": maps.labels, "flair": maps.white},
        names={"t1": maps.regions.names, "flair": maps.parcels.names},
    )
    scans = _scan_table(folder)

    figures = evaluation_figures(study, results, values)
    figures.append(brain.segmentation_example(scans))
    figures += brain.grading_maps(study, values, template)
    importance_images = {}
    if "region_importance" in results.tables:
        figures.append(brain.importance_map(results.tables["region_importance"], template))
        importance_images = brain.importance_images(results.tables["region_importance"], template)
    with atomic(root / layout.FIGURES) as figure_folder:
        pictures = save_figures(figures, figure_folder, "Simulated data" if settings.simulate else "")
        for modality, image in importance_images.items():
            write_image(figure_folder / f"importance_{modality}.nii.gz", image, space="mni")

    imaging = Imaging(scans, read_json(root / layout.VERSIONS), settings.atlases)
    write_text(root / layout.REPORT, cohort_page(study, results, settings, settings.remarks, pictures, imaging))
    remove(root / layout.OUTDATED)
