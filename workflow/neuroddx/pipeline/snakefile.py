"""What the rules need to know of a run: its files, its command and its stamps. Nothing here writes anything.

A stamp is an empty file that is named for a fingerprint of some part of the plan. When that part changes, the stamp
is missing, so Snakemake makes it and then all that depends on it, whatever its `--rerun-triggers` are.
"""

import json
import os
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from neuroddx import __version__
from neuroddx.atlases.cache import prepared_path
from neuroddx.atlases.choice import COMMON_KEY
from neuroddx.atlases.packs import is_fetched
from neuroddx.config.load import layer_from_file, layer_from_values, merge_layers
from neuroddx.config.settings import Settings
from neuroddx.core.bundle import ROOT
from neuroddx.core.progress import say
from neuroddx.io.files import fingerprint
from neuroddx.model.storage.manifest import GRADING, MODEL_FILES
from neuroddx.pipeline import layout
from neuroddx.pipeline.history import History, read_history
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.plan import Plan, resolve_settings
from neuroddx.pipeline.provenance import cohort_fingerprint
from neuroddx.pipeline.steps import LAST_STEP, ScanStep

CLONE_CONFIG = ROOT / "config" / "config.yaml"
DEMO_CONFIG = ROOT / "config" / "demo.yaml"
STEP_SCRIPT = Path(__file__).parent / "runner" / "main.py"
CACHE_VARIABLES = ("NEURODDX_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")


