# What `dialectloss run --slurm` uses. Each rule states its own threads, memory and time.
executor: slurm
jobs: 32
cores: 8
# A shared file system may be slow to show a job's files.
latency-wait: 60
# Most jobs take seconds, so look sooner than the plugin would.
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
