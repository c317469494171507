rule simulate:
    """Simulated heads, with the truth that was imposed on them."""
    input:
        "provenance/simulation.json",
    output:
        "simulated/truth.tsv",
    log:
        "logs/simulate.log",
    threads: 4
    retries: RETRIES
    resources:
        mem_mb=memory(3000),
        runtime=120,
    conda:
        ENVIRONMENT
    shell:
        "step {rule} {threads} {log}"
