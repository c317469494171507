rule simulate:
    """Simulated heads, with the truth that was imposed on them."""
    input:
        "provenance/simulation.json",
    output:
        "simulated/truth.tsv",
    log:
        "logs/simulate.log",
    retries: RETRIES
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(3000),
        runtime=120,
    shell:
        "step simulate {threads} {log}"
