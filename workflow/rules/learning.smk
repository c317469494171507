rule scanner_regression:
    """Fit the scanner and head-size terms in a split's folds."""
    input:
        rules.collect.output,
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
        rules.collect.output,
        rules.scanner_regression.output,
        rules.gram.output,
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
        rules.collect.output,
        rules.grade.output,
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
        rules.collect.output,
        rules.grade.output,
        rules.select_features.output,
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
        rules.collect.output,
        expand(rules.evaluate.output, split=plan.splits),
    output:
        directory(path(layout.EVALUATION)),
        metrics=path(f"{layout.EVALUATION}/metrics.tsv"),
        summary=path(layout.SUMMARY),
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
        rules.collect.output,
        rules.summarise.output.summary,
        rules.gram.output,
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
