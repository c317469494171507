rule fetch_atlases:
    """Download on the submitting host, since compute nodes may have no network."""
    output:
        touch(plan.marker("packs")),
    log:
        "logs/fetch_atlases.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "step fetch_atlases {threads} {log}"


rule prepare_template:
    """The template and the stripping atlases, cached for all runs."""
    output:
        touch(plan.marker("template")),
    log:
        "logs/prepare_template.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime=15,
    shell:
        "step prepare_template {threads} {log}"


rule prepare_library:
    """Align the atlases and train the corrector, cached by content for all runs."""
    input:
        ready("packs", "template"),
    output:
        touch(plan.marker("library")),
    log:
        "logs/prepare_library.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: plan.library_threads
    resources:
        mem_mb=memory(plan.library_mb),
        runtime=90,
    shell:
        "step prepare_library {threads} {log}"