def load_settings(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Settings:
    """Later files override earlier ones. With none, the clone's config is read, or the demo's if it names no cohort."""
    last_layer = layer_from_values(overrides or {}, Path.cwd())
    if not files:
        files = [CLONE_CONFIG]
        given = merge_layers(layer_from_file(CLONE_CONFIG), last_layer)
        if not any(given.get(source) for source in ("subjects", "bids", "simulate")):
            say("config/config.yaml names no cohort, so this runs the simulated demo, config/demo.yaml.")
            files = [DEMO_CONFIG]
    layers = [layer_from_file(Path(file)) for file in files]
    return resolve_settings([*layers, last_layer], Path(files[-1]).absolute().parent)


def module_settings(config: Mapping[str, Any]) -> Settings:
    """From the config that another workflow passes. Its paths start from that workflow's working directory."""
    return resolve_settings([layer_from_values(config, Path.cwd())], Path.cwd())


@dataclass(frozen=True)
class PlannedStudy:
    plan: Plan
    root: Path  # the output folder, as the rules name it
    submitting: bool  # false in a cluster job, which need not know of any scan but its own

    def path(self, name: str) -> str:
        return str(self.root / name)

    def step_command(self, *, in_conda: bool) -> str:
        """The start of every rule's command."""
        cache = [f"{name}={shlex.quote(os.environ[name])}" for name in CACHE_VARIABLES]
        python = "python" if in_conda else sys.executable
        return " ".join([*cache, shlex.join([python, "-P", str(STEP_SCRIPT), str(self.root)])])

    @property
    def key_patterns(self) -> dict[str, str]:
        """The scans' keys as wildcards, by the prefix of their rules' names.

        A session adds a folder to each path, so a table that has rows with and without one needs two sets of rules.
        """
        has_session = {bool(row.session) for row in self.plan.scans.values()}
        if has_session == {True, False}:
            return {"": "{subject}", "session_": "{subject}_{session}"}
        return {"": "{subject}_{session}" if True in has_session else "{subject}"}

    def scan_outputs(self, step: ScanStep, files: ScanFiles) -> list[str]:
        flair = self.plan.has_flair
        return [str(files[name]) for name, output in step.outputs.items() if flair or not output.needs_flair]

    @cached_property
    def last_records(self) -> list[str]:
        return [str(ScanFiles(self.root, key).record(LAST_STEP)) for key in self.plan.scans]

    @property
    def pages(self) -> list[str]:
        """Of the people who are predicted."""
        return [str(ScanFiles(self.root, key)["page"]) for key, row in self.plan.scans.items() if not row.label]

    @property
    def measurement_tables(self) -> list[str]:
        names = [layout.QC_TABLE, layout.VOLUMES]
        if self.plan.has_flair:
            names.append(layout.LESIONS)
        if self.plan.atlases.lampe:
            names.append(layout.LAMPE)
        return [self.path(name) for name in names]

    @property
    def model_files(self) -> list[str]:
        names = [f"{folder}/{name}" for folder in (layout.MODEL, layout.SHAREABLE_MODEL) for name in MODEL_FILES]
        return [self.path(name) for name in (*names, f"{layout.MODEL}/{GRADING}")]

    @property
    def simulated_files(self) -> list[str]:
        names = ["truth.tsv", "participants.tsv"]
        for row in self.plan.rows:
            names += [f"{row.participant_id}_{suffix}.nii.gz" for suffix in layout.SIMULATED_IMAGES]
        return [self.path(f"{layout.SIMULATED}/{name}") for name in names]

    @property
    def atlases_json(self) -> str:
        return json.dumps(asdict(self.plan.atlases))

    def history(self, key: str) -> History:
        return self.histories.get(key) or History()

    @cached_property
    def histories(self) -> dict[str, History]:
        if not self.submitting:
            return {}
        output = self.plan.settings.output
        return {key: read_history(ScanFiles(output, key), self.plan.jobs(key)) for key in self.plan.scans}

    def marker(self, name: str) -> str:
        """Stands for something in the cache, which Snakemake must not own since other runs share it."""
        return self.path(f"{layout.STAMPS}/{name}")

    def _stamp(self, part: str, value: str) -> list[str]:
        """A cluster job is sent only when its stamps are there, so it leaves them out."""
        return [self.path(f"{layout.STAMPS}/{part}.{value}.stamp")] if self.submitting else []

    @cached_property
    def cohort_fingerprint(self) -> str:
        return cohort_fingerprint(self.plan) if self.submitting else ""

    @cached_property
    def scans_fingerprint(self) -> str:
        if not self.submitting:
            return ""
        jobs = [[key, *(job.model_dump_json() for job in self.plan.jobs(key).values())] for key in self.plan.scans]
        return fingerprint([__version__, jobs])

    @property
    def cohort_stamp(self) -> list[str]:
        return self._stamp("cohort", self.cohort_fingerprint)

    @property
    def scans_stamp(self) -> list[str]:
        return self._stamp("scans", self.scans_fingerprint)

    @property
    def simulation_stamp(self) -> list[str]:
        settings = self.plan.settings
        if not settings.simulate:
            return []
        return self._stamp("simulation", fingerprint([settings.simulate.model_dump(), settings.imaging.resolution_mm]))

    @property
    def plan_stamps(self) -> list[str]:
        return self.cohort_stamp + self.scans_stamp + self.simulation_stamp

    def _alarm_stamp(self, part: str, *, raised: bool) -> list[str]:
        """A new stamp on every run while the alarm is raised. Otherwise the last one, which changes nothing."""
        if raised:
            return self._stamp(part, str(time.time_ns()))
        stamps = (self.plan.settings.output / layout.STAMPS).glob(f"{part}.*.stamp")
        return [self.marker(stamp.name) for stamp in stamps]

    @cached_property
    def retry_stamp(self) -> list[str]:
        """Is renewed while some scan's failure was temporary."""
        return self._alarm_stamp("retry", raised=any(history.retry for history in self.histories.values()))

    @cached_property
    def cache_stamp(self) -> list[str]:
        """Is renewed while the cache lacks the atlases."""
        atlases = self.plan.atlases
        prepared = all(prepared_path(key).exists() for key in (COMMON_KEY, atlases.library_key, atlases.maps_key))
        fetched = all(is_fetched(pack) for pack in atlases.packs)
        return self._alarm_stamp("cache", raised=not (prepared and fetched))

    @property
    def main_result(self) -> str:
        return layout.PREDICTIONS if self.plan.settings.model else layout.REPORT

    def targets(self) -> list[str]:
        """Snakemake does not miss a file that only finished jobs needed, so stamps and absent files are asked for."""
        results = [*self.measurement_tables, self.path(layout.PREDICTIONS), *self.pages]
        if not self.plan.settings.model:
            tables = (layout.FEATURES, layout.GRADINGS, f"{layout.EVALUATION}/metrics.tsv", layout.REPORT)
            results += self.model_files + [self.path(name) for name in tables]
        stamps = self.plan_stamps + self.retry_stamp + self.cache_stamp
        output = self.plan.settings.output
        missing = [str(path.relative_to(output)) for history in self.histories.values() for path in history.missing]
        return stamps + [self.path(name) for name in missing] + results
