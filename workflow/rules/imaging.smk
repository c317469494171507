# A rule for each of the steps in `neuroddx.pipeline.steps`: conform, bias_correct, skull_strip, register, normalise,
# fuse_labels, parcellate_wm and measure.

for prefix, key_pattern in study.key_patterns.items():
    for step in SCAN_STEPS:

        rule:
            name:
                prefix + step.name
            input:
                step_inputs(step),
            output:
                step_outputs(step, ScanFiles(study.root, key_pattern)),
            log:
                str(ScanFiles(study.root, key_pattern).log(step)),
            retries: RETRIES
            group:
                cluster_group("subject")
            conda:
                ENVIRONMENT
            threads: scan_threads
            resources:
                mem_mb=memory(step.memory_mb),
                runtime=needs.scan_step_minutes,
                tries_left=tries_left,
            params:
                command=command(f"scan.{step.name}", settings.imaging.timeout_minutes),
                job=step_job(step),
            shell:
                "{params.command} {resources.tries_left} {params.job:q} {output:q} {log:q}"
