MEASURED = [record("measure", scan) for scan in plan.jobs]
PLANNED = [SETTINGS, SUBJECTS]
PLANNED_STAMP = stamp(plan, *PLANNED)


rule tabulate:
    """QC and volumes of every scan, failed ones included."""
    input:
        MEASURED,
        SUBJECTS,
    output:
        "qc/subjects.tsv",
        "features/volumes.tsv",
    log:
        "logs/tabulate.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        version=plan.version,
        plan=stamp(plan, SUBJECTS),
    shell:
        "step tabulate {threads} {log}"


rule collect:
    """Join the measurements to the diagnoses. Fails if too many scans were lost."""
    input:
        PLANNED,
        rules.tabulate.output,
        ready("library"),
    output:
        "work/study.pickle",
    log:
        "logs/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        version=plan.version,
        plan=PLANNED_STAMP,
    shell:
        "step collect {threads} {log}"


rule gram:
    """Inner products between all scans in each region. No label is involved."""
    input:
        MEASURED,
        SCANS,
        ready("library"),
    output:
        directory("work/grams"),
    log:
        "logs/gram.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
        plan=stamp(plan, SCANS),
    shell:
        "step gram {threads} {log}"
