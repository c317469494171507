# Snakemake loads this for every run of the Snakefile beside it.
scheduler: greedy  # the default solver takes longer to choose a short job than the job takes
scheduler-subsample: 20  # or every choice costs a look at every waiting scan
rerun-triggers: [mtime, params]  # which hold all that a result depends on
keep-going: true
rerun-incomplete: true
nolock: true  # neuroddx locks the output folder itself, with a lock that dies with its run
