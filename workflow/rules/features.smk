rule tabulate:
    """QC and measurements of every scan, failed ones included."""
    input:
        study.last_records,
        COHORT_PLAN,
    output:
        study.measurement_tables,
    log:
        path("logs/tabulate.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("cohort.tabulate"),
    shell:
        "{params.command} {log:q}"


rule collect:
    """Join the measurements to the diagnoses. Fails if too many scans were lost."""
    input:
        COHORT_PLAN,
        study.measurement_tables,
        ancient(path(layout.IMAGING_START)),
    output:
        STUDY,
    log:
        path("logs/collect.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("cohort.collect"),
    shell:
        "{params.command} {log:q}"


rule gram:
    """Inner products between all scans in each region. No label is involved, so a new diagnosis does not rerun it."""
    input:
        study.last_records,
        study.scans_stamp,
        ancient(path(layout.SUBJECTS)),
        ancient(path(layout.IMAGING_START)),
    output:
        directory(GRAMS),
    log:
        path("logs/gram.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("cohort.gram"),
    shell:
        "{params.command} {log:q}"
