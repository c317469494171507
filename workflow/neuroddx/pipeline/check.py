"""All that can be checked before a run starts: the plan, outside programs, a saved model, and every scan's header."""

from neuroddx.config.settings import Settings
from neuroddx.errors import InputError
from neuroddx.io.external_programs import missing_program_message
from neuroddx.io.files import image_files
from neuroddx.io.images import read_header
from neuroddx.pipeline.plan import Plan, draft_plan
lazy from neuroddx.model.storage.folder import check_model


def _missing_programs(plan: Plan) -> list[str]:
    needed = []
    if plan.settings.imaging.stripper != "atlas":
        needed.append(str(plan.settings.imaging.stripper))
    if any(path.is_dir() for row in plan.scans.values() for path in row.input_files.values()):
        needed.append("dicom")
    return [message for program in needed if (message := missing_program_message(program))]


def _scan_problems(plan: Plan) -> list[str]:
    if plan.settings.simulate:
        return []
    problems = []
    for row in plan.scans.values():
        for column, path in row.input_files.items():
            try:
                if not path.is_dir():
                    read_header(path, plan.settings.imaging.orientation)
                elif not image_files(path):
                    raise InputError(f"{path.name} is an empty folder")
            except InputError as error:
                problems.append(f"row {row.line} ({row.participant_id}), column {column}: {error}")
    return problems


def check_run(settings: Settings) -> tuple[Plan, list[str]]:
    """Raises if the run cannot start, naming every problem. Otherwise gives those that cost only single scans."""
    if settings.model:
        check_model(settings.model)
    plan, problems = draft_plan(settings)
    problems += _missing_programs(plan)
    scan_problems = _scan_problems(plan)
    if problems:
        raise InputError("\n".join(problems + scan_problems))
    return plan, scan_problems
