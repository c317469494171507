"""Write a simulated cohort's scans, its subject table and the truth that was imposed."""

from pathlib import Path
from typing import Any

import numpy as np

from neuroddx.atlases.common import template_brain, whole_head
from neuroddx.core.parallel import thread_map
from neuroddx.core.progress import tracked
from neuroddx.io.files import read_json
from neuroddx.io.images import write_image
from neuroddx.io.tables import write_table
from neuroddx.pipeline import layout
from neuroddx.simulation.heads import in_skull, simulate_head
from neuroddx.simulation.people import Person, simulated_people, subject_rows


def run(root: Path) -> None:
    recipe, folder = read_json(root / layout.SIMULATION), root / "simulated"
    people, anatomy = simulated_people(recipe), in_skull(*template_brain(), *whole_head("mni6"))
    regions = anatomy.regions

    def one(person: Person) -> list[Any]:
        head = simulate_head(person, anatomy, recipe["resolution_mm"])
        labels = head.labels.like(regions.decode(head.labels.data))
        for suffix, image in (("T1w", head.t1), ("FLAIR", head.flair), ("dseg", labels), ("lesions", head.lesions)):
            write_image(folder / f"{person.name}_{suffix}.nii.gz", image)
        volumes = np.bincount(head.labels.data.ravel(), minlength=len(regions) + 1)[1:] * labels.grid.voxel_ml
        return [
            person.name,
            person.disease,
            person.severity[person.disease],
            head.lesions.volume_ml,
            head.intracranial.volume_ml,
            *volumes,
        ]

    truth = thread_map(tracked(one, len(people), "Simulating heads"), people)
    write_table(folder / "participants.tsv", *subject_rows(people))
    columns = [
        "participant_id",
        "simulated_disease",
        "severity",
        "lesion_ml",
        "icv_ml",
        *(f"{name}_ml" for name in regions.names),
    ]
    write_table(folder / "truth.tsv", columns, truth)
