"""Look at every scan's header without reading its voxels."""

from pathlib import Path

from neuroddx.config.subjects import PATH_COLUMNS
from neuroddx.errors import InputError
from neuroddx.io.files import files_of
from neuroddx.io.images import read_header
from neuroddx.io.outside import missing_program
from neuroddx.pipeline.plan import Plan


def missing_programs(plan: Plan) -> list[str]:
    stripper = plan.config["imaging"]["stripper"]
    jobs = [stripper] * (stripper != "atlas")
    jobs += ["dicom"] * any(
        Path(row[column]).is_dir() for row in plan.jobs.values() for column in PATH_COLUMNS if column in row
    )
    return [message for job in jobs if (message := missing_program(job))]


def scan_problems(plan: Plan) -> list[str]:
    """Each of these will fail one subject, or lose its FLAIR, and stop nobody else."""
    problems = []
    for row in () if plan.simulated else plan.jobs.values():
        for column in filter(row.__contains__, PATH_COLUMNS):
            path = Path(row[column])
            try:
                if not path.is_dir():
                    read_header(path, plan.config["imaging"].get("orientation"))
                elif not files_of(path):
                    raise InputError(f"{path.name} is an empty folder")
            except InputError as error:
                problems.append(f"row {row['line']} ({row['participant_id']}), column {column}: {error}")
    return problems
