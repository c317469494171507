import sys
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir, "workflow")))

from neuroddx.errors import InputError
from neuroddx.pipeline.layout import SCANS, SETTINGS, SUBJECTS, record
from neuroddx.pipeline.launch import RETRIES, calm, name_result, plan_workflow, start_warm_process, step_function
from neuroddx.pipeline.output import stamp

try:
    plan = plan_workflow(
        workflow.config_settings.configfiles,
        workflow.config_settings.config,
        workflow.overwrite_workdir,
        submitting=workflow.is_main_process,
        dry=workflow.output_settings.dryrun,
    )
except InputError as error:
    raise WorkflowError(str(error)) from None

ENVIRONMENT = str(Path(workflow.basedir, "envs", "neuroddx.yaml"))
IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)

shell.prefix(step_function(IN_CONDA).replace("{", "{{").replace("}", "}}"))
if workflow.output_settings.quiet:
    logger.addFilter(calm())


onstart:
    # Under a rate limit, each finished job leaves a timer that wakes the scheduler every second for the rest of the
    # run. No option lifts the limit, so lift Snakemake's default one here; a limit that a user sets stays.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
    if on_this_machine() and not IN_CONDA:
        start_warm_process()


onsuccess:
    name_result(plan)


wildcard_constraints:
    scan=r"sub-[A-Za-z0-9]+(_ses-[A-Za-z0-9]+)?",
    split=r"[a-z0-9]+",


def job(step):
    """All that a scan's step depends on, so that it reruns when that changes and only then."""
    return lambda wildcards: plan.job(step, wildcards.scan)


def on_this_machine():
    return workflow.is_main_process and workflow.local_exec


def together(name):
    """One cluster job for these rules. With no `--jobs` there is no cluster, and groups would only slow a dry run."""
    return None if workflow.output_settings.dryrun and not workflow.resource_settings.nodes else name


def scan_threads(wildcards):
    """With fewer scans than local cores, the spare ones go to each scan."""
    return max(1, min(8, workflow.cores // len(plan.jobs))) if on_this_machine() else 1


def memory(megabytes):
    """Twice as much on each retry."""
    return lambda wildcards, attempt: int(megabytes) * 2 ** (attempt - 1)


def tries_left(wildcards, attempt):
    return RETRIES + 1 - attempt


def ready(*parts):
    return ancient([plan.marker(part) for part in parts])


def ready_for(step, *parts):
    """A finished step does not wait for atlases, or preparing them again would rerun it.

    A cluster job starts only once they are there, and need not look at every other scan to know it.
    """
    return lambda wildcards: ready(*parts) if workflow.is_main_process and plan.will_run(step, wildcards.scan) else []
