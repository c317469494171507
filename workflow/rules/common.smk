# Plan the run. Reading this writes nothing: the rules do, and `onstart`, which only a real run calls.

import atexit
import gc
import inspect
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

LIBRARY = Path(workflow.snakefile).parents[1]
sys.path.insert(0, str(LIBRARY))

from neuroddx.atlases.cache import settle_cache
from neuroddx.atlases.choice import COMMON_KEY
from neuroddx.core.progress import say
from neuroddx.errors import InputError
from neuroddx.io.files import fingerprint
from neuroddx.pipeline import layout
from neuroddx.pipeline.layout import ScanFiles, split_file
from neuroddx.pipeline.output_folder import check_folder, claim_folder, task_of
from neuroddx.pipeline.plan import make_plan
from neuroddx.pipeline.resources import MOST_THREADS_FOR_A_SCAN, RETRIES, estimate_resources
from neuroddx.pipeline.runner import console
from neuroddx.pipeline.runner.warm import warm_process
from neuroddx.pipeline.setup.stamp import renew_stamp
from neuroddx.pipeline.snakefile import STEP_SCRIPT, PlannedStudy, load_settings, module_settings
from neuroddx.pipeline.steps import SCAN_STEPS, steps_before

# When another workflow imports this one, the working directory and the hooks are that workflow's.
IMPORTED = Path(workflow.main_snakefile).resolve() != (LIBRARY.parent / "Snakefile").resolve()
ENVIRONMENT = str(LIBRARY.parent / "envs" / "neuroddx.yaml")
IN_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
DEFAULT_RATE_LIMIT = (100, 1)  # Snakemake's: jobs, and seconds
OBJECTS_BETWEEN_COLLECTIONS = 200_000

if not IMPORTED:
    # Snakemake's jobs live for the whole run, so searching them for garbage only slows planning.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)

try:
    if IMPORTED:
        settings = module_settings(config)
    else:
        settings = load_settings(workflow.config_settings.configfiles, workflow.config_settings.config)
        if workflow.overwrite_workdir and Path.cwd() != settings.output:
            raise InputError("--directory is not used here; set `output` in the config")
    plan = make_plan(settings)
    check_folder(settings.output, task_of(settings))
except InputError as error:
    raise WorkflowError(str(error)) from None

settle_cache(settings.output / ".cache")
study = PlannedStudy(plan, root=settings.output if IMPORTED else Path(), submitting=workflow.is_main_process)
needs = estimate_resources(plan)
path = study.path

# Rules name these by path, and not as `rules.NAME.output`, which would make a cluster job plan that rule again too.
COHORT_PLAN = [path(layout.SETTINGS), path(layout.SUBJECTS), path(layout.VERSIONS)]
PACKS_READY = study.marker("-".join(["packs", *plan.atlases.packs]))
TEMPLATE_READY = study.marker(COMMON_KEY)
LIBRARY_READY = study.marker(plan.atlases.maps_key)
MODEL_CHECKED = study.marker("model")
STUDY = path(layout.STUDY)
SUMMARY = path(layout.SUMMARY)
GRAMS = path(layout.GRAMS)

if not IMPORTED:

    workdir: settings.output

    if workflow.output_settings.quiet:
        logger.addFilter(console.ProgressOnly())


if workflow.is_main_process:
    console.announce(plan, needs)
    if not workflow.output_settings.dryrun:
        atexit.register(console.name_failures, plan)


onstart:
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    try:
        until_exit.enter_context(claim_folder(settings.output, task_of(settings)))
    except InputError as error:
        raise WorkflowError(str(error)) from None
    if workflow.touch:  # which makes no missing file, so the new stamps would still be asked for afterwards
        for stamp in study.plan_stamps:
            if not Path(stamp).exists():
                renew_stamp(Path(stamp))
    elif workflow.local_exec and not IN_CONDA:
        until_exit.enter_context(warm_process(STEP_SCRIPT))


onsuccess:
    if Path(study.main_result).exists():
        say(f"See {settings.output / study.main_result}")


