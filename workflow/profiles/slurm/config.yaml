# One Slurm job a subject. Add your site's options to the command, for example
#   --default-resources slurm_partition=short slurm_account=mylab
executor: slurm
jobs: 200
latency-wait: 60
