# neuroddx: from T1 and FLAIR scans to a differential diagnosis of dementia.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/setup.smk"
include: "workflow/rules/imaging.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/learning.smk"
include: "workflow/rules/reports.smk"


rule all:
    default_target: True
    input:
        lambda wildcards: study.targets(),