wildcard_constraints:
    subject=r"sub-[A-Za-z0-9]+",
    session=r"ses-[A-Za-z0-9]+",
    split=r"[a-z0-9]+",
    part=r"[a-z]+",
    fingerprint=r"[a-z0-9]+",


def per_job(function):
    """Keep the function's signature with it. Snakemake would work it out again for every job."""
    function.__signature__ = inspect.signature(function)
    return function


def command(rule, *arguments):
    """The command that runs a module of `neuroddx.pipeline`; a rule may add arguments to it.

    It names this install and the output folder, which may both move. Snakemake reruns no job for a change in a
    parameter that depends on `threads`.
    """
    start = f"{study.step_command(in_conda=IN_CONDA)} {rule} {shlex.join(map(str, arguments))}"
    return per_job(lambda wildcards, threads: f"NEURODDX_THREADS={threads} {start}")


def cluster_group(name):
    """One cluster job for the rules of this group. Without `--jobs` there is no cluster, and groups only slow planning."""
    return name if workflow.resource_settings.nodes or not workflow.output_settings.dryrun else None


def memory(megabytes):
    """Twice as much on each retry."""
    return per_job(lambda wildcards, attempt: megabytes * 2 ** (attempt - 1))


def lift_default_rate_limit():
    """Under a rate limit, each finished job leaves a timer that wakes the scheduler every second until the run ends.

    No flag lifts the limit, and this setting exists only once the jobs are being planned. A user's own limit stays.
    """
    scheduling = workflow.scheduling_settings
    limit = scheduling.max_jobs_per_timespan if scheduling and not IMPORTED else None
    if limit and (limit.max_jobs, limit.timespan) == DEFAULT_RATE_LIMIT:
        scheduling.max_jobs_per_timespan = None


def before_imaging(wildcards):
    lift_default_rate_limit()
    wanted = [*study.scans_stamp, *study.retry_stamp, LIBRARY_READY]
    if settings.simulate:
        wanted += study.simulated_files
    if settings.model:
        wanted.append(MODEL_CHECKED)
    return wanted


def scan_key(wildcards):
    return "_".join(wildcards[name] for name in ("subject", "session") if name in wildcards.keys())


def is_forced(step, key):
    """Whether `--forcerun` names a step before this one, or a file of this scan."""
    earlier = [other.name for other in steps_before(step)]
    return any(key in str(name) or str(name).endswith(tuple(earlier)) for name in workflow.dag_settings.forcerun)


def step_inputs(step):
    """The record of the step before, and the file that says that the atlases are ready.

    That file is `ancient`, so that a new one reruns nothing, but for a step whose own record shows that it is outdated.
    """
    earlier = steps_before(step)
    start = path(layout.IMAGING_START)
    started_before = Path(start).exists() if IMPORTED else (settings.output / start).exists()

    def inputs(wildcards):
        key = scan_key(wildcards)
        history = study.history(key)
        files = ScanFiles(study.root, key)
        wanted = []
        if earlier:
            record = str(files.record(earlier[-1]))
            wanted.append(
                ancient(record) if step.name in history.only_look_old and not is_forced(step, key) else record
            )
        if len(earlier) == 1:
            wanted.append(str(files.conformed))
        if step.name == history.outdated_step:
            wanted.append(start)
        elif started_before or step.name not in history.finished:
            wanted.append(ancient(start))
        return wanted

    return per_job(inputs)


def step_job(step):
    return per_job(lambda wildcards: plan.jobs(scan_key(wildcards))[step.name].model_dump_json())


def step_outputs(step, files):
    outputs = [str(files.record(step)), *study.scan_outputs(step, files)]
    if not steps_before(step):
        outputs.append(temp(str(files.conformed)))
    return outputs


@per_job
def scan_threads(wildcards):
    """With fewer scans than local cores, the spare ones go to each scan."""
    if workflow.is_main_process and workflow.local_exec:
        return max(1, min(MOST_THREADS_FOR_A_SCAN, workflow.cores // len(plan.scans)))
    return 1


@per_job
def tries_left(wildcards, attempt):
    return RETRIES + 1 - attempt
