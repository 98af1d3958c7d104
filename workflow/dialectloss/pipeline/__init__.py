"""The steps that the Snakemake rules run."""
