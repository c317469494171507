rule predict:
    """Predict the rows that have no label, or with a saved model every row."""
    input:
        COHORT_PLAN,
        study.measurement_tables,
        ancient(path(layout.IMAGING_START)),
        [] if settings.model else [*study.model_files, path(layout.MODEL_KEY), SUMMARY],
    output:
        path(layout.PREDICTIONS),
        study.pages,
    log:
        path("logs/predict.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("cohort.predict"),
    shell:
        "{params.command} {log:q}"


rule report:
    """The cohort's figures and page."""
    input:
        COHORT_PLAN,
        STUDY,
        study.measurement_tables,
        SUMMARY,
        study.model_files,
        path(split_file("full", "graded")),
    output:
        directory(path(layout.FIGURES)),
        report(path(layout.REPORT), category="Cohort"),
        report(path(f"{layout.FIGURES}/classifiers.png"), category="Cohort"),
    log:
        path("logs/report.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("cohort.report"),
    shell:
        "{params.command} {log:q}"
