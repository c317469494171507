rule stamp:
    """Mark one part of the plan as it now is; see `neuroddx.pipeline.snakefile`."""
    output:
        study.marker("{part}.{fingerprint}.stamp"),
    log:
        path("logs/stamps/{part}.{fingerprint}.log"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("setup.stamp", task_of(settings)),
    shell:
        "{params.command} {output:q} {log:q}"


rule plan_cohort:
    """Write down the settings and the subject table."""
    input:
        study.cohort_stamp,
    output:
        COHORT_PLAN,
    log:
        path("logs/plan_cohort.log"),
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("setup.plan_cohort", settings.model_dump_json()),
        fingerprint=study.cohort_fingerprint,
    shell:
        "{params.command} {params.fingerprint} {log:q}"


rule fetch_atlases:
    """Download on the submitting host, since compute nodes may have no network."""
    input:
        study.cache_stamp,
    output:
        touch(PACKS_READY),
    log:
        path("logs/fetch_atlases.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("setup.fetch_atlases", *plan.atlases.packs),
    shell:
        "{params.command} {log:q}"


rule prepare_template:
    """The template and the stripping atlases, cached for all runs."""
    input:
        study.cache_stamp,
    output:
        touch(TEMPLATE_READY),
    log:
        path("logs/prepare_template.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime=15,
    params:
        command=command("setup.prepare_template"),
    shell:
        "{params.command} {log:q}"


rule prepare_library:
    """Align the atlases and train the corrector, cached by content for all runs."""
    input:
        PACKS_READY,
        TEMPLATE_READY,
    output:
        touch(LIBRARY_READY),
    log:
        path("logs/prepare_library.log"),
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: needs.library_threads
    resources:
        mem_mb=memory(needs.library_mb),
        runtime=90,
    params:
        command=command("setup.prepare_library", study.atlases_json),
    shell:
        "{params.command} {log:q}"


if settings.simulate:

    rule simulate:
        """Simulated heads, with the truth that was imposed on them."""
        input:
            study.simulation_stamp,
        output:
            study.simulated_files,
        log:
            path("logs/simulate.log"),
        retries: RETRIES
        conda:
            ENVIRONMENT
        threads: 4
        resources:
            mem_mb=memory(3000),
            runtime=120,
        params:
            command=command("setup.simulate"),
            people=settings.simulate.model_dump_json(),
            resolution_mm=settings.imaging.resolution_mm,
        shell:
            "{params.command} {params.people:q} {params.resolution_mm} {log:q}"


if settings.model:

    rule check_model:
        """All of the saved model, before the first scan is read."""
        input:
            COHORT_PLAN,
            LIBRARY_READY,
        output:
            touch(MODEL_CHECKED),
        log:
            path("logs/check_model.log"),
        localrule: True
        conda:
            ENVIRONMENT
        params:
            command=command("setup.check_model"),
        shell:
            "{params.command} {log:q}"


rule start_imaging:
    """Every scan waits for this. Its file is updated and never removed, since finished steps depend on it too."""
    input:
        before_imaging,
    output:
        update(path(layout.IMAGING_START)),
    log:
        path("logs/start_imaging.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("setup.start_imaging"),
        fingerprint=study.scans_fingerprint,
    shell:
        "{params.command} {params.fingerprint} {log:q}"
