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
        # Snakemake would not miss a middle step's record while the last step's is there.
        [record(step, scan) for scan, steps in plan.due.items() for step in steps if step],
        plan.targets,
