rule scanner_regression:
    """Fit the scanner and head-size terms in a split's folds."""
    input:
        STUDY,
    output:
        temp(path(split_file("{split}", "regressed"))),
    log:
        path("logs/scanner_regression/{split}.log"),
    retries: RETRIES
    group:
        cluster_group("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("split.scanner_regression"),
    shell:
        "{params.command} {wildcards.split} {log:q}"


rule grade:
    """Elastic-net grading from each fold's training scans."""
    input:
        STUDY,
        path(split_file("{split}", "regressed")),
        GRAMS,
    output:
        path(split_file("{split}", "graded")),
    log:
        path("logs/grade/{split}.log"),
    retries: RETRIES
    group:
        cluster_group("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("split.grade"),
    shell:
        "{params.command} {wildcards.split} {log:q}"


rule select_features:
    """Sparse selection, shared by all classifiers."""
    input:
        STUDY,
        path(split_file("{split}", "graded")),
    output:
        temp(path(split_file("{split}", "selected"))),
    log:
        path("logs/select_features/{split}.log"),
    retries: RETRIES
    group:
        cluster_group("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("split.select_features"),
    shell:
        "{params.command} {wildcards.split} {log:q}"


rule evaluate:
    """Train and test every classifier."""
    input:
        STUDY,
        path(split_file("{split}", "graded")),
        path(split_file("{split}", "selected")),
    output:
        path(split_file("{split}", "outcome")),
    log:
        path("logs/evaluate/{split}.log"),
    retries: RETRIES
    group:
        cluster_group("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("split.evaluate"),
    shell:
        "{params.command} {wildcards.split} {log:q}"


rule summarise:
    """Scores, intervals and tests over all splits. Which further tables there are depends on the cohort."""
    input:
        STUDY,
        expand(path(split_file("{split}", "outcome")), split=plan.splits),
    output:
        directory(path(layout.EVALUATION)),
        path(f"{layout.EVALUATION}/metrics.tsv"),
        SUMMARY,
    log:
        path("logs/summarise.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("cohort.summarise"),
    shell:
        "{params.command} {log:q}"


rule train:
    """The saved models and the exported feature tables, from the whole cohort."""
    input:
        STUDY,
        SUMMARY,
        GRAMS,
        path(split_file("full", "graded")),
    output:
        study.model_files,
        path(layout.MODEL_KEY),
        path(layout.FEATURES),
        path(layout.FEATURE_DESCRIPTIONS),
        path(layout.GRADINGS),
    log:
        path("logs/train.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(needs.cohort_mb),
        runtime=needs.cohort_minutes,
    params:
        command=command("cohort.train"),
    shell:
        "{params.command} {log:q}"
