"""What a run will do, worked out from its settings and subject table. Planning opens no scan and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from neuroddx.atlases.choice import AtlasChoice, choose_atlases
from neuroddx.config.bids import bids_table
from neuroddx.config.classes import fit_to_classes
from neuroddx.config.load import Layer, merge_layers, resolve
from neuroddx.config.rows import SubjectRow
from neuroddx.config.settings import NOT_SET, Settings
from neuroddx.config.subjects import read_subjects
from neuroddx.errors import InputError
from neuroddx.evaluation.experiments import split_names
from neuroddx.io.tables import Table, as_cell, read_table
from neuroddx.pipeline import layout
from neuroddx.pipeline.jobs import Job, ScanInputs
from neuroddx.pipeline.steps import SCAN_STEPS, imaging_versions
from neuroddx.simulation.people import simulated_people, subject_rows
lazy from neuroddx.model.storage.card import read_card


@dataclass(frozen=True)
class Plan:
    settings: Settings  # fitted to the table's classes
    rows: list[SubjectRow]
    atlases: AtlasChoice
    remarks: list[str]

    @cached_property
    def scans(self) -> dict[str, SubjectRow]:
        """The rows that are imaged, by key."""
        return {row.key: row for row in self.rows if not row.exclude}

    @cached_property
    def _jobs(self) -> dict[str, dict[str, Job]]:
        return {}

    def jobs(self, key: str) -> dict[str, Job]:
        """One scan's job for each step. Its files are looked at once, and only if it is asked for."""
        if key not in self._jobs:
            inputs = ScanInputs(self.scans[key], self.settings, self.atlases)
            self._jobs[key] = {step.name: step.job(inputs) for step in SCAN_STEPS}
        return self._jobs[key]

    @property
    def has_flair(self) -> bool:
        return any(row.flair for row in self.scans.values())

    @property
    def splits(self) -> list[str]:
        evaluation = self.settings.evaluation
        scanners = {row.scanner_group(evaluation.scanner_regression) for row in self.scans.values() if row.label}
        return split_names(evaluation, len(scanners - {""}))


def resolve_settings(layers: Sequence[Layer], folder: Path) -> Settings:
    """As `config.load.resolve`. A saved model brings its own imaging settings, which the user may not contradict."""
    settings = resolve(layers, folder)
    if settings.model is None:
        return settings
    needs = read_card(settings.model).needs.model_dump()
    combined = merge_layers(needs, *layers)
    if combined["atlas"]["library"] in NOT_SET:
        raise InputError("the model was trained with a library of its own; give that folder with --library")
    settings = resolve([combined], folder)
    for section, needed in needs.items():
        for key, value in needed.items():
            # The library is compared by its content, since its folder may have moved.
            if key != "library" and getattr(getattr(settings, section), key) != value:
                raise InputError(f"the model needs {section}.{key} to be {value}")
    return settings


def _subject_table(settings: Settings) -> tuple[Table, Path, list[str]]:
    """The table, the folder that its paths start from, and any problems."""
    if settings.subjects:
        return read_table(settings.subjects), settings.subjects.parent, []
    if settings.bids:
        if settings.output == settings.bids:
            raise InputError("config: the output cannot be the BIDS folder itself; use a folder under its derivatives/")
        table, problems = bids_table(settings.bids)
        return table, settings.bids, problems
    if settings.simulate:
        headings, rows = subject_rows(simulated_people(settings.simulate))
        cells = [[as_cell(value) for value in row] for row in rows]
        return Table.from_rows("participants.tsv", headings, cells), settings.output / layout.SIMULATED, []
    raise InputError("config: set subjects or bids")


def _model_problems(model: Path, output: Path, atlases: AtlasChoice) -> list[str]:
    card = read_card(model)
    problems = []
    if card.library_hash != atlases.hash:
        problems.append(
            f"the model was trained with library {card.library_hash}, but {atlases.library} is {atlases.hash}"
        )
    # A step that is new since the model was trained changes nothing that the model reads.
    changed = [step for step, version in card.imaging_versions.items() if imaging_versions().get(step) != version]
    if changed:
        problems.append(
            f"the model was trained by neuroddx {card.neuroddx}, which measured scans another way "
            f"({', '.join(changed)}); train it again by running its study with this release"
        )
    if model.is_relative_to(output):
        problems.append("the output folder holds the model; predict into another one")
    return problems


def draft_plan(settings: Settings) -> tuple[Plan, list[str]]:
    """The plan as far as it can be made, and every problem that stops it."""
    table, folder, problems = _subject_table(settings)
    subjects = read_subjects(table, folder, settings)
    atlases = choose_atlases(settings)
    problems += subjects.problems
    remarks = list(subjects.remarks)
    if settings.model:
        problems += _model_problems(settings.model, settings.output, atlases)
    elif table.find(settings.label) is not None:
        used = [row for row in subjects.rows if not row.exclude]
        fitted = fit_to_classes(settings, [row.label for row in used], [row.participant_id for row in used])
        settings = fitted.settings
        problems += fitted.problems
        remarks += fitted.remarks
    return Plan(settings, subjects.rows, atlases, remarks), problems


def make_plan(settings: Settings) -> Plan:
    plan, problems = draft_plan(settings)
    if problems:
        raise InputError("\n".join(problems))
    return plan
