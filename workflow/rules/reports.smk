rule predict:
    """Read the rows that have no label, or with a saved model every row."""
    input:
        PLANNED,
        rules.tabulate.output,
        ready("library"),
        [] if plan.model else [*rules.train.output, *rules.summarise.output],
    output:
        "predictions.tsv",
    log:
        "logs/predict.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
        plan=PLANNED_STAMP,
    shell:
        "step predict {threads} {log}"


rule report:
    """The cohort's figures and page."""
    input:
        PLANNED,
        rules.collect.output,
        rules.tabulate.output,
        rules.summarise.output,
        rules.train.output,
        "work/splits/full/graded.pickle",
        ready("library"),
    output:
        report("report.html", category="Cohort"),
        report("figures/classifiers.png", category="Cohort"),
    log:
        "logs/report.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
        plan=PLANNED_STAMP,
    shell:
        "step report {threads} {log}"
