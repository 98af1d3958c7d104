# Snakemake loads this profile automatically, because it is beside the Snakefile.

# The workflow takes a lock of its own, which cannot outlive a killed run.
nolock: true
rerun-incomplete: true
# Steps write their files atomically, so a file at a failed job's output is the user's, and must not be deleted.
keep-incomplete: true
# Fingerprints decide what is stale before Snakemake starts, so its own metadata is not consulted.
rerun-triggers: [mtime]
scheduler: greedy
# A rule only starts a process and waits for it, which needs no second Snakemake.
force-use-threads: true
