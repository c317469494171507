# neuroddx: from T1 and FLAIR scans to a differential diagnosis of dementia.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


workdir: plan.output


include: "workflow/rules/atlases.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/imaging.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/learning.smk"
include: "workflow/rules/reports.smk"


rule all:
    default_target: True
    input:
        # Every record, or a changed input whose middle step fails would leave a stale result.
        [record(step, scan) for scan in plan.jobs for step in SCAN_STEPS],
        plan.targets,
