# For other schedulers. The command below is Grid Engine's; give your own with
#   --cluster-generic-submit-cmd 'COMMAND'
executor: cluster-generic
cluster-generic-submit-cmd: "qsub -terse -cwd -V -j y -o logs -pe smp {threads} -l mem_free={resources.mem_mb}M -l h_rt=0:{resources.runtime}:0"
jobs: 200
latency-wait: 60
