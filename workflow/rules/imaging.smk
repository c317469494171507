rule conform:
    """Find the head, put it on a cubic grid, and align FLAIR to it."""
    input:
        ready_for("conform", "template"),
        plan.simulated,
    output:
        record("conform"),
        image=temp("work/conformed/{scan}.pickle"),
    log:
        "logs/{scan}/conform.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(2000),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("conform"),
    shell:
        "step conform {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule bias_correct:
    """N4."""
    input:
        record("conform"),
        ready_for("bias_correct", "template"),
        rules.conform.output.image,
    output:
        record("bias_correct"),
    log:
        "logs/{scan}/bias_correct.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1200),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("bias_correct"),
    shell:
        "step bias_correct {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule skull_strip:
    """Brain and intracranial masks."""
    input:
        record("bias_correct"),
        ready_for("skull_strip", "template"),
    output:
        record("skull_strip"),
    log:
        "logs/{scan}/skull_strip.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1500),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("skull_strip"),
    shell:
        "step skull_strip {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule register:
    """Affine and B-spline registration to MNI152."""
    input:
        record("skull_strip"),
        ready_for("register", "template"),
    output:
        record("register"),
    log:
        "logs/{scan}/register.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1000),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("register"),
    shell:
        "step register {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule normalise:
    """Nyul normalisation, in template space."""
    input:
        record("register"),
        ready_for("normalise", "template"),
    output:
        record("normalise"),
    log:
        "logs/{scan}/normalise.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1200),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("normalise"),
    shell:
        "step normalise {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule fuse_labels:
    """Multi-atlas fusion with EM refinement."""
    input:
        record("normalise"),
        ready_for("fuse_labels", "template", "library"),
    output:
        record("fuse_labels"),
    log:
        "logs/{scan}/fuse_labels.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(3000),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("fuse_labels"),
    shell:
        "step fuse_labels {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule parcellate_wm:
    """White-matter subregions and lesions."""
    input:
        record("fuse_labels"),
        ready_for("parcellate_wm", "library"),
    output:
        record("parcellate_wm"),
    log:
        "logs/{scan}/parcellate_wm.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1200),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("parcellate_wm"),
    shell:
        "step parcellate_wm {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"


rule measure:
    """Volumes, QC figures and the overlay."""
    input:
        record("parcellate_wm"),
        ready_for("measure", "template", "library"),
    output:
        record("measure"),
    log:
        "logs/{scan}/measure.log",
    retries: RETRIES
    group:
        together("subject")
    conda:
        ENVIRONMENT
    threads: scan_threads
    resources:
        mem_mb=memory(1500),
        runtime=plan.step_minutes,
        tries_left=tries_left,
    params:
        job=job("measure"),
    shell:
        "step measure {threads} {log} {wildcards.scan} {params.job:q} {resources.tries_left}"
