rule scanner_regression:
    """Fit the scanner and head-size terms in a split's folds."""
    input:
        rules.collect.output,
    output:
        temp("work/splits/{split}/regressed.pickle"),
    log:
        "logs/scanner_regression/{split}.log",
    retries: RETRIES
    group:
        together("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step scanner_regression {threads} {log} {wildcards.split}"


rule grade:
    """Elastic-net grading from each fold's training scans."""
    input:
        rules.collect.output,
        rules.scanner_regression.output,
        rules.gram.output,
    output:
        "work/splits/{split}/graded.pickle",
    log:
        "logs/grade/{split}.log",
    retries: RETRIES
    group:
        together("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step grade {threads} {log} {wildcards.split}"


rule select_features:
    """Sparse selection, shared by all classifiers."""
    input:
        rules.collect.output,
        rules.grade.output,
    output:
        temp("work/splits/{split}/selected.pickle"),
    log:
        "logs/select_features/{split}.log",
    retries: RETRIES
    group:
        together("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step select_features {threads} {log} {wildcards.split}"


rule evaluate:
    """Train and test every classifier."""
    input:
        rules.collect.output,
        rules.grade.output,
        rules.select_features.output,
    output:
        "work/splits/{split}/outcome.pickle",
    log:
        "logs/evaluate/{split}.log",
    retries: RETRIES
    group:
        together("split")
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step evaluate {threads} {log} {wildcards.split}"


rule summarise:
    """Scores, intervals and tests over all splits."""
    input:
        rules.collect.output,
        expand(rules.evaluate.output, split=plan.splits),
    output:
        "evaluation/metrics.tsv",
        "work/summary.pickle",
    log:
        "logs/summarise.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step summarise {threads} {log}"


rule train:
    """The saved models and the exported feature tables, from the whole cohort."""
    input:
        rules.collect.output,
        rules.summarise.output,
        rules.gram.output,
        "work/splits/full/graded.pickle",
        ready("library"),
    output:
        "model/model.json",
        "features/features.tsv",
    log:
        "logs/train.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.cohort_mb),
        runtime=plan.cohort_minutes,
    params:
        version=plan.version,
    shell:
        "step train {threads} {log}"
