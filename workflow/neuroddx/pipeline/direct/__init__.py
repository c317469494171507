"""One scan, or one table, in the calling process and without Snakemake."""
