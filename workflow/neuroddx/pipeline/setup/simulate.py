"""Write a simulated cohort's scans, its subject table and the truth that was imposed."""

from pathlib import Path

import numpy as np

from neuroddx.atlases.common import template_brain, whole_head
from neuroddx.config.settings import SimulationSettings
from neuroddx.core.parallel import thread_map
from neuroddx.core.progress import tracked
from neuroddx.io.images import write_image
from neuroddx.io.tables import write_table
from neuroddx.pipeline.layout import SIMULATED, SIMULATED_IMAGES
from neuroddx.simulation.heads import build_anatomy, simulate_head
from neuroddx.simulation.people import Person, simulated_people, subject_rows


def run(root: Path, simulation_json: str, resolution_mm: str) -> None:
    folder = root / SIMULATED
    people = simulated_people(SimulationSettings.model_validate_json(simulation_json))
    anatomy = build_anatomy(*template_brain(), *whole_head("mni6"))
    regions = anatomy.regions

    def write_person(person: Person) -> list[str | float]:
        """Gives their row of the truth."""
        head = simulate_head(person, anatomy, float(resolution_mm))
        labels = head.labels.like(regions.decode(head.labels.data))
        for suffix, image in zip(SIMULATED_IMAGES, (head.t1, head.flair, labels, head.lesions), strict=True):
            write_image(folder / f"{person.name}_{suffix}.nii.gz", image)
        volumes_ml = np.bincount(head.labels.data.ravel(), minlength=len(regions) + 1)[1:] * labels.grid.voxel_ml
        severity = person.severity[person.disease]
        return [person.name, person.disease, severity, head.lesions.volume_ml, head.intracranial.volume_ml, *volumes_ml]

    truth = thread_map(tracked(write_person, len(people), "Simulating heads"), people)
    write_table(folder / "participants.tsv", *subject_rows(people))
    headings = ["participant_id", "simulated_disease", "severity", "lesion_ml", "icv_ml"]
    write_table(folder / "truth.tsv", headings + [f"{name}_ml" for name in regions.names], truth)
